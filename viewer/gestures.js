// Turns mouse, pen and finger into the same few gestures. Points are in CSS pixels within the element.

const TAP_SLOP = 6;
const WHEEL_STEP = 50;

/**
 * `handlers` may have tap(point), drag(point, step, event), zoom(point, factor), pan(step), scroll(steps) and
 * hover(point).
 */
export function watchGestures(target, handlers) {
  const pointers = new Map();
  let tapStart = null;
  let wheelRest = 0;
  const pointOf = (event) => [event.offsetX, event.offsetY];
  const minus = (a, b) => [a[0] - b[0], a[1] - b[1]];
  const distance = (a, b) => Math.hypot(...minus(a, b));

  target.addEventListener("pointerdown", (event) => {
    target.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, pointOf(event));
    tapStart = pointers.size === 1 && event.button === 0 ? pointOf(event) : null;
  });

  target.addEventListener("pointermove", (event) => {
    const point = pointOf(event);
    const before = pointers.get(event.pointerId);
    handlers.hover?.(point);
    if (!before || (tapStart && distance(point, tapStart) < TAP_SLOP)) return;
    tapStart = null;
    const other = [...pointers].find(([id]) => id !== event.pointerId)?.[1];
    pointers.set(event.pointerId, point);
    if (other) {
      handlers.zoom?.(other, Math.max(distance(point, other), 1) / Math.max(distance(before, other), 1));
      const along = minus(point, other).map((part) => part / Math.max(distance(point, other), 1));
      const step = minus(point, before);
      const spread = step[0] * along[0] + step[1] * along[1]; // The zoom has followed this part of the step.
      handlers.pan?.(step.map((part, axis) => (part - spread * along[axis]) / 2));
    } else if (event.buttons & 4 || event.shiftKey) {
      handlers.pan?.(minus(point, before));
    } else {
      handlers.drag?.(point, minus(point, before), event);
    }
  });

  target.addEventListener("pointerup", (event) => {
    if (tapStart) handlers.tap?.(pointOf(event));
  });
  target.addEventListener("lostpointercapture", () => {
    pointers.clear(); // The finger that is left after a pinch must not start a drag.
    tapStart = null;
  });
  target.addEventListener("pointerleave", () => handlers.hover?.(null));
  target.addEventListener("contextmenu", (event) => event.preventDefault());

  const onWheel = (event) => {
    event.preventDefault();
    const amount = Math.sign(event.deltaY) * Math.min(Math.abs(event.deltaY), WHEEL_STEP);
    if (event.ctrlKey || !handlers.scroll) return handlers.zoom?.(pointOf(event), Math.exp(-amount / 300));
    wheelRest -= amount;
    const steps = Math.trunc(wheelRest / WHEEL_STEP);
    wheelRest -= steps * WHEEL_STEP;
    if (steps !== 0) handlers.scroll(steps);
  };
  target.addEventListener("wheel", onWheel, { passive: false });
}
