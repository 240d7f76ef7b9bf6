// What the user has said about each region: its name, seeds, rivals, range and box. Every step can be undone.

import { getPicture } from "../base/api.js";
import { oneAtATime } from "../base/tasks.js";
import { finishedSource, resultQuery } from "./sources.js";
import { attempt, change, onChange, view } from "./view.js";

export const COLOURS = ["#38d9c4", "#f08bf0", "#ff9d4d", "#a5e35c", "#a596ff", "#ff7d8a"];

/** Where spongy bone begins, in HU. Muscle and organs are below it. */
const BONE = 130;
const METAL = 2500;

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

/** Each end is about halfway to the next tissue, which is where an edge truly lies. @param {number} value */
function rangeFor(value) {
  if (finishedSource()?.grid?.unit !== "HU") {
    const reach = (view.greys?.width ?? 0) / 6;
    return [value - reach, value + reach];
  }
  if (value < -500) return [-Infinity, Math.max(-400, value + 200)];
  if (value > METAL) return [METAL, Infinity];
  if (value > BONE) return [Math.max(BONE, Math.min(value / 2, 500)), Infinity];
  return [value - 120, value + 120];
}

/** The voxel's own value decides whether it is in the range. @type {(source: Source, place: Vec3) => Promise<Seed>} */
async function seedAt(source, place) {
  const query = { center: place, right: [1, 0, 0], down: [0, 1, 0], columns: 1, rows: 1, interpolation: "nearest" };
  const { pixels: [value] } = await getPicture(`${source.scan.path}/slice`, { ...query, ...resultQuery(source) });
  return { place, value, sourceKey: source.key };
}

/** @type {(range: number[], seeds: Seed[]) => number[]} */
function holding([lower, upper], seeds) {
  const values = seeds.map(({ value }) => value).filter(Number.isFinite);
  return [Math.min(lower, ...values), Math.max(upper, ...values)];
}

/** Taps take effect in the order in which they were made. */
let placing = Promise.resolve();

/** The range grows to hold a new seed. @param {Vec3} place @param {boolean} isRival */
export function placeSeed(place, isRival) {
  const source = finishedSource();
  if (!source) return;
  placing = placing.then(() =>
    attempt("place the seed", async () => {
      const seed = await seedAt(source, place);
      if (Number.isNaN(seed.value)) throw new Error("that is beside the volume");
      if (view.scan?.key !== source.scan.key) return;
      const { seeds = [], rivals = [], range = null } = activePlan() ?? {};
      if (isRival) return alterRegion({ rivals: [...rivals, seed] });
      alterRegion({ seeds: [...seeds, seed], range: holding(range ?? rangeFor(seed.value), [seed]) });
    })
  );
}

/** @type {(source: Source) => boolean} */
export const areSeedsFrom = ({ key }) =>
  regionPlans().every(({ seeds, rivals }) => [...seeds, ...rivals].every(({ sourceKey }) => sourceKey === key));

/** A range that no longer holds its first seed is chosen afresh. @param {RegionPlan} plan @param {Source} source */
async function carriedOver(plan, source) {
  const lookUp = (/** @type {Seed[]} */ old) => Promise.all(old.map(({ place }) => seedAt(source, place)));
  const [seeds, rivals] = [await lookUp(plan.seeds), await lookUp(plan.rivals)];
  if (!plan.range) return { ...plan, rivals };
  const [{ value }] = seeds;
  const range = value >= plan.range[0] && value <= plan.range[1] ? plan.range : rangeFor(value);
  return { ...plan, seeds, rivals, range: holding(range, seeds) };
}

// The scan's other volume has other values at the same places.
onChange(oneAtATime(async () => {
  const [source, step] = [finishedSource(), present()];
  if (!source || view.lost || areSeedsFrom(source)) return;
  // The panes ask for the same volume, and say why if it cannot be had.
  const plans = await Promise.all(step.plans.map((plan) => carriedOver(plan, source))).catch(() => null);
  if (plans && step === present()) takeStep({ plans }, true);
}));
