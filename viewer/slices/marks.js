// What is drawn over a slice: the chosen implant, the measures, and the seeds and box of the regions.

import { sectionOf } from "../base/boxes.js";
import { between, cross, distance, dot, minus, moved, plus, times, unit } from "../base/vectors.js";
import { along, depthAlong } from "../model/implants.js";
import { describe, measuresOn } from "../model/measures.js";
import { activePlan, regionPlans } from "../model/region_plans.js";
import { view } from "../model/view.js";
import { drawCross, drawDot, drawLine, drawRing, drawTag, IMPLANT_COLOUR, ON_METAL_COLOUR } from "../panes/ink.js";

/** @import { Projection } from "../panes/projection.js" */

const MEASURE_COLOUR = "#ffe86b";
const RIVAL_COLOUR = "#ff6b61";
/** Breaches of a pedicle are graded in steps of this much. */
const MARGIN_MM = 2;
const TAG_GAP = 22;
const CAPTION_HEIGHT = 60;
const NEARLY_ALONG = 0.996; // The cosine of 5 degrees.

/** @type {(projection: Projection, grid: Grid, place: Vec3) => boolean} */
export function isOnPlane(projection, grid, place) {
  return Math.abs(projection.depthOf(place)) <= (view.slabMm + 1.01 * Math.max(...grid.voxel_mm)) / 2;
}

/** How a plane through the cursor lies to the chosen implant. @param {Projection} projection */
export function relationToImplant({ normal }) {
  if (!view.implant) return null;
  const { place, direction } = along(view.implant, depthAlong(view.implant, view.cursor));
  const [facing, offset] = [Math.abs(dot(normal, direction)), minus(place, view.cursor)];
  if (facing > NEARLY_ALONG && Math.abs(dot(offset, direction)) < 1) return "across";
  return facing ** 2 < 1 - NEARLY_ALONG ** 2 && Math.abs(dot(offset, normal)) < 1 ? "along" : null;
}

/**
 * Metal looks thicker than it is, so its true outline is drawn, with a dashed one 2 mm further out.
 * @param {CanvasRenderingContext2D} context @param {Projection} projection
 */
export function drawImplant(context, projection) {
  const [relation, { implant }] = [relationToImplant(projection), view];
  if (!implant || !relation) return;
  const { place, direction } = along(implant, depthAlong(implant, view.cursor));
  const [radius, middle] = [(implant.diameter_mm / 2) * projection.scale, projection.pointOf(place)];
  const pen = { colour: ON_METAL_COLOUR, width: 1.5, shaded: false };
  if (implant.kind === "line") {
    drawCross(context, middle, 5, { colour: MEASURE_COLOUR });
    return;
  }
  if (relation === "across") {
    drawRing(context, middle, radius, pen);
    drawRing(context, middle, radius + MARGIN_MM * projection.scale, { ...pen, colour: IMPLANT_COLOUR, dash: [2, 5] });
    return;
  }
  const sideways = minus(projection.pointOf(plus(place, unit(cross(direction, projection.normal)))), middle);
  drawLine(context, [-0.5, 0.5].map((side) => moved(middle, side * implant.diameter_mm, sideways)), {
    ...pen,
    width: 2,
  });
  if (implant.path_mm.length > 2) return;
  drawLine(context, implant.path_mm.map((end) => projection.pointOf(end)), { ...pen, dash: [2, 5] });
}

/** A circle shows only in its own plane. @type {(projection: Projection, source: Source, grid: Grid) => Measure[]} */
export function measuresIn(projection, source, grid) {
  return measuresOn(source).filter(({ kind, points_mm, normal }) =>
    (kind !== "circle" || Math.abs(dot(normal ?? [0, 0, 0], projection.normal)) > NEARLY_ALONG) &&
    points_mm.some((place) => isOnPlane(projection, grid, place))
  );
}

/** Above the measure or below it, and off what it measures. @param {Measure} measure @param {Point[]} points */
function tagPoint({ kind }, [first, second, third]) {
  if (kind === "angle") return plus(second, [0, between(first, third, 0.5)[1] > second[1] ? -TAG_GAP : TAG_GAP]);
  const radius = [0, distance(first, second)];
  const ends = kind === "circle" ? [minus(first, radius), plus(first, radius)] : [first, second];
  const [top, bottom] = ends.sort((a, b) => a[1] - b[1]);
  return top[1] - TAG_GAP > CAPTION_HEIGHT ? plus(top, [0, -TAG_GAP]) : plus(bottom, [0, TAG_GAP]);
}

/**
 * One that leaves the plane is dashed, and has no figure there.
 * @param {CanvasRenderingContext2D} context @param {Projection} projection @param {Source} source @param {Grid} grid
 */
export function drawMeasures(context, projection, source, grid) {
  for (const measure of measuresIn(projection, source, grid)) {
    const points = measure.points_mm.map((place) => projection.pointOf(place));
    const onPlane = points.filter((_, at) => isOnPlane(projection, grid, measure.points_mm[at]));
    const isWhole = onPlane.length === points.length;
    const pen = { colour: MEASURE_COLOUR, dash: isWhole ? [] : [3, 5] };
    if (measure.kind === "circle" && points[1]) drawRing(context, points[0], distance(points[0], points[1]), pen);
    else drawLine(context, points, pen);
    for (const point of onPlane) drawDot(context, point, 3, MEASURE_COLOUR);
    const text = isWhole && describe(measure, grid);
    if (text) drawTag(context, tagPoint(measure, points), text, MEASURE_COLOUR);
  }
}

/** @param {CanvasRenderingContext2D} context @param {Projection} projection @param {Vec3[]} box @param {string} colour */
export function drawBox(context, projection, box, colour) {
  const points = sectionOf(box, projection.center, projection.normal).map((place) => projection.pointOf(place));
  if (points.length === 0) return;
  const [x, y] = times(1 / points.length, points.reduce(plus));
  points.sort((a, b) => Math.atan2(a[1] - y, a[0] - x) - Math.atan2(b[1] - y, b[0] - x));
  drawLine(context, [...points, points[0]], { colour, dash: [6, 4] });
}

/** @param {CanvasRenderingContext2D} context @param {Projection} projection @param {Grid} grid */
export function drawRegionPlans(context, projection, grid) {
  const pointsOf = (/** @type {Seed[]} */ seeds) =>
    seeds.filter(({ place }) => isOnPlane(projection, grid, place)).map(({ place }) => projection.pointOf(place));
  for (const { seeds, colour } of regionPlans()) {
    for (const point of pointsOf(seeds)) drawDot(context, point, 5, colour);
  }
  const plan = activePlan();
  for (const point of pointsOf(plan?.rivals ?? [])) drawCross(context, point, 5, { colour: RIVAL_COLOUR, width: 2.5 });
  if (plan?.box) drawBox(context, projection, plan.box, plan.colour);
}
