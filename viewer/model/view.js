// What the page shows. Every part reads this, changes it through change(), and redraws when it has changed.

import { causeOf } from "../base/words.js";

/** As radiologists read them. @type {(center: Vec3) => Record<PlaneName, PlaneView>} */
export const straightPlanes = (center) => ({
  axial: { right: [1, 0, 0], down: [0, 1, 0], center },
  coronal: { right: [1, 0, 0], down: [0, 0, -1], center },
  sagittal: { right: [0, 1, 0], down: [0, 0, -1], center },
});

/** @type {View} */
export const view = {
  state: null,
  lost: false,
  problem: "",
  scan: null,
  result: "quick",
  beside: null,
  shift: [0, 0, 0],
  cursor: [0, 0, 0],
  planes: straightPlanes([0, 0, 0]),
  fieldMm: 1,
  enlarged: null,
  showsMarks: true,
  greys: null,
  preset: null,
  slabMm: 0,
  slabMode: "mean",
  renderMode: null,
  camera: null,
  cut: null,
  boneHu: 150,
  tool: "navigate",
  seedKind: "seed",
  implants: [],
  implant: null,
  implantsFailure: "",
};

/** @type {(() => void)[]} */
const listeners = [];
let isAnnouncing = false;

/** @param {() => void} listener */
export function onChange(listener) {
  listeners.push(listener);
}

/** Listeners hear once of all the changes that one event makes. @param {Partial<View>} values */
export function change(values = {}) {
  Object.assign(view, values);
  if (isAnnouncing) return;
  isAnnouncing = true;
  queueMicrotask(() => {
    isAnnouncing = false;
    for (const listener of listeners) listener();
  });
}

/**
 * Runs something that the user asked for, and shows why if it fails.
 * @param {string} what @param {() => Promise<unknown>} action
 */
export async function attempt(what, action) {
  change({ problem: "" });
  try {
    await action();
    change();
  } catch (error) {
    change({ problem: `Could not ${what}: ${causeOf(error)}` });
  }
}
