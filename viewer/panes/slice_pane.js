// One of the three slices, with the crosshair and the mask.

import { getPicture } from "./api.js";
import { element } from "./dom.js";
import { watchGestures } from "./gestures.js";
import { automaticWindow, paintGrey, paintMask } from "./paint.js";
import { Pane } from "./pane.js";
import { getRegionPicture } from "./region_panel.js";
import { change, clamp, formatValue, isLive, mayShow, signed, view } from "./view.js";

// The world axes across, down and through each picture, as the service lays it out. z runs up the screen.
const PLANES = {
  axial: { across: 0, down: 1, through: 2, title: "Axial", plainTitle: "x–y plane" },
  coronal: { across: 0, down: 2, through: 1, title: "Coronal", plainTitle: "x–z plane" },
  sagittal: { across: 1, down: 2, through: 0, title: "Sagittal", plainTitle: "y–z plane" },
};
const MAX_ZOOM = 16;
const CROSSHAIR_GAP = 14;
const MARGIN = 28; // Keeps the crosshair clear of the letters.

export class SlicePane extends Pane {
  shown = null; // { key, source, index, picture }
  mask = null; // { key, canvas }
  zoom = 1;
  offset = [0, 0];
  pointer = null;

  constructor(plane) {
    super(plane);
    Object.assign(this, { plane }, PLANES[plane]);
    this.depth = element("input", "", { type: "range", className: "depth", min: 0, ariaLabel: `${this.title} slice` });
    this.depth.addEventListener("input", () => this.scrollTo(this.depth.valueAsNumber));
    this.root.append(this.depth);
    watchGestures(this.canvas, {
      tap: (point) => this.tap(point),
      drag: (point, step, event) =>
        view.tool === "window" || event.buttons & 2 ? dragWindow(step) : this.moveCursor(point),
      zoom: (point, factor) => this.zoomAbout(point, factor),
      pan: (step) => this.pan(step),
      scroll: (steps) => this.scrollTo(view.cursor[this.through] + steps),
      hover: (point) => {
        this.pointer = point;
        this.showValue();
      },
    });
  }

  async load() {
    const [{ source, region }, { plane }] = [view, this];
    if (this.shown && !mayShow(this.shown.source)) this.shown = null;
    if (!source?.volume || source.scan.views_done === 0) return;
    const index = view.cursor[this.through];
    const key = `${source.key} ${index} ${source.scan.views_done}`;
    const maskKey = region && `${source.key} ${region.id} ${index}`;
    const [picture, mask] = await Promise.all([
      key !== this.shown?.key && getPicture(`${source.path}/slice`, { plane, index }),
      region && maskKey !== this.mask?.key && getRegionPicture(region, "slice", { plane, index }),
    ]);
    this.failure = "";
    const isNewVolume = picture && (isLive() || source.key !== this.shown?.source.key);
    if (picture) this.shown = { key, source, index, picture };
    if (mask || !region) this.mask = mask && { key: maskKey, canvas: paintMask(mask) };
    if (view.preset === "auto" && plane === "axial" && (!view.window || isNewVolume)) {
      change({ window: automaticWindow(this.shown.picture) });
    }
  }

  /** Where the picture lies in the pane. */
  get frame() {
    const { size, voxel_mm } = this.shown.source.volume;
    const extent = [this.across, this.down].map((axis) => size[axis] * voxel_mm[axis]);
    const pixelsPerMm = this.zoom * Math.min(...extent.map((mm, side) => this.size[side] / mm));
    const sides = extent.map((mm) => mm * pixelsPerMm);
    const corner = sides.map((length, side) => (this.size[side] - length) / 2 + this.offset[side]);
    return { pixelsPerMm, sides, corner };
  }

  /** From a picture's row to a voxel index, and back. */
  flipped(row) {
    return this.down === 2 ? this.shown.picture.rows - 1 - row : row;
  }

  /** The voxel under a point and its value, or null beside the picture. */
  pick(point) {
    if (!point || !this.shown || this.shown.source.key !== view.source?.key) return null;
    const { corner, sides } = this.frame;
    const { columns, rows, pixels } = this.shown.picture;
    const shares = point.map((at, side) => (at - corner[side]) / sides[side]);
    const [column, row] = [Math.floor(shares[0] * columns), Math.floor(shares[1] * rows)];
    if (column < 0 || column >= columns || row < 0 || row >= rows) return null;
    const voxel = Array(3).fill(this.shown.index).with(this.across, column).with(this.down, this.flipped(row));
    return { voxel, value: pixels[row * columns + column] };
  }

  pointOf(voxel) {
    const { corner, sides } = this.frame;
    const { columns, rows } = this.shown.picture;
    const shares = [(voxel[this.across] + 0.5) / columns, (this.flipped(voxel[this.down]) + 0.5) / rows];
    return shares.map((share, side) => corner[side] + share * sides[side]);
  }

