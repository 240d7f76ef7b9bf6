// Boxes along the world's axes, each given as its lowest corner and its highest.

import { between, dot, minus, moved } from "./vectors.js";

/** To the outer faces of its outermost voxels. @param {Grid} grid */
export function boxOf({ first_mm, size, voxel_mm }) {
  const lowest = moved(first_mm, -0.5, voxel_mm);
  return [lowest, lowest.map((at, axis) => at + size[axis] * voxel_mm[axis])];
}

/** @type {(box: Vec3[], place: Vec3) => boolean} */
export const contains = ([lowest, highest], place) =>
  place.every((at, axis) => at >= lowest[axis] && at <= highest[axis]);

/** Bit n of a corner's index is set if it is the highest along axis n. @param {Vec3[]} box */
export function cornersOf(box) {
  return Array.from({ length: 8 }, (_, corner) => [0, 1, 2].map((axis) => box[(corner >> axis) & 1][axis]));
}

/**
 * How far a place within the box can move back and forth along a direction.
 * @type {(box: Vec3[], place: Vec3, direction: Vec3) => number[]}
 */
export function reachWithin(box, place, direction) {
  const spans = [0, 1, 2]
    .filter((axis) => Math.abs(direction[axis]) > 1e-9)
    .map((axis) => box.map((corner) => (corner[axis] - place[axis]) / direction[axis]).sort((a, b) => a - b));
  return [Math.max(...spans.map((span) => span[0])), Math.min(...spans.map((span) => span[1]))];
}

/**
 * The points, in no order, at which a plane meets the box's edges.
 * @type {(box: Vec3[], place: Vec3, normal: Vec3) => Vec3[]}
 */
export function sectionOf(box, place, normal) {
  const corners = cornersOf(box);
  const depths = corners.map((corner) => dot(minus(corner, place), normal));
  return corners.flatMap((corner, near) =>
    [near | 1, near | 2, near | 4]
      .filter((far) => (depths[near] < 0) !== (depths[far] < 0))
      .map((far) => between(corner, corners[far], depths[near] / (depths[near] - depths[far])))
  );
}
