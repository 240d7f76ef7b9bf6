// Work that takes time.

/** @type {(ms: number) => Promise<void>} */
export const pause = (ms) => new Promise((done) => setTimeout(done, ms));

/**
 * Wraps `task` so that one run is under way at most, and calls made meanwhile come to a single further run.
 * Each call's promise is kept when no run is left.
 * @param {() => Promise<unknown>} task
 */
export function oneAtATime(task) {
  /** @type {Promise<void> | null} */
  let running = null;
  let wanted = false;
  const runAll = async () => {
    await null; // The caller's own changes come first, and a task that calls back finds itself running.
    try {
      while (wanted) {
        wanted = false;
        await task();
      }
    } finally {
      running = null;
    }
  };
  return () => {
    wanted = true;
    return running ??= runAll();
  };
}

/** What was asked for has gone, and the change that says so is on its way. The user need not hear of it. */
export class Overtaken extends Error {}
