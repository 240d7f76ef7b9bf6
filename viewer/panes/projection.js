// Between places in a volume and points in a pane.

import { cross, dot, minus, moved, times } from "../base/vectors.js";

export class Projection {
  /**
   * @param {PlaneView} plane Its `center` is in the pane's middle.
   * @param {number} scale CSS pixels to the millimetre.
   * @param {number[]} size The pane's.
   */
  constructor({ right, down, center }, scale, size) {
    this.right = right;
    this.down = down;
    this.normal = cross(right, down);
    this.center = center;
    this.scale = scale;
    this.size = size;
  }

  /** @type {(place: Vec3) => Point} */
  pointOf(place) {
    const offset = minus(place, this.center);
    return moved(times(0.5, this.size), this.scale, [dot(offset, this.right), dot(offset, this.down)]);
  }

  /** @type {(point: Point) => Vec3} */
  placeOf(point) {
    return moved(this.center, 1, this.stepOf(moved(point, -0.5, this.size)));
  }

  /** @type {(step: Point) => Vec3} */
  stepOf([across, down]) {
    return moved(times(across / this.scale, this.right), down / this.scale, this.down);
  }

  /** How far behind the plane a place is. @param {Vec3} place */
  depthOf(place) {
    return dot(minus(place, this.center), this.normal);
  }
}
