// What the page shows. Every part reads this, changes it through change(), and redraws when it has changed.

export const view = {
  state: null, // The service's.
  lost: false,
  // The scan on show: { key, path, status, scan, volume, files, follows }. `scan` is its report, or the live state.
  source: null,
  cursor: [0, 0, 0], // Voxel indices along x, y and z.
  window: null, // { level, width }, or null until a slice gives an automatic one.
  preset: "wide",
  tool: "segment",
  renderMode: "detector",
  seed: null, // { voxel, value }
  region: null,
  problem: "", // Of the last thing that the user asked for.
};

const listeners = [];

export function onChange(listener) {
  listeners.push(listener);
}

export function change(values) {
  Object.assign(view, values);
  for (const listener of listeners) listener();
}

export const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
export const isLive = () => view.source?.status === "partial";
export const isHounsfield = () => view.source?.volume?.unit === "HU";

/** A scan's partial picture stays until its final one is here. Another scan's goes at once. */
export const mayShow = (source) => [view.source?.key, view.source?.follows].includes(source.key);

export function positionOf(voxel) {
  const { first_mm, voxel_mm } = view.source.volume;
  return voxel.map((index, axis) => first_mm[axis] + index * voxel_mm[axis]);
}

export const signed = (number, digits) => number.toFixed(digits).replace(/^-(?=[0.]*$)/, "").replace("-", "−");
export const formatValue = (value) => (isHounsfield() ? `${signed(value, 0)} HU` : `${signed(value, 4)} /mm`);

/** Runs something that the user asked for, and shows why if it fails. */
export async function attempt(what, action) {
  try {
    await action();
    change({ problem: "" });
  } catch (error) {
    change({ problem: `Could not ${what}: ${error.message}` });
  }
}
