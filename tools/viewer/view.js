// What the page shows. Every part reads this, changes it through change(), and redraws when it has changed.

export const view = {
  state: null, // The service's.
  lost: false,
  source: null, // The scan on show: { key, path, status, scan, volume, files }. `scan` is its report, or the live state.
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

export const byId = (id) => document.getElementById(id);
export const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
export const isLive = () => view.source?.status === "partial";
export const isHounsfield = () => view.source?.volume?.unit === "HU";

export function positionOf(voxel) {
  const { first_mm, voxel_mm } = view.source.volume;
  return voxel.map((index, axis) => first_mm[axis] + index * voxel_mm[axis]);
}

export const signed = (number, digits) => number.toFixed(digits).replace(/^-(?=[0.]*$)/, "").replace("-", "−");
export const formatValue = (value) => (isHounsfield() ? `${signed(value, 0)} HU` : `${signed(value, 4)} /mm`);

/** Names from the scanner only ever become text, through here or textContent. */
export function element(tag, text, properties = {}) {
  return Object.assign(document.createElement(tag), { textContent: text }, properties);
}

/** Leaves equal text alone, so that a screen reader does not say it again. */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/** Rebuilds a node's children only when `items` differ, so that no button is replaced under a finger. */
export function setChildren(node, items, build) {
  const key = JSON.stringify(items);
  if (node.builtFrom !== key) node.replaceChildren(...items.map(build));
  node.builtFrom = key;
}

/** Makes a row of buttons show and choose one value. */
export function bindChoices(id, { current, choose, allowed = () => true }) {
  const buttons = [...byId(id).children];
  for (const button of buttons) button.addEventListener("click", () => choose(button.value));
  onChange(() => {
    for (const button of buttons) {
      button.setAttribute("aria-pressed", button.value === current());
      button.disabled = !allowed(button.value);
    }
  });
}

/** Runs something that the user asked for, and shows why if it fails. */
export async function attempt(what, action) {
  try {
    await action();
    change({ problem: "" });
  } catch (error) {
    change({ problem: `Could not ${what}: ${error.message}` });
  }
}
