// Arithmetic on points and directions, of two parts or three.

/** @type {(value: number, least: number, most: number) => number} */
export const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

/** @type {(angle: number) => number} */
export const radians = (angle) => (angle * Math.PI) / 180;

/** @type {(angle: number) => number} */
export const degrees = (angle) => (angle * 180) / Math.PI;

/** @type {(from: number[], steps: number, step: number[]) => number[]} */
export const moved = (from, steps, step) => from.map((part, axis) => part + steps * step[axis]);

/** @type {(a: number[], b: number[]) => number[]} */
export const plus = (a, b) => moved(a, 1, b);

/** @type {(a: number[], b: number[]) => number[]} */
export const minus = (a, b) => moved(a, -1, b);

/** @type {(factor: number, a: number[]) => number[]} */
export const times = (factor, a) => a.map((part) => factor * part);

/** @type {(a: number[], b: number[], share: number) => number[]} */
export const between = (a, b, share) => moved(a, share, minus(b, a));

/** @type {(a: number[], b: number[]) => number} */
export const dot = (a, b) => a.reduce((sum, part, axis) => sum + part * b[axis], 0);

/** @type {(a: number[], b: number[]) => number} */
export const distance = (a, b) => Math.hypot(...minus(a, b));

/** @type {(a: number[]) => number[]} */
export const unit = (a) => times(1 / Math.hypot(...a), a);

/** @type {(a: Vec3, b: Vec3) => Vec3} */
export const cross = (a, b) => [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]];

/** @type {(a: Vec3, b: Vec3) => number} */
export const angleBetween = (a, b) => Math.atan2(Math.hypot(...cross(a, b)), dot(a, b));

/** Whether two unit vectors lie along one line, to within 0.8 degrees. @type {(a: Vec3, b: Vec3) => boolean} */
export const areParallel = (a, b) => Math.abs(dot(a, b)) > 0.9999;

/** The axis to which a direction is nearest. @param {Vec3} direction */
export function mainAxis(direction) {
  const lengths = direction.map(Math.abs);
  return lengths.indexOf(Math.max(...lengths));
}

/** `a` turned by the right-hand rule about a unit axis. @type {(a: Vec3, axis: Vec3, angle: number) => Vec3} */
export function rotated(a, axis, angle) {
  const along = times(dot(a, axis), axis);
  return moved(moved(along, Math.cos(angle), minus(a, along)), Math.sin(angle), cross(axis, a));
}
