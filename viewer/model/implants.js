// The screws, rods and wires in the volume on show, and the view along one of them.

import { get } from "../base/api.js";
import { oneAtATime } from "../base/tasks.js";
import { between, clamp, distance, dot, mainAxis, minus, moved, unit } from "../base/vectors.js";
import { capitalised, causeOf } from "../base/words.js";
import { suggestPreset } from "./greys.js";
import { alignPlanes } from "./planes.js";
import { finishedSource, resultQuery } from "./sources.js";
import { change, onChange, view } from "./view.js";

const KINDS = ["screw", "rod", "wire"];
const SAME_LEVEL_MM = 12;
const SAME_IMPLANT_MM = 5;
const LEAST_FIELD_MM = 60;
const MOST_FIELD_MM = 130;

/** A tip that has gone through the bone shows in what lies just beyond it. */
export const BEYOND_TIP_MM = 4;

let loadedKey = "";

/**
 * The place and the direction so far along an implant. Past its ends it goes straight on.
 * @type {(implant: Implant, mm: number) => {place: Vec3, direction: Vec3}}
 */
export function along({ path_mm: path }, mm) {
  let at = 1;
  for (; at < path.length - 1 && mm > distance(path[at - 1], path[at]); ++at) mm -= distance(path[at - 1], path[at]);
  const direction = unit(minus(path[at], path[at - 1]));
  return { place: moved(path[at - 1], mm, direction), direction };
}

/** How far along an implant it is nearest to a place. @type {(implant: Implant, place: Vec3) => number} */
export function depthAlong({ path_mm: path }, place) {
  let [passed, nearest, depth] = [0, Infinity, 0];
  for (let at = 1; at < path.length; ++at) {
    const [length, direction] = [distance(path[at - 1], path[at]), unit(minus(path[at], path[at - 1]))];
    const mm = clamp(
      dot(minus(place, path[at - 1]), direction),
      0,
      length + (at + 1 < path.length ? 0 : BEYOND_TIP_MM),
    );
    const gap = distance(place, moved(path[at - 1], mm, direction));
    if (gap < nearest) [nearest, depth] = [gap, passed + mm];
    passed += length;
  }
  return depth;
}

/** @type {(implant: Implant) => Vec3} */
export const middleOf = (implant) => along(implant, implant.length_mm / 2).place;

/** Two screws from behind at one level, as in the pedicles of a vertebra. @type {(a: Implant, b: Implant) => boolean} */
function arePair(a, b) {
  const isSagittalScrew = (/** @type {Implant} */ each) =>
    each.kind === "screw" && mainAxis(along(each, 0).direction) === 1;
  const [across, , up] = minus(middleOf(a), middleOf(b)).map(Math.abs);
  return a !== b && isSagittalScrew(a) && isSagittalScrew(b) && up < SAME_LEVEL_MM && across > up;
}

/**
 * Numbers them from the head down, and from right to left. Only a screw with a partner has a side, for the patient's
 * midline need not be the volume's.
 * @type {(implants: Implant[], hasPosition: boolean) => NamedImplant[]}
 */
function named(implants, hasPosition) {
  const placed = implants.map((implant) => {
    const partners = implants.filter((other) => arePair(implant, other));
    const middle = middleOf(implant);
    const level = partners.length === 1 ? between(middle, middleOf(partners[0]), 0.5) : middle;
    const side = hasPosition && partners.length === 1 ? (middle[0] < level[0] ? "right" : "left") : "";
    return { implant, side, order: [KINDS.indexOf(implant.kind), -Math.round(level[2]), middle[0]] };
  });
  placed.sort((a, b) => minus(a.order, b.order).find((difference) => difference !== 0) ?? 0);
  return placed.map(({ implant, side }, at) => {
    return { ...implant, side, number: at + 1, name: `${capitalised(implant.kind)} ${at + 1}` };
  });
}

/** Lines the planes up with an implant, as far down it as they were down the last. @param {NamedImplant} implant */
export function showImplant(implant) {
  const last = view.implant;
  const share = last?.kind === implant.kind ? depthAlong(last, view.cursor) / last.length_mm : 0.5;
  const { place, direction } = along(implant, Math.min(share, 1) * implant.length_mm);
  alignPlanes(direction, implant.path_mm.length > 2 ? place : middleOf(implant));
  change({ implant, cursor: place, fieldMm: clamp(1.9 * implant.length_mm, LEAST_FIELD_MM, MOST_FIELD_MM) });
  suggestPreset("bone");
}

/** Treats a line as an implant, for a screw that was not found or is only planned. @param {Vec3[]} ends */
export function showLine(ends) {
  const shape = { path_mm: ends, length_mm: distance(ends[0], ends[1]), diameter_mm: 0 };
  showImplant({ ...shape, kind: "line", has_head: false, leaves_field: false, number: 0, name: "Line", side: "" });
}

/** @param {number} steps */
export function showNextImplant(steps) {
  const { implants, implant } = view;
  const at = implant ? implant.number - 1 + steps : Math.min(steps, 0);
  const next = implants.at(at % implants.length);
  if (next) showImplant(next);
}

/** The planes follow a bent implant, and otherwise stay as the user has turned them. @param {number} mm */
export function slideTo(mm) {
  if (!view.implant) return;
  const { place, direction } = along(view.implant, clamp(mm, 0, view.implant.length_mm + BEYOND_TIP_MM));
  if (view.implant.path_mm.length > 2) alignPlanes(direction, place);
  change({ cursor: place });
}

const load = oneAtATime(async () => {
  const source = finishedSource();
  if (view.lost) loadedKey = "";
  if (view.lost || (source?.key ?? "") === loadedKey) return;
  loadedKey = source?.key ?? "";
  change({ implantsFailure: "" });
  if (!source) return;
  try {
    const reply = await get(`${source.scan.path}/implants`, resultQuery(source));
    if (finishedSource()?.key !== source.key) {
      loadedKey = "";
      return;
    }
    const implants = named(reply.implants, Boolean(source.grid?.patient_position));
    const chosen = view.implant && middleOf(view.implant);
    const implant = implants.find((each) => chosen && distance(middleOf(each), chosen) < SAME_IMPLANT_MM) ?? null;
    change({ implants, implant: view.implant?.kind === "line" ? view.implant : implant });
  } catch (error) {
    change({ implants: [], implant: null, implantsFailure: `Could not look for implants: ${causeOf(error)}.` });
  }
});

onChange(load);
