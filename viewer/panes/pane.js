// What all panes share: a sharp canvas, and the labels around it.

import { byId, contextOf, find, setText } from "../base/dom.js";
import { oneAtATime, Overtaken } from "../base/tasks.js";
import { times } from "../base/vectors.js";
import { capitalised, causeOf } from "../base/words.js";
import { hasRefinement } from "../model/sources.js";
import { change, onChange, view } from "../model/view.js";

const LETTERS = ["RL", "AP", "IS"]; // Towards minus and plus x, y and z of LPS.
const SECOND_LETTER = 0.38; // The sine of 22.5 degrees.

/** @param {Vec3} direction */
function letterOf(direction) {
  const lengths = direction.map(Math.abs);
  const axes = [0, 1, 2].filter((axis) => lengths[axis] > SECOND_LETTER).sort((a, b) => lengths[b] - lengths[a]);
  return axes.map((axis) => LETTERS[axis][Number(direction[axis] > 0)]).join("");
}

/** @param {string} name */
export function toggleEnlarged(name) {
  change({ enlarged: view.enlarged === name ? null : name });
}

/** A subclass has load(), which fetches what is out of date, paint(), and what the keys do. */
export class Pane {
  /** The one that the keys work on. @type {Pane | null} */
  static active = null;

  size = [0, 0];
  failure = "";
  #isDrawDue = false;
  /** @type {Map<string, HTMLElement>} */
  #parts = new Map();

  /** @param {string} id @param {string} name Panes of one name are enlarged together. */
  constructor(id, name) {
    this.name = name;
    this.root = byId(id);
    this.root.append(find("#pane-parts", HTMLTemplateElement).content.cloneNode(true));
    this.canvas = find("canvas", HTMLCanvasElement, this.root);
    this.part(".enlarge").addEventListener("click", () => toggleEnlarged(name));
    this.root.addEventListener("focusin", () => (Pane.active = this));
    this.reload = oneAtATime(async () => {
      if (view.lost) this.failure = ""; // The header says so.
      if (this.size[0] === 0 || view.lost) return;
      try {
        await this.load();
        this.failure = "";
      } catch (error) {
        this.failure = error instanceof Overtaken ? "" : causeOf(error);
      }
      this.redraw();
    });
    onChange(() => {
      this.root.classList.toggle("enlarged", view.enlarged === name);
      this.reload();
      this.redraw();
    });
    new ResizeObserver(() => {
      this.size = [this.root.clientWidth, this.root.clientHeight];
      this.reload();
      this.redraw();
    }).observe(this.root);
  }

  async load() {}
  /** @param {CanvasRenderingContext2D} _context */
  paint(_context) {}
  /** An arrow key. @param {Point} _direction @param {boolean} _pans */
  nudge(_direction, _pans) {}
  /** @param {number} _factor */
  zoomBy(_factor) {}

  /** @param {string} selector */
  part(selector) {
    const part = this.#parts.get(selector) ?? find(selector, HTMLElement, this.root);
    this.#parts.set(selector, part);
    return part;
  }

  /** @param {string} selector @param {string} text */
  label(selector, text) {
    setText(this.part(selector), text);
  }

  redraw() {
    if (this.#isDrawDue || this.size[0] === 0) return;
    this.#isDrawDue = true;
    requestAnimationFrame(() => {
      this.#isDrawDue = false;
      const [width, height] = this.size.map((side) => Math.round(side * devicePixelRatio));
      if (this.canvas.width !== width || this.canvas.height !== height) Object.assign(this.canvas, { width, height });
      const context = contextOf(this.canvas);
      context.reset();
      context.scale(devicePixelRatio, devicePixelRatio);
      this.paint(context);
    });
  }

  /** These describe the picture that is drawn, which may be a moment behind what was asked for. @param {Source} [source] */
  showSource(source) {
    const mark = source && source.status !== "complete" ? source.status : "";
    if (this.root.dataset.mark !== mark) this.root.dataset.mark = mark;
    this.label(".badge", mark);
    this.label(".volume", source && hasRefinement(source.scan) ? capitalised(source.label) : "");
  }

  /** Without a patient position there are none. @param {Grid | null} grid @param {Vec3} right @param {Vec3} down */
  showLetters(grid, right, down) {
    const sides = { right, left: times(-1, right), top: times(-1, down), bottom: down };
    for (const [side, direction] of Object.entries(sides)) {
      this.label(`.letter.${side}`, grid?.patient_position ? letterOf(direction) : "");
    }
  }

  /** @param {number} pixelsPerMm NaN takes the scale away. */
  showScale(pixelsPerMm) {
    const longest = this.size[0] / 4 / pixelsPerMm;
    const decade = 10 ** Math.floor(Math.log10(longest));
    const length = ([5, 2].find((digit) => digit * decade <= longest) ?? 1) * decade;
    this.label(".scale", length > 0 ? `${Number(length.toPrecision(1))} mm` : "");
    this.part(".scale").style.width = `${length * pixelsPerMm}px`;
  }
}
