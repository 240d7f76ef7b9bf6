// The lines along which the other two planes cut a pane, and the knobs that turn them.

import { reachWithin } from "../base/boxes.js";
import { cross, dot, moved, times } from "../base/vectors.js";
import { normalOf, PLANE_NAMES } from "../model/planes.js";
import { view } from "../model/view.js";
import { drawDot, drawLine } from "../panes/ink.js";

/** @import { Projection } from "../panes/projection.js" */

const GAP = 16;
const MARGIN = 50; // Keeps the lines clear of the letters and the slider.
const KNOB_RADIUS = 6;
const SHORTEST_LEVER = 60;
const STUB = 22;

/** @type {Record<string, string>} */
const colours = {};

/** @param {PlaneName} name */
function colourOf(name) {
  return colours[name] ??= getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

/** Each of the four arms. @param {PlaneName} name @param {Projection} projection @param {Point} middle */
function armsOf(name, { right, down, normal, size }, middle) {
  const room = [[MARGIN, MARGIN, 0], [size[0] - 1.7 * MARGIN, size[1] - MARGIN, 0]];
  return PLANE_NAMES.filter((other) => other !== name).flatMap((other) => {
    const line = cross(normal, normalOf(view.planes[other]));
    return [1, -1].map((sign) => {
      const direction = times(sign, [dot(line, right), dot(line, down)]);
      const length = reachWithin(room, [...middle, 0], [...direction, 0])[1];
      return { colour: colourOf(other), direction, length, end: moved(middle, length, direction) };
    });
  });
}

/** @type {(name: PlaneName, projection: Projection, middle: Point) => Point[]} */
export function knobsOf(name, projection, middle) {
  return armsOf(name, projection, middle).filter(({ length }) => length >= SHORTEST_LEVER).map(({ end }) => end);
}

/**
 * Beside a screw only the arms' ends are drawn, for the lines would lie over all that is to be judged.
 * @param {CanvasRenderingContext2D} context @param {PlaneName} name @param {Projection} projection @param {Point} middle
 */
export function drawCrosshair(context, name, projection, middle) {
  const halfSlab = (view.slabMm / 2) * projection.scale;
  for (const { colour, direction, length, end } of armsOf(name, projection, middle)) {
    if (length <= GAP) continue;
    const start = moved(middle, view.implant ? Math.max(GAP, length - STUB) : GAP, direction);
    drawLine(context, [start, end], { colour: `${colour}b0`, width: 1.25, shaded: false });
    for (const side of halfSlab > 0 ? [-halfSlab, halfSlab] : []) {
      const face = [start, end].map((point) => moved(point, side, [-direction[1], direction[0]]));
      drawLine(context, face, { colour: `${colour}90`, width: 1, dash: [3, 5], shaded: false });
    }
    if (length >= SHORTEST_LEVER) drawDot(context, end, KNOB_RADIUS, colour);
  }
}
