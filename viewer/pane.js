// What the four panes share: a sharp canvas, and the labels around it.

import { oneAtATime } from "./api.js";
import { byId, setText } from "./dom.js";
import { onChange, view } from "./view.js";

const LETTERS = ["RL", "AP", "IS"]; // Towards minus and plus x, y and z of LPS.

function letterOf(direction) {
  const lengths = direction.map(Math.abs);
  const axes = [0, 1, 2].filter((axis) => lengths[axis] > 0.38).sort((a, b) => lengths[b] - lengths[a]);
  return axes.map((axis) => LETTERS[axis][Number(direction[axis] > 0)]).join("");
}

/** A subclass has load(), which fetches what is out of date, and paint(context). */
export class Pane {
  constructor(id) {
    this.root = byId(id);
    this.root.append(byId("pane-parts").content.cloneNode(true));
    this.canvas = this.part("canvas");
    this.part(".enlarge").addEventListener("click", () => this.root.classList.toggle("enlarged"));
    const reload = oneAtATime(async () => {
      // A scan that has just ended, or a lost connection, is followed by another change, which tries again.
      await this.load().catch((error) => (this.failure = error.status === 404 || view.lost ? "" : error.message));
      this.redraw();
    });
    this.refresh = () => {
      reload();
      this.redraw();
    };
    onChange(this.refresh);
    new ResizeObserver(this.refresh).observe(this.root);
  }

  part(selector) {
    return this.root.querySelector(selector);
  }

  label(selector, text) {
    setText(this.part(selector), text);
  }

  get size() {
    return [this.root.clientWidth, this.root.clientHeight];
  }

  redraw() {
    this.frameRequest ??= requestAnimationFrame(() => {
      this.frameRequest = null;
      const [width, height] = this.size.map((side) => Math.round(side * devicePixelRatio));
      if (this.canvas.width !== width || this.canvas.height !== height) Object.assign(this.canvas, { width, height });
      const context = this.canvas.getContext("2d");
      context.reset();
      context.scale(devicePixelRatio, devicePixelRatio);
      this.paint(context);
    });
  }

  /** Marks the picture of a scan that is not complete. */
  showMark(status) {
    this.root.dataset.mark = status ?? "";
    this.label(".badge", status && status !== "complete" ? status : "");
  }

  /** `right` and `up` are directions in the world. Without a patient position there are no letters. */
  showLetters(volume, right, up) {
    const opposite = (direction) => direction.map((part) => -part);
    const sides = { right, left: opposite(right), top: up, bottom: opposite(up) };
    for (const [side, direction] of Object.entries(sides)) {
      this.label(`.letter.${side}`, volume?.patient_position ? letterOf(direction) : "");
    }
  }

  showScale(pixelsPerMm) {
    const longest = this.size[0] / 5 / pixelsPerMm;
    const decade = 10 ** Math.floor(Math.log10(longest));
    const length = [5, 2, 1].find((digit) => digit * decade <= longest) * decade;
    this.label(".scale", length > 0 ? `${Number(length.toPrecision(1))} mm` : "");
    this.part(".scale").style.width = `${length * pixelsPerMm}px`;
  }
}
