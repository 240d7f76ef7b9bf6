// The three planes. They meet at the cursor, always at right angles, and share one zoom.

import { boxOf, contains, reachWithin } from "../base/boxes.js";
import {
  angleBetween,
  between,
  clamp,
  cross,
  dot,
  mainAxis,
  minus,
  moved,
  plus,
  rotated,
  unit,
} from "../base/vectors.js";
import { mainGrid } from "./sources.js";
import { change, straightPlanes, view } from "./view.js";

/** @type {PlaneName[]} */
export const PLANE_NAMES = ["axial", "coronal", "sagittal"];

const FEWEST_VOXELS_ACROSS = 12;
const FARTHEST_FROM_MIDDLE = 0.4; // Of the field. A pane follows a cursor that would go further.

/** @type {(plane: PlaneView) => Vec3} */
export const normalOf = ({ right, down }) => cross(right, down);

/** @type {(grid: Grid) => number} */
export const wholeFieldMm = ({ size, voxel_mm }) => Math.max(...size.map((count, axis) => count * voxel_mm[axis]));

/** @type {(alter: (plane: PlaneView, name: PlaneName) => Partial<PlaneView>) => void} */
function changePlanes(alter) {
  const planes = { ...view.planes };
  for (const name of PLANE_NAMES) planes[name] = { ...planes[name], ...alter(planes[name], name) };
  change({ planes });
}

export function resetPlanes() {
  const grid = mainGrid();
  if (!grid) return;
  const [lowest, highest] = boxOf(grid);
  const cursor = grid.first_mm.map((first, axis) => first + (grid.size[axis] >> 1) * grid.voxel_mm[axis]);
  const planes = straightPlanes(between(lowest, highest, 0.5));
  change({
    cursor,
    planes,
    fieldMm: wholeFieldMm(grid),
    implant: null,
    shift: [0, 0, 0],
    slabMm: 0,
    camera: null,
    cut: null,
  });
}

/** The pane that the user is pointing in stays still. @param {Vec3} cursor @param {PlaneName} [pointedIn] */
export function moveCursor(cursor, pointedIn) {
  const grid = mainGrid();
  if (!grid || !contains(boxOf(grid), cursor)) return;
  change({ cursor });
  if (view.fieldMm >= wholeFieldMm(grid)) return;
  const reach = FARTHEST_FROM_MIDDLE * view.fieldMm;
  changePlanes(({ right, down, center }, name) => {
    for (const direction of name === pointedIn ? [] : [right, down]) {
      const offset = dot(minus(cursor, center), direction);
      center = moved(center, offset - clamp(offset, -reach, reach), direction);
    }
    return { center };
  });
}

/** One slice's step, towards the head, the back or the left. @type {(name: PlaneName, grid: Grid) => Vec3} */
export function sliceStep(name, grid) {
  const normal = normalOf(view.planes[name]);
  const voxelsPerMm = Math.hypot(...normal.map((part, axis) => part / grid.voxel_mm[axis]));
  return normal.map((part) => (part * Math.sign(normal[mainAxis(normal)])) / voxelsPerMm);
}

/** How many slices lie before and after the one on show. @type {(name: PlaneName, grid: Grid) => number[]} */
export function slicesAround(name, grid) {
  return reachWithin(boxOf(grid), view.cursor, sliceStep(name, grid)).map((reach) => Math.floor(Math.abs(reach)));
}

/** @param {PlaneName} name @param {number} slices */
export function scroll(name, slices) {
  const grid = mainGrid();
  if (!grid) return;
  const [before, after] = slicesAround(name, grid);
  moveCursor(moved(view.cursor, clamp(slices, -before, after), sliceStep(name, grid)), name);
}

/** @type {(plane: PlaneView, axis: Vec3, angle: number) => PlaneView} */
function turned({ right, down, center }, axis, angle) {
  const turnedRight = unit(rotated(right, axis, angle));
  return {
    right: turnedRight,
    down: unit(cross(cross(turnedRight, rotated(down, axis, angle)), turnedRight)),
    center: plus(view.cursor, rotated(minus(center, view.cursor), axis, angle)),
  };
}

/** Turns one pane's crosshair clockwise, and so the other two planes. @param {PlaneName} name @param {number} angle */
export function turnCrosshair(name, angle) {
  const axis = normalOf(view.planes[name]);
  changePlanes((plane, each) => (each === name ? {} : turned(plane, axis, angle)));
}

/**
 * Turns the straight planes as little as will make one of them face along `direction`, and centres them on a place.
 * @param {Vec3} direction @param {Vec3} center
 */
export function alignPlanes(direction, center) {
  const axis = mainAxis(direction);
  const straight = [0, 0, 0].with(axis, Math.sign(direction[axis]));
  const angle = angleBetween(straight, direction);
  change({ cursor: center, planes: straightPlanes(center) });
  if (angle > 1e-6) changePlanes((plane) => turned(plane, unit(cross(straight, direction)), angle));
}

/** @param {PlaneName} name @param {Vec3} step */
export function pan(name, step) {
  const grid = mainGrid();
  if (!grid) return;
  const [lowest, highest] = boxOf(grid);
  const within = (/** @type {Vec3} */ place) => place.map((at, axis) => clamp(at, lowest[axis], highest[axis]));
  changePlanes(({ center }, each) => (each === name ? { center: within(plus(center, step)) } : {}));
}

/**
 * `place` stays where it is in the named pane, and the cursor does in the others. Zooming right out centres them all.
 * @param {number} factor @param {PlaneName} name @param {Vec3} place
 */
export function zoom(factor, name, place) {
  const grid = mainGrid();
  if (!grid) return;
  const whole = wholeFieldMm(grid);
  const fieldMm = clamp(
    view.fieldMm / factor,
    Math.min(FEWEST_VOXELS_ACROSS * Math.min(...grid.voxel_mm), whole),
    whole,
  );
  const [lowest, highest] = boxOf(grid);
  const homeward = fieldMm > view.fieldMm ? (fieldMm - view.fieldMm) / (whole - view.fieldMm) : 0;
  changePlanes(({ center }, each) => {
    const held = between(each === name ? place : view.cursor, center, fieldMm / view.fieldMm);
    return { center: between(held, between(lowest, highest, 0.5), homeward ** 2) };
  });
  change({ fieldMm });
}
