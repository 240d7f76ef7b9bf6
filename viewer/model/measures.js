// Distances, angles and circles. The service keeps them with their scan.

import { get, send } from "../base/api.js";
import { oneAtATime } from "../base/tasks.js";
import { angleBetween, between, degrees, distance, minus } from "../base/vectors.js";
import { causeOf, formatLength, formatSpread } from "../base/words.js";
import { alignPlanes, moveCursor } from "./planes.js";
import { isLive, resultQuery, shownSources } from "./sources.js";
import { attempt, change, onChange, view } from "./view.js";

/** @type {Record<string, number | undefined>} */
export const POINTS_NEEDED = { distance: 2, angle: 3, circle: 2 };

/** By the volume's key, for a circle's values differ between a scan's volumes. @type {Map<string, Measure[]>} */
const kept = new Map();

/** The one that is being drawn or altered. @type {{scanKey: string, measure: Measure} | null} */
let draft = null;
/** Those that the service has not confirmed yet. @type {Set<{scanKey: string, measure: Measure}>} */
const unsaved = new Set();
/** Changes go to the service in the order in which they were made. */
let saving = Promise.resolve();

/** @type {(source: Source) => Measure | null} */
export const draftOn = (source) => (draft?.scanKey === source.scan.key ? draft.measure : null);

/** @type {(source: Source) => Measure[]} */
export const savedMeasures = (source) => kept.get(source.key) ?? [];

/** With those that are not saved yet. @type {(source: Source) => Measure[]} */
export function measuresOn(source) {
  const fresh = [...unsaved, draft].flatMap((each) => (each?.scanKey === source.scan.key ? [each.measure] : []));
  return [...savedMeasures(source).filter(({ id }) => fresh.every((each) => each.id !== id)), ...fresh];
}

/** @type {(measure: Measure, grid: Grid) => string} */
export function describe({ kind, points_mm: [first, second, third], mean, deviation }, grid) {
  if (!second) return "";
  if (kind === "distance") return formatLength(distance(first, second), grid);
  if (kind === "angle") {
    return third ? `${degrees(angleBetween(minus(first, second), minus(third, second))).toFixed(1)}°` : "";
  }
  if (typeof mean === "number") return formatSpread(mean, deviation ?? 0, grid.unit);
  return `⌀ ${formatLength(2 * distance(first, second), grid)}`;
}

/** @param {Source} source @param {Measure} measure */
export function setDraft(source, { id, kind, points_mm, normal }) {
  draft = { scanKey: source.scan.key, measure: { id, kind, points_mm, normal } };
  change();
}

/** Returns whether there was one. */
export function dropDraft() {
  const hadOne = draft !== null;
  draft = null;
  change();
  return hadOne;
}

/** @param {string} what @param {Source} source @param {string} method @param {number} [id] @param {object} [body] */
function save(what, source, method, id, body) {
  const path = `${source.scan.path}/measures${id === undefined ? "" : `/${id}`}`;
  return saving = saving.then(() =>
    attempt(what, async () => {
      const { measures } = await send(method, path, body, resultQuery(source));
      kept.set(source.key, measures);
      const others = shownSources().filter(({ key, scan }) => scan.key === source.scan.key && key !== source.key);
      await Promise.all(others.map(fetchMeasures));
    })
  );
}

/** Saves the draft once it has all its points. @param {Source} source */
export async function finishDraft(source) {
  if (!draft || draft.measure.points_mm.length !== POINTS_NEEDED[draft.measure.kind]) return;
  const finished = draft;
  const { id, ...body } = finished.measure;
  unsaved.add(finished);
  dropDraft();
  await save("keep the measure", source, id === undefined ? "POST" : "PUT", id, body);
  unsaved.delete(finished);
  change();
}

/** @param {Source} source @param {Measure} measure */
export function removeMeasure(source, { id }) {
  save("remove the measure", source, "DELETE", id);
}

/** Goes back to the plane in which it was drawn. @param {Measure} measure @param {Vec3} shift */
export function showMeasure({ kind, points_mm: [first, second], normal }, shift) {
  const place = minus(between(first, second, { distance: 0.5, angle: 1 }[kind] ?? 0), shift);
  if (normal) alignPlanes(normal, place);
  else moveCursor(place);
}

/** @param {Source} source */
async function fetchMeasures(source) {
  kept.set(source.key, (await get(`${source.scan.path}/measures`, resultQuery(source))).measures);
}

const load = oneAtATime(async () => {
  const sources = view.lost ? [] : shownSources().filter(({ grid, scan }) => grid && !isLive(scan));
  for (const key of kept.keys()) if (sources.every((source) => source.key !== key)) kept.delete(key);
  for (const source of sources.filter(({ key }) => !kept.has(key))) {
    kept.set(source.key, []);
    await fetchMeasures(source).catch((error) => change({ problem: `Could not read the measures: ${causeOf(error)}` }));
    change();
  }
});

onChange(load);
