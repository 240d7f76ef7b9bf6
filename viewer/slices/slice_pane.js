// One of the three planes, in the volume on show or in the one beside it.

import { element } from "../base/dom.js";
import { areParallel, degrees, mainAxis, minus, moved, plus, times } from "../base/vectors.js";
import { capitalised, formatLength, formatValue } from "../base/words.js";
import { automaticWindow } from "../model/greys.js";
import { moveCursor, normalOf, pan, scroll, slicesAround, zoom } from "../model/planes.js";
import { isLive, mainGrid, mainSource, mayStay, secondSource } from "../model/sources.js";
import { change, view } from "../model/view.js";
import { watchGestures } from "../panes/gestures.js";
import { Pace } from "../panes/pace.js";
import { Pane } from "../panes/pane.js";
import { Projection } from "../panes/projection.js";
import { drawCrosshair } from "./crosshair.js";
import { drawImplant, drawMeasures, drawRegionPlans, relationToImplant } from "./marks.js";
import { pictureKey, slabQuery, SlicePicture } from "./slice_picture.js";
import { dragWithTool, isOnKnob, tapWithTool } from "./tools.js";

// By the axis that the plane cuts across.
const TITLES = ["Sagittal", "Coronal", "Axial"];
const PLAIN_TITLES = ["y–z plane", "x–z plane", "x–y plane"];
const DRAFT_MS = 20;
const KEY_STEP = 12;

export class SlicePane extends Pane {
  /** @type {SlicePicture | null} */
  picture = null;
  /** @type {Point | null} */
  mouse = null;
  pace = new Pace(DRAFT_MS, () => this.reload());

  /** @param {PlaneName} plane @param {boolean} isSecond */
  constructor(plane, isSecond) {
    super(isSecond ? `second-${plane}` : plane, plane);
    this.plane = plane;
    this.isSecond = isSecond;
    this.depth = element("input", { type: "range", className: "depth", ariaLabel: `${capitalised(plane)} slice` });
    this.depth.addEventListener("input", () => {
      const grid = mainGrid();
      if (grid) scroll(plane, this.depth.valueAsNumber - slicesAround(plane, grid)[0]);
    });
    this.root.append(this.depth);
    watchGestures(this.canvas, {
      tap: (point) => tapWithTool(this, point),
      drag: (start, event) => dragWithTool(this, start, Boolean(event.buttons & 2)),
      zoom: (point, factor) => zoom(factor, plane, minus(this.projection.placeOf(point), this.shift)),
      pan: (step) => pan(plane, times(-1, this.projection.stepOf(step))),
      scroll: (steps) => scroll(plane, steps),
      hover: (point) => {
        this.mouse = point;
        this.canvas.classList.toggle("on-knob", point !== null && isOnKnob(this, point));
        this.showValue();
      },
    });
  }

  get source() {
    return this.isSecond ? secondSource() : mainSource();
  }

  get shift() {
    return this.isSecond && view.beside !== "other result" ? view.shift : [0, 0, 0];
  }

  get projection() {
    const plane = view.planes[this.plane];
    const through = new Projection({ ...plane, center: view.cursor }, 1, this.size);
    const center = plus(moved(plane.center, -through.depthOf(plane.center), normalOf(plane)), this.shift);
    return new Projection({ ...plane, center }, Math.min(...this.size) / view.fieldMm, this.size);
  }

  get cursorPoint() {
    return this.projection.pointOf(plus(view.cursor, this.shift));
  }

  /** @param {Point} point */
  moveCursorTo(point) {
    moveCursor(minus(this.projection.placeOf(point), this.shift), this.plane);
  }

  /** @param {Point} direction @param {boolean} pans */
  nudge(direction, pans) {
    const [grid, start] = [mainGrid(), this.cursorPoint];
    if (pans) {
      pan(this.plane, this.projection.stepOf(times(2 * KEY_STEP, direction)));
    } else if (view.tool === "window" || view.tool === "align") {
      const step = times(view.tool === "window" ? KEY_STEP : 1, direction);
      dragWithTool(this, start, false).move(plus(start, step), step);
    } else if (grid) {
      this.moveCursorTo(
        moved(start, Math.min(Math.min(...grid.voxel_mm) * this.projection.scale, KEY_STEP), direction),
      );
    }
  }

