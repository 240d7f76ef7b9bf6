// Lines, rings and labels that can be read on white bone and on black air.

import { moved } from "../base/vectors.js";

export const IMPLANT_COLOUR = "#5cb8ff";
/** For lines that lie on metal, which is white in every window. */
export const ON_METAL_COLOUR = "#1479e0";
const SHADE = "#000a";

/** @typedef {{colour: string, width?: number, dash?: number[], shaded?: boolean}} Pen */

/** @param {CanvasRenderingContext2D} context @param {Pen} pen */
function stroke(context, { colour, width = 1.5, dash = [], shaded = true }) {
  context.setLineDash(dash);
  if (shaded) Object.assign(context, { strokeStyle: SHADE, lineWidth: width + 1.5 }).stroke();
  Object.assign(context, { strokeStyle: colour, lineWidth: width }).stroke();
}

/** @param {CanvasRenderingContext2D} context @param {Point[]} points @param {Pen} pen */
export function drawLine(context, points, pen) {
  context.beginPath();
  for (const [x, y] of points) context.lineTo(x, y);
  stroke(context, pen);
}

/** @param {CanvasRenderingContext2D} context @param {Point} center @param {number} radius @param {Pen} pen */
export function drawRing(context, [x, y], radius, pen) {
  context.beginPath();
  context.arc(x, y, radius, 0, 2 * Math.PI);
  stroke(context, pen);
}

/** @param {CanvasRenderingContext2D} context @param {Point} center @param {number} radius @param {string} colour */
export function drawDot(context, center, radius, colour) {
  drawRing(context, center, radius, { colour: SHADE, width: 2, shaded: false });
  Object.assign(context, { fillStyle: colour }).fill();
}

/** @param {CanvasRenderingContext2D} context @param {Point} center @param {number} reach @param {Pen} pen */
export function drawCross(context, center, reach, pen) {
  for (const arm of [[1, 1], [1, -1]]) drawLine(context, [moved(center, -reach, arm), moved(center, reach, arm)], pen);
}

/**
 * @param {CanvasRenderingContext2D} context @param {Point} center @param {string} text
 * @param {string} colour @param {string} background
 */
export function drawTag(context, [x, y], text, colour, background = "#000c") {
  const height = 24;
  context.font = "600 15px Inter, system-ui, sans-serif";
  const width = Math.max(context.measureText(text).width + 14, height);
  const left = Math.max(2, Math.min(x - width / 2, context.canvas.width / devicePixelRatio - width - 2));
  context.beginPath();
  context.roundRect(left, y - height / 2, width, height, height / 2);
  Object.assign(context, { fillStyle: background }).fill();
  Object.assign(context, { fillStyle: colour, textAlign: "center", textBaseline: "middle" });
  context.fillText(text, left + width / 2, y + 1);
}
