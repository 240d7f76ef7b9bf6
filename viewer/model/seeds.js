// Turns taps into seeds, and seeds into a range of values.

import { getPicture } from "../base/api.js";
import { oneAtATime } from "../base/tasks.js";
import { distance, moved } from "../base/vectors.js";
import { activePlan, alterRegion, regionPlans, restatePlans } from "./region_plans.js";
import { finishedSource, resultQuery } from "./sources.js";
import { attempt, onChange, view } from "./view.js";

/** Where the marrow of an old spine begins, in HU. Muscle is below it. */
const BONE = 100;
const METAL = 2500;
const SNAP_VOXELS = 3;

/** @type {(plan: {range: number[] | null}, seed: {value: number}) => boolean} */
export const isInRange = ({ range }, { value }) => range !== null && value >= range[0] && value <= range[1];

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

/**
 * Marrow has dark spots, and a finger is wide. So a tap that misses the range takes the nearest voxel in it, if any is near.
 * @type {(source: Source, plane: PlaneView, range: number[]) => Promise<Vec3>}
 */
async function nearestInRange(source, { center, right, down }, range) {
  const [side, pixel_mm] = [2 * SNAP_VOXELS + 1, Math.min(...source.grid?.voxel_mm ?? [])];
  const query = { center, right, down, pixel_mm, columns: side, rows: side, interpolation: "nearest" };
  const { pixels } = await getPicture(`${source.scan.path}/slice`, { ...query, ...resultQuery(source) });
  const places = Array.from(pixels).flatMap((value, at) => {
    const [across, below] = [at % side, Math.floor(at / side)].map((index) => (index - SNAP_VOXELS) * pixel_mm);
    return isInRange({ range }, { value }) ? [moved(moved(center, across, right), below, down)] : [];
  });
  return places.sort((a, b) => distance(a, center) - distance(b, center))[0] ?? center;
}

/** Taps take effect in the order in which they were made. */
let placing = Promise.resolve();

/** The range grows to hold a new seed. @param {PlaneView} tap Its `center` is the place. @param {boolean} isRival */
export function placeSeed(tap, isRival) {
  const source = finishedSource();
  if (!source) return;
  placing = placing.then(() =>
    attempt("place the seed", async () => {
      const known = activePlan()?.range;
      const seed = await seedAt(source, known ? await nearestInRange(source, tap, known) : tap.center);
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
  const range = isInRange(plan, seeds[0]) ? plan.range : rangeFor(seeds[0].value);
  return { ...plan, seeds, rivals, range: holding(range, seeds) };
}

// The scan's other volume has other values at the same places.
onChange(oneAtATime(async () => {
  const [source, old] = [finishedSource(), regionPlans()];
  if (!source || view.lost || areSeedsFrom(source)) return;
  // The panes ask for the same volume, and say why if it cannot be had.
  const plans = await Promise.all(old.map((plan) => carriedOver(plan, source))).catch(() => null);
  if (plans && old === regionPlans()) restatePlans(plans);
}));
