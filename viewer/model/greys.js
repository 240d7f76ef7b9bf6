// The window: which values are black, and which are white.

import { mainGrid } from "./sources.js";
import { change, view } from "./view.js";

/** @type {Record<string, GreyWindow | undefined>} */
const PRESETS = {
  wide: { level: 0, width: 2000 }, // The first, as a partial volume is far from its final values.
  soft: { level: 40, width: 400 },
  lung: { level: -600, width: 1500 },
  bone: { level: 400, width: 1800 },
  metal: { level: 1000, width: 4000 },
};
const SAMPLES = 20000;

let isChosen = false;

export const isHounsfield = () => mainGrid()?.unit === "HU";

/** @param {string} preset */
export function choosePreset(preset) {
  isChosen = true;
  change({ preset, greys: PRESETS[preset] ?? null });
}

/** Leaves a window that the user has chosen alone. @param {string} preset */
export function suggestPreset(preset) {
  if (!isChosen && isHounsfield()) change({ preset, greys: PRESETS[preset] });
}

export function resetWindow() {
  choosePreset(isHounsfield() ? "wide" : "auto");
  isChosen = false;
}

/** Sideways changes the width, and up or down the level. @param {Point} step */
export function dragWindow([across, down]) {
  if (!view.greys) return;
  const { level, width } = view.greys;
  isChosen = true;
  change({ preset: null, greys: { level: level + (down * width) / 400, width: width * Math.exp(across / 250) } });
}

/** A window that spans all but the extremes of a picture. @type {(picture: Picture) => GreyWindow} */
export function automaticWindow({ pixels }) {
  const stride = Math.ceil(pixels.length / SAMPLES) | 1;
  const samples = [];
  for (let at = 0; at < pixels.length; at += stride) if (Number.isFinite(pixels[at])) samples.push(pixels[at]);
  const sorted = Float32Array.from(samples).sort();
  const [low, high] = [0.005, 0.998].map((share) => sorted[Math.floor(share * (sorted.length - 1))] ?? 0);
  return { level: (low + high) / 2, width: Math.max(high - low, 1e-6) };
}
