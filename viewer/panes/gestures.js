// Turns mouse, pen and finger into the same few gestures.

import { between, distance, minus } from "../base/vectors.js";

const MOUSE_SLOP = 4;
const FINGER_SLOP = 12; // A gloved finger rolls as it taps.
const WHEEL_STEP = 50;

/**
 * @typedef {object} Gestures
 * @property {(point: Point) => void} tap
 * @property {(start: Point, event: PointerEvent) => Drag} drag
 * @property {(point: Point, factor: number) => void} zoom
 * @property {(step: Point) => void} pan
 * @property {(steps: number) => void} [scroll] Without it the wheel zooms.
 * @property {(point: Point | null) => void} [hover]
 */

/** @type {(event: MouseEvent) => Point} */
const pointOf = (event) => [event.offsetX, event.offsetY];

/** @param {HTMLElement} target @param {Gestures} gestures */
export function watchGestures(target, gestures) {
  /** @type {Map<number, Point>} */
  const pointers = new Map();
  /** @type {Drag | null} */
  let drag = null;
  let mayBeTap = false;
  let wheelRest = 0;

  target.addEventListener("pointerdown", (event) => {
    target.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, pointOf(event));
    mayBeTap = pointers.size === 1;
    drag?.cancel?.();
    drag = null;
  });

  target.addEventListener("pointermove", (event) => {
    const [point, before] = [pointOf(event), pointers.get(event.pointerId)];
    if (event.pointerType !== "touch") gestures.hover?.(point);
    if (!before) return;
    if (mayBeTap) {
      if (distance(point, before) < (event.pointerType === "touch" ? FINGER_SLOP : MOUSE_SLOP)) return;
      mayBeTap = false;
      const pans = event.buttons & 4 || event.shiftKey;
      drag = pans ? { move: (_, step) => gestures.pan(step) } : gestures.drag(before, event);
    }
    pointers.set(event.pointerId, point);
    drag?.move(point, minus(point, before));
    const other = [...pointers].find(([id]) => id !== event.pointerId)?.[1];
    if (!other) return;
    const middle = between(point, other, 0.5);
    gestures.pan(minus(middle, between(before, other, 0.5)));
    gestures.zoom(middle, Math.max(distance(point, other), 1) / Math.max(distance(before, other), 1));
  });

  target.addEventListener("pointerup", (event) => {
    const start = pointers.get(event.pointerId);
    if (mayBeTap && start && event.button === 0) gestures.tap(start);
    drag?.end?.();
    drag = null;
  });
  target.addEventListener("lostpointercapture", (event) => {
    pointers.delete(event.pointerId);
    drag?.cancel?.();
    drag = null;
    mayBeTap = false;
  });
  target.addEventListener("pointerleave", () => gestures.hover?.(null));
  target.addEventListener("contextmenu", (event) => event.preventDefault());

  target.addEventListener("wheel", (event) => {
    event.preventDefault();
    const amount = Math.sign(event.deltaY) * Math.min(Math.abs(event.deltaY), WHEEL_STEP);
    if (event.ctrlKey || !gestures.scroll) return gestures.zoom(pointOf(event), Math.exp(-amount / 300));
    wheelRest -= amount;
    const steps = Math.trunc(wheelRest / WHEEL_STEP);
    wheelRest -= steps * WHEEL_STEP;
    if (steps !== 0) gestures.scroll(steps);
  }, { passive: false });
}
