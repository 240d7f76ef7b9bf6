// What the 3D pane shows, and from where, until the user chooses otherwise.

import { boxOf } from "../base/boxes.js";
import { between, clamp, distance, plus, radians, times } from "../base/vectors.js";
import { isHounsfield } from "./greys.js";
import { middleOf } from "./implants.js";
import { finishedSource, isLive } from "./sources.js";
import { view } from "./view.js";

/** The frame that the service holds belongs to its newest scan, and must not appear under an earlier one's name. */
export function hasFrame() {
  const { state, scan } = view;
  if (!state || !scan || state.projections === 0) return false;
  return isLive(scan) || (!state.live && scan.key === state.latest?.finished_at);
}

/** @type {(mode: string) => boolean} */
export const isPossible = (mode) => (mode === "detector" ? hasFrame() : finishedSource() !== null);

export function renderMode() {
  if (view.renderMode && isPossible(view.renderMode)) return view.renderMode;
  if (!finishedSource()) return "detector";
  if (view.implants.length > 0) return "metal";
  return isHounsfield() ? "bone" : "maximum";
}

/** @type {(grid: Grid) => number} */
export const diagonalOf = (grid) => distance(boxOf(grid)[0], boxOf(grid)[1]);

/** Implants are seen from behind and near, and any other volume whole and from the front. @type {(grid: Grid) => Camera} */
export function cameraFor(grid) {
  if (view.camera) return view.camera;
  const { implants } = view;
  const [lowest, highest] = boxOf(grid);
  if (implants.length === 0) return { azimuth: 0, elevation: 0, zoom: 1.6, center: between(lowest, highest, 0.5) };
  const center = times(1 / implants.length, implants.map(middleOf).reduce(plus));
  const reach = Math.max(...implants.flatMap(({ path_mm }) => path_mm.map((place) => distance(place, center))));
  return { azimuth: 140, elevation: 20, zoom: clamp(diagonalOf(grid) / (2.8 * reach), 1.6, 6), center };
}

/** @type {(camera: Camera) => PlaneView} */
export function planeOf({ azimuth, elevation, center }) {
  const [turn, rise] = [radians(azimuth), radians(elevation)];
  const down = [Math.sin(turn) * Math.sin(rise), -Math.cos(turn) * Math.sin(rise), -Math.cos(rise)];
  return { right: [Math.cos(turn), Math.sin(turn), 0], down, center };
}
