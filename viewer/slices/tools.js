// What a tap and a drag in a slice do, with each tool.

import { boxOf } from "../base/boxes.js";
import { distance, dot, mainAxis, minus, moved, plus } from "../base/vectors.js";
import { dragWindow } from "../model/greys.js";
import { draftOn, dropDraft, finishDraft, POINTS_NEEDED, setDraft } from "../model/measures.js";
import { turnCrosshair } from "../model/planes.js";
import { activePlan, alterRegion, undo } from "../model/region_plans.js";
import { placeSeed } from "../model/seeds.js";
import { finishedSource, isLive } from "../model/sources.js";
import { change, view } from "../model/view.js";
import { knobsOf } from "./crosshair.js";
import { isOnPlane, measuresIn } from "./marks.js";

/** @import { SlicePane } from "./slice_pane.js" */

const REACH = 26; // Half of a target that a gloved finger can hit.
const SAME_POINT = 3;

/** Where a tool has nothing to work on, the pane navigates. @param {SlicePane} pane */
function toolIn({ source, isSecond }) {
  if (view.tool === "segment") return source && source.key === finishedSource()?.key ? view.seedKind : "navigate";
  if (view.tool === "align") return isSecond ? "align" : "navigate";
  if (POINTS_NEEDED[view.tool]) return source?.grid && !isLive(source.scan) ? "measure" : "navigate";
  return view.tool;
}

/** A circle's rim stays in the plane of its centre. @type {(measure: Measure, at: number, place: Vec3) => Measure} */
function withPoint(measure, at, place) {
  const { kind, points_mm, normal } = measure;
  if (kind !== "circle" || !normal) return { ...measure, points_mm: points_mm.toSpliced(at, 1, place) };
  const [center] = points_mm;
  if (at === 0) return { ...measure, points_mm: points_mm.map((each) => plus(each, minus(place, center))) };
  return { ...measure, points_mm: [center, moved(place, -dot(minus(place, center), normal), normal)] };
}

/** Goes on with the draft, or begins another. @param {SlicePane} pane @param {Source} source @param {Point} point */
function addPoint({ projection }, source, point) {
  const [draft, place] = [draftOn(source), projection.placeOf(point)];
  if (draft?.kind !== view.tool) {
    return setDraft(source, { kind: view.tool, points_mm: [place], normal: projection.normal });
  }
  const longer = withPoint(draft, draft.points_mm.length, place);
  const [last, added] = longer.points_mm.slice(-2);
  if (distance(last, added) * projection.scale >= SAME_POINT) setDraft(source, longer);
}

/** @type {(pane: SlicePane, source: Source, measure: Measure, at: number) => Drag} */
function movePoint(pane, source, measure, at) {
  return {
    move(point) {
      const altered = withPoint(measure, at, pane.projection.placeOf(point));
      const gaps = altered.points_mm.slice(1).map((place, before) => distance(place, altered.points_mm[before]));
      if (Math.min(...gaps) * pane.projection.scale >= SAME_POINT) setDraft(source, altered);
    },
    end: () => finishDraft(source),
    cancel: dropDraft,
  };
}

/** @type {(pane: SlicePane, start: Point) => Drag | null} */
function grabMeasure(pane, start) {
  const { source, projection } = pane;
  const grid = source?.grid;
  if (!source || !grid || !view.showsMarks || draftOn(source)) return null;
  const handles = measuresIn(projection, source, grid).flatMap((measure) =>
    measure.points_mm.map((place, at) => ({ measure, at, place, gap: distance(projection.pointOf(place), start) }))
  );
  const [nearest] = handles
    .filter(({ measure, place, gap }) => measure.id !== undefined && gap < REACH && isOnPlane(projection, grid, place))
    .sort((a, b) => a.gap - b.gap);
  return nearest ? movePoint(pane, source, nearest.measure, nearest.at) : null;
}

/** @type {(pane: SlicePane, point: Point) => boolean} */
export function isOnKnob({ plane, projection, cursorPoint }, point) {
  return view.showsMarks && knobsOf(plane, projection, cursorPoint).some((knob) => distance(knob, point) < REACH);
}

/** @type {(pane: SlicePane) => Drag} */
function turning({ plane, cursorPoint }) {
  const angleOf = (/** @type {Point} */ point) => Math.atan2(point[1] - cursorPoint[1], point[0] - cursorPoint[0]);
  return { move: (point, step) => turnCrosshair(plane, angleOf(point) - angleOf(minus(point, step))) };
}

/**
 * Sets the box along the two axes that the pane shows, and leaves it as it is along the third.
 * @param {SlicePane} pane @param {Grid} grid @param {Vec3[]} places Two opposite corners.
 */
function boxThrough({ projection }, grid, places) {
  const [old, through] = [activePlan()?.box ?? boxOf(grid), mainAxis(projection.normal)];
  return [Math.min, Math.max].map((extreme, end) =>
    old[end].map((kept, axis) => (axis === through ? kept : extreme(...places.map((place) => place[axis]))))
  );
}

/** @type {(pane: SlicePane, grid: Grid, start: Point) => Drag} */
function boxing(pane, grid, start) {
  let hasBegun = false;
  return {
    move(point) {
      alterRegion(
        { box: boxThrough(pane, grid, [start, point].map((each) => pane.projection.placeOf(each))) },
        hasBegun,
      );
      hasBegun = true;
    },
    cancel: undo,
  };
}

/** Of a box that is being made with two taps. @type {{plane: PlaneName, place: Vec3} | null} */
let firstCorner = null;

/** @param {SlicePane} pane @param {Grid} grid @param {Vec3} place */
function addCorner(pane, grid, place) {
  const other = firstCorner?.plane === pane.plane ? firstCorner.place : null;
  if (other) alterRegion({ box: boxThrough(pane, grid, [other, place]) });
  firstCorner = other ? null : { plane: pane.plane, place };
}

/** @param {SlicePane} pane @param {Point} point */
export function tapWithTool(pane, point) {
  const [tool, { source }, place] = [toolIn(pane), pane, pane.projection.placeOf(point)];
  if (tool !== "box") firstCorner = null;
  if (tool === "measure" && source) {
    addPoint(pane, source, point);
    finishDraft(source);
    return;
  }
  if (tool === "seed" || tool === "rival") placeSeed({ ...view.planes[pane.plane], center: place }, tool === "rival");
  if (tool === "box" && source?.grid) addCorner(pane, source.grid, place);
  pane.moveCursorTo(point);
}

/** @type {(pane: SlicePane, start: Point, withRightButton: boolean) => Drag} */
export function dragWithTool(pane, start, withRightButton) {
  const [tool, { source }] = [withRightButton ? "window" : toolIn(pane), pane];
  firstCorner = null;
  if (tool === "window") return { move: (_, step) => dragWindow(step) };
  if (tool === "align") {
    return { move: (_, step) => change({ shift: minus(view.shift, pane.projection.stepOf(step)) }) };
  }
  if (tool === "box" && source?.grid) return boxing(pane, source.grid, start);
  if (tool !== "measure" || !source) {
    return isOnKnob(pane, start) ? turning(pane) : { move: (point) => pane.moveCursorTo(point) };
  }
  const grabbed = grabMeasure(pane, start);
  if (grabbed) return grabbed;
  if (draftOn(source)?.kind !== view.tool) addPoint(pane, source, start);
  const draft = draftOn(source);
  return draft ? movePoint(pane, source, draft, draft.points_mm.length) : { move() {} };
}
