// Where sharp pictures are too slow to follow a finger, drafts come first.

const REST_MS = 160;

export class Pace {
  #sharpMs = 0;
  #key = "";
  #isDraft = false;
  #askedAt = 0;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #timer;

  /** @param {number} goalMs How long a draft should take. @param {() => void} whenRested */
  constructor(goalMs, whenRested) {
    this.goalMs = goalMs;
    this.whenRested = whenRested;
  }

  /** The next picture is fetched even if it is the same as the last. */
  forget() {
    this.#key = "";
  }

  /**
   * Calls `fetchPicture` unless the picture with this key is already there.
   * @param {string} key
   * @param {(coarsening: number) => Promise<void>} fetchPicture Its pixels may be so many times as wide as sharp ones.
   */
  async run(key, fetchPicture) {
    const isNew = key !== this.#key;
    if (!isNew && !this.#isDraft) return;
    clearTimeout(this.#timer);
    const began = performance.now();
    if (isNew || began - this.#askedAt >= REST_MS) {
      const isDraft = isNew && this.#sharpMs > 1.3 * this.goalMs;
      await fetchPicture(isDraft ? Math.sqrt(this.#sharpMs / this.goalMs) : 1);
      [this.#key, this.#isDraft, this.#askedAt] = [key, isDraft, performance.now()];
      if (!isDraft) this.#sharpMs = performance.now() - began;
    }
    if (this.#isDraft) this.#timer = setTimeout(this.whenRested, this.#askedAt + REST_MS - performance.now());
  }
}
