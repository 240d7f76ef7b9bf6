// What the user has said about each region: its name, seeds, rivals, range and box. Every step can be undone.

import { change, view } from "./view.js";

export const COLOURS = ["#38d9c4", "#f08bf0", "#ff9d4d", "#a5e35c", "#a596ff", "#ff7d8a"];

/** @typedef {{plans: RegionPlan[], active: number}} Step */

/** Each scan's steps, with the present one last. @type {Map<string, Step[]>} */
const histories = new Map();

function history() {
  const key = view.scan?.key ?? "";
  const steps = histories.get(key) ?? [{ plans: [], active: 0 }];
  histories.set(key, steps);
  return steps;
}

const present = () => history()[history().length - 1];

export const regionPlans = () => present().plans;
export const activePlan = () => present().plans.find(({ number }) => number === present().active) ?? null;
export const canUndo = () => history().length > 1;
export const canAddRegion = () => regionPlans().length < COLOURS.length;

/** @param {Partial<Step>} values @param {boolean} amends Whether this is part of the last step, as in a drag. */
function takeStep(values, amends = false) {
  const step = { ...present(), ...values };
  if (amends) history().pop();
  history().push(step);
  change();
}

export function undo() {
  if (canUndo()) history().pop();
  change();
}

/** @param {number} active */
export function chooseRegion(active) {
  takeStep({ active }, true);
}

/** @returns {RegionPlan} */
function newPlan() {
  const plans = regionPlans();
  const number = Math.max(0, ...plans.map((plan) => plan.number)) + 1;
  const colour = COLOURS.find((each) => plans.every((plan) => plan.colour !== each)) ?? COLOURS[0];
  return { number, name: `Region ${number}`, colour, seeds: [], rivals: [], range: null, box: null, isSolid: false };
}

export function addRegion() {
  if (!canAddRegion()) return;
  const plan = newPlan();
  takeStep({ plans: [...regionPlans(), plan], active: plan.number });
  change({ tool: "segment", seedKind: "seed" });
}

export function removeRegion() {
  const plans = regionPlans().filter((plan) => plan !== activePlan());
  takeStep({ plans, active: plans.at(-1)?.number ?? 0 });
}

/** Makes the first region if there is none. @param {Partial<RegionPlan>} values */
export function alterRegion(values, amends = false) {
  const old = activePlan();
  const plan = { ...(old ?? newPlan()), ...values };
  const plans = old ? regionPlans().map((each) => (each === old ? plan : each)) : [...regionPlans(), plan];
  takeStep({ plans, active: plan.number }, amends);
}

/** Puts the same plans in other terms, as part of the last step. @param {RegionPlan[]} plans */
export function restatePlans(plans) {
  takeStep({ plans }, true);
}