  /** @param {number} factor */
  zoomBy(factor) {
    zoom(factor, this.plane, view.cursor);
  }

  async load() {
    const { source, projection } = this;
    const grid = source?.grid;
    if (!source || !grid || source.scan.report.views_done === 0) return;
    const before = this.picture;
    await this.pace.run(pictureKey(source, projection), async (coarsening) => {
      this.picture = await SlicePicture.fetch(source, grid, projection, coarsening);
    });
    const { picture } = this;
    if (view.preset !== "auto" || this.isSecond || !picture || picture.source.key !== this.source?.key) return;
    const isNewVolume = picture !== before && (isLive(source.scan) || source.key !== before?.source.key);
    if (!view.greys || (isNewVolume && this.plane === "axial")) change({ greys: automaticWindow(picture.values) });
  }

  /** The picture, unless it is another scan's. */
  get shown() {
    return this.picture && mayStay(this.picture.source, this.source) ? this.picture : null;
  }

  /** @param {CanvasRenderingContext2D} context */
  paint(context) {
    const { shown, projection } = this;
    this.showLabels();
    if (!shown) return;
    const isLinked = view.greys && shown.grid.unit === mainGrid()?.unit;
    shown.draw(context, projection, isLinked && view.greys ? view.greys : automaticWindow(shown.values));
    if (!view.showsMarks) return;
    drawCrosshair(context, this.plane, projection, this.cursorPoint);
    if (!this.isSecond || view.beside === "other result") drawImplant(context, projection);
    if (!this.isSecond && view.tool === "segment") drawRegionPlans(context, projection, shown.grid);
    drawMeasures(context, projection, shown.source, shown.grid);
  }

  showLabels() {
    const { shown, projection } = this;
    const titles = shown && !shown.grid.patient_position ? PLAIN_TITLES : TITLES;
    const [title, relation] = [titles[mainAxis(projection.normal)], relationToImplant(projection)];
    this.label(".title", relation ? `${capitalised(relation)} ${view.implant?.name.toLowerCase()}` : title);
    this.label(".place", shown ? this.placeText(shown, relation ? title : "") : "");
    this.label(".hint", this.failure || (shown ? "" : this.waitingText()));
    this.showSource(shown?.source);
    this.showLetters(shown?.grid ?? null, shown?.frame.right ?? projection.right, shown?.frame.down ?? projection.down);
    this.showScale(shown ? projection.scale : NaN);
    this.showValue();
    const grid = mainGrid();
    this.depth.hidden = !shown;
    if (!grid) return;
    const [before, after] = slicesAround(this.plane, grid);
    Object.assign(this.depth, { max: before + after, value: before });
  }

  /** @param {SlicePicture} picture @param {string} title */
  placeText({ source, grid, frame }, title) {
    const normal = normalOf(frame);
    const axis = mainAxis(normal);
    const place = areParallel(normal, [0, 0, 0].with(axis, 1))
      ? `${"xyz"[axis]} = ${formatLength(frame.center[axis], grid)}`
      : `tilted ${degrees(Math.acos(Math.abs(normal[axis]))).toFixed(0)}°`;
    const slab = slabQuery(source).slab ? `${view.slabMode} of ${formatLength(view.slabMm, grid)}` : "";
    return [title, place, slab].filter(Boolean).join(" · ");
  }

  waitingText() {
    const { source } = this;
    if (!source) return view.state ? "Waiting for a scan" : "";
    if (isLive(source.scan)) return "Waiting for the first views";
    return source.scan.isOpening || source.grid ? "Opening…" : "No volume was made";
  }

  /** Under the mouse or, where there is none, under the crosshair. */
  showValue() {
    const value = this.shown?.valueAt(this.projection.placeOf(this.mouse ?? this.cursorPoint)) ?? NaN;
    this.label(".value", Number.isNaN(value) ? "" : formatValue(value, this.shown?.grid.unit));
  }
}