  moveCursor(point) {
    const picked = this.pick(point);
    if (picked) change({ cursor: picked.voxel });
  }

  tap(point) {
    const picked = this.pick(point);
    if (picked) change({ cursor: picked.voxel, ...(view.tool === "segment" && !isLive() && { seed: picked }) });
  }

  scrollTo(index) {
    const count = view.source?.volume?.size[this.through];
    if (count) change({ cursor: view.cursor.with(this.through, clamp(index, 0, count - 1)) });
  }

  zoomAbout(point, factor) {
    const zoom = clamp(this.zoom * factor, 1, MAX_ZOOM);
    const step = point.map((at, side) => (at - this.size[side] / 2 - this.offset[side]) * (1 - zoom / this.zoom));
    this.zoom = zoom;
    this.pan(step);
  }

  /** Never further than the picture reaches, so that zooming out brings it home. */
  pan(step) {
    if (!this.shown) return;
    const reach = this.frame.sides.map((length) => (length * (1 - 1 / this.zoom)) / 2);
    this.offset = this.offset.map((at, side) => clamp(at + step[side], -reach[side], reach[side]));
    this.redraw();
  }

  paint(context) {
    const { shown } = this;
    const visible = shown && view.window && mayShow(shown.source);
    this.showLabels(visible ? shown : null);
    if (!visible) return;
    if (shown.window !== view.window) shown.canvas = paintGrey(shown.picture, view.window);
    shown.window = view.window;
    const { corner, sides } = this.frame;
    context.drawImage(shown.canvas, ...corner, ...sides);
    if (this.mask && view.region) context.drawImage(this.mask.canvas, ...corner, ...sides);
    this.paintCrosshair(context);
    if (view.seed?.voxel[this.through] === shown.index) this.paintSeed(context);
  }

  paintCrosshair(context) {
    const [x, y] = this.pointOf(view.cursor).map((at) => Math.floor(at) + 0.5);
    const [width, height] = this.size;
    const arms = [
      [x - CROSSHAIR_GAP, y, Math.min(1.7 * MARGIN, x - CROSSHAIR_GAP), y],
      [x + CROSSHAIR_GAP, y, Math.max(width - 2.8 * MARGIN, x + CROSSHAIR_GAP), y],
      [x, y - CROSSHAIR_GAP, x, Math.min(1.4 * MARGIN, y - CROSSHAIR_GAP)],
      [x, y + CROSSHAIR_GAP, x, Math.max(height - 1.4 * MARGIN, y + CROSSHAIR_GAP)],
    ];
    context.beginPath();
    for (const [fromX, fromY, toX, toY] of arms) {
      context.moveTo(fromX, fromY);
      context.lineTo(toX, toY);
    }
    context.strokeStyle = "#6cc4f588";
    context.stroke();
  }

  paintSeed(context) {
    context.beginPath();
    context.arc(...this.pointOf(view.seed.voxel), 4, 0, 2 * Math.PI);
    Object.assign(context, { fillStyle: "#fff", strokeStyle: "#000" });
    context.fill();
    context.stroke();
  }

  showLabels(shown) {
    const volume = shown?.source.volume;
    const unit = (axis, sign) => [0, 0, 0].with(axis, sign);
    this.label(".title", volume && !volume.patient_position ? this.plainTitle : this.title);
    this.label(".place", shown ? this.placeOf(shown) : "");
    this.label(".hint", this.failure || (shown ? "" : waitingText()));
    this.showMark(shown?.source.status);
    this.showLetters(volume, unit(this.across, 1), unit(this.down, this.down === 2 ? 1 : -1));
    this.showScale(shown ? this.frame.pixelsPerMm : NaN);
    this.showValue();
    this.depth.hidden = !shown;
    if (shown) Object.assign(this.depth, { max: volume.size[this.through] - 1, value: view.cursor[this.through] });
  }

  placeOf({ source, index }) {
    const [first, step] = [source.volume.first_mm[this.through], source.volume.voxel_mm[this.through]];
    return `${"xyz"[this.through]} = ${signed(first + index * step, Math.max(1, Math.ceil(-Math.log10(step))))} mm`;
  }

  /** Under the mouse or, where there is none, under the crosshair. */
  showValue() {
    const picked = this.shown && this.pick(this.pointer ?? this.pointOf(view.cursor));
    this.label(".value", picked ? formatValue(picked.value) : "");
  }
}

function dragWindow([across, down]) {
  if (!view.window) return;
  const { level, width } = view.window;
  change({ preset: null, window: { level: level + (down * width) / 400, width: width * Math.exp(across / 250) } });
}

function waitingText() {
  if (!view.source) return view.state ? "Waiting for a scan" : "";
  if (isLive()) return "Waiting for the first views";
  return view.source.loading || view.source.volume ? "Opening…" : "No volume was made";
}
