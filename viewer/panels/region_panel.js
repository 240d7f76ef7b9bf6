// The list of regions, and the controls of the one that is being worked on.

import { buttonById, byId, element, inputById, setChildren, setPressed, setText } from "../base/dom.js";
import { formatSpread, formatValue, sentence } from "../base/words.js";
import { isHounsfield } from "../model/greys.js";
import * as plans from "../model/region_plans.js";
import { outcomeOf, saveMask } from "../model/regions.js";
import { isInRange } from "../model/seeds.js";
import { mainGrid } from "../model/sources.js";
import { change, onChange, view } from "../model/view.js";
import { bindChoices } from "./choices.js";

/** @type {Record<string, string>} */
const HINTS = {
  seed: "Tap inside what you want.",
  rival: "Tap each neighbour that it has leaked into.",
  box: "Drag around it in one pane, and again in another.",
};

const sliders = [inputById("lower"), inputById("upper")];
const nameField = inputById("region-name");
let isSliding = false;

/** A slider at its outer limit leaves that end of the range open. @param {RegionPlan | null} plan */
function limitsOf(plan) {
  const { level, width } = view.greys ?? { level: 0, width: 1 };
  const usual = isHounsfield() ? [-1100, 2000] : [level - width, level + width];
  const margin = (usual[1] - usual[0]) / 10;
  const values = plan?.seeds.map(({ value }) => value) ?? [];
  return [Math.min(usual[0], Math.min(...values) - margin), Math.max(usual[1], Math.max(...values) + margin)];
}

/** The range always holds the seeds, so a slider stops at their values. @param {number} end */
function slide(end) {
  const plan = plans.activePlan();
  if (!plan?.range) return;
  const [value, limits] = [sliders[end].valueAsNumber, limitsOf(plan)];
  const isOpen = Math.abs(value - limits[end]) < (limits[1] - limits[0]) / 1000;
  const held = [Math.min, Math.max][end](value, ...plan.seeds.map((seed) => seed.value));
  plans.alterRegion({ range: plan.range.with(end, isOpen ? [-Infinity, Infinity][end] : held) }, isSliding);
  isSliding = true;
}

/** @type {(millilitres: number) => string} */
const formatAmount = (millilitres) =>
  `${millilitres < 100 ? millilitres.toPrecision(3) : Math.round(millilitres).toLocaleString("en")} mL`;

/** A text and its tone. @param {RegionPlan | null} plan */
function noteOn(plan) {
  const { region, failure, file } = (plan && outcomeOf(plan)) ?? {};
  if (failure) return [sentence(failure), "error"];
  if (!plan || !region) return [""];
  if (file) return [`Saved as ${file} in the scan's folder.`];
  if (!plan.rivals.every((rival) => isInRange(plan, rival))) {
    return ["A rival outside the range has no effect.", "warning"];
  }
  if (region.touches_edge) return ["It reaches the volume's edge: it may have leaked, or be cut off.", "warning"];
  if (region.touches_box) return ["It reaches the box: it may have leaked, or be cut off.", "warning"];
  return [
    `${formatSpread(region.mean, region.deviation, mainGrid()?.unit)} in ${region.voxels.toLocaleString("en")} voxels`,
  ];
}

function showList() {
  const all = plans.regionPlans();
  setChildren(byId("regions"), all.map(({ number, colour }) => ({ number, colour })), ({ number, colour }) => {
    const onclick = () => {
      plans.chooseRegion(number);
      change({ tool: "segment" });
    };
    const button = element("button", { onclick }, element("bdi", {}), element("output", {}));
    button.style.setProperty("--colour", colour);
    return button;
  });
  all.forEach((plan, at) => {
    const [button, region] = [byId("regions").children[at], outcomeOf(plan)?.region];
    setPressed(button, view.tool === "segment" && plan === plans.activePlan());
    setText(button.children[0], plan.name);
    setText(button.children[1], region ? formatAmount(region.millilitres) : "–");
  });
}

function showEditor() {
  const plan = plans.activePlan();
  const [[note, tone = ""], limits] = [noteOn(plan), limitsOf(plan)];
  setText(byId("seed-hint"), HINTS[view.seedKind]);
  setText(byId("region-note"), note);
  byId("region-note").className = `note ${tone}`;
  byId("region-settings").hidden = !plan;
  if (document.activeElement !== nameField) nameField.value = plan?.name ?? "";
  sliders.forEach((slider, end) => {
    const value = plan?.range?.[end] ?? NaN;
    Object.assign(slider, { disabled: !plan?.range, min: limits[0], max: limits[1] });
    slider.valueAsNumber = Number.isFinite(value) ? value : limits[end];
    const label = Number.isFinite(value) ? formatValue(value, mainGrid()?.unit) : ["lowest", "highest"][end];
    setText(byId(`${slider.id}-value`), label);
  });
  const outcome = plan && outcomeOf(plan);
  buttonById("save-mask").disabled = !outcome?.region || Boolean(outcome.file);
  buttonById("solid").disabled = !plan;
  setPressed(byId("solid"), Boolean(plan?.isSolid));
  buttonById("undo").disabled = !plans.canUndo();
  buttonById("add-region").disabled = !plans.canAddRegion() || !plan?.range;
}

export function bindRegionPanel() {
  bindChoices("seed-kinds", { current: () => view.seedKind, choose: (seedKind) => change({ seedKind }) });
  sliders.forEach((slider, end) => {
    slider.addEventListener("input", () => slide(end));
    for (const event of ["change", "pointerup", "blur"]) slider.addEventListener(event, () => (isSliding = false));
  });
  nameField.addEventListener("change", () => {
    if (nameField.value.trim()) plans.alterRegion({ name: nameField.value.trim() });
    nameField.blur();
  });
  nameField.addEventListener("focus", () => nameField.select());
  byId("undo").addEventListener("click", plans.undo);
  byId("solid").addEventListener("click", () => plans.alterRegion({ isSolid: !plans.activePlan()?.isSolid }));
  byId("add-region").addEventListener("click", plans.addRegion);
  byId("remove-region").addEventListener("click", plans.removeRegion);
  byId("save-mask").addEventListener("click", () => {
    const plan = plans.activePlan();
    if (plan) saveMask(plan);
  });
  onChange(() => {
    const isSegmenting = view.tool === "segment";
    byId("regions-panel").hidden = !isSegmenting && plans.regionPlans().length === 0;
    byId("region-editor").hidden = !isSegmenting;
    showList();
    if (isSegmenting) showEditor();
  });
}
