// How the pictures look: the window, the slab and the 3D view.

import { byId, inputById, setText } from "../base/dom.js";
import { formatBareValue, formatLength, formatValue } from "../base/words.js";
import { choosePreset, isHounsfield } from "../model/greys.js";
import { PLANE_NAMES } from "../model/planes.js";
import { isPossible, renderMode } from "../model/scene.js";
import { finishedSource, mainGrid } from "../model/sources.js";
import { change, onChange, view } from "../model/view.js";
import { bindChoices } from "./choices.js";

const THICKEST_VOXELS = 64;

function bindWindow() {
  bindChoices("presets", {
    current: () => view.preset,
    choose: choosePreset,
    allows: (preset) => preset === "auto" || isHounsfield(),
  });
  onChange(() => {
    const [{ greys }, unit] = [view, mainGrid()?.unit];
    const [black, white] = greys ? [greys.level - greys.width / 2, greys.level + greys.width / 2] : [0, 0];
    setText(byId("window-values"), greys ? `${formatBareValue(black, unit)} to ${formatValue(white, unit)}` : "");
  });
}

/** The slider counts voxels, so that it suits a micro-CT as well as a C-arm. */
function bindSlab() {
  const slider = inputById("thickness");
  const voxelMm = () => Math.min(...mainGrid()?.voxel_mm ?? [1]);
  slider.addEventListener("input", () => change({ slabMm: slider.valueAsNumber * voxelMm() }));
  bindChoices("slab-modes", {
    current: () => (view.slabMm > 0 ? view.slabMode : "thin"),
    choose: (mode) =>
      change(mode === "thin" ? { slabMm: 0 } : { slabMode: mode, slabMm: view.slabMm || 10 * voxelMm() }),
    allows: () => finishedSource() !== null,
  });
  onChange(() => {
    const grid = finishedSource()?.grid;
    Object.assign(slider, { max: THICKEST_VOXELS, value: view.slabMm / voxelMm(), hidden: !grid || view.slabMm === 0 });
    setText(byId("thickness-value"), grid && view.slabMm > 0 ? formatLength(view.slabMm, grid) : "");
  });
}

function bindScene() {
  const slider = inputById("bone-from");
  slider.addEventListener("input", () => change({ boneHu: slider.valueAsNumber }));
  bindChoices("render-modes", {
    current: renderMode,
    choose: (mode) => change({ renderMode: mode }),
    allows: isPossible,
  });
  bindChoices("cuts", {
    current: () => view.cut ?? "",
    choose: (value) => change({ cut: PLANE_NAMES.find((name) => name === value) ?? null }),
    allows: () => renderMode() !== "detector",
  });
  onChange(() => {
    byId("scene-panel").hidden = view.beside !== null;
    byId("bone-from-label").hidden = !["bone", "metal"].includes(renderMode());
    slider.valueAsNumber = view.boneHu;
    setText(byId("bone-from-value"), formatValue(view.boneHu, "HU"));
  });
}

export function bindDisplayPanel() {
  bindWindow();
  bindSlab();
  bindScene();
}
