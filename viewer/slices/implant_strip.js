// Under the panes: cross-sections of the chosen implant from end to end, and the slider that runs down it.

import { getPicture } from "../base/api.js";
import { byId, contextOf, find, inputById, setText } from "../base/dom.js";
import { oneAtATime } from "../base/tasks.js";
import { cross, dot, moved, unit } from "../base/vectors.js";
import { capitalised } from "../base/words.js";
import { along, BEYOND_TIP_MM, depthAlong, showNextImplant, slideTo } from "../model/implants.js";
import { normalOf, PLANE_NAMES } from "../model/planes.js";
import { finishedSource, resultQuery } from "../model/sources.js";
import { change, onChange, view } from "../model/view.js";
import { drawRing, ON_METAL_COLOUR } from "../panes/ink.js";
import { paintGrey } from "../panes/paint.js";

const GAP = 3;
const PIXELS = 96;
const DIAMETERS_ACROSS = 4.5;
const LEAST_FIELD_MM = 24;

const canvas = find("#sections", HTMLCanvasElement);
const slider = inputById("along");
let size = [0, 0];
/** @type {{key: string, implant: NamedImplant, pictures: Picture[]} | null} */
let shown = null;
/** @type {{greys: GreyWindow, tiles: OffscreenCanvas[]} | null} */
let painted = null;

/** @type {(implant: Implant) => number} */
const fieldOf = (implant) => Math.max(DIAMETERS_ACROSS * implant.diameter_mm, LEAST_FIELD_MM);

/** They are the same way up as the pane that looks down the implant. @param {Vec3} direction */
function directionsAcross(direction) {
  const facing = (/** @type {PlaneView} */ plane) => Math.abs(dot(normalOf(plane), direction));
  const [plane] = PLANE_NAMES.map((name) => view.planes[name]).sort((a, b) => facing(b) - facing(a));
  const right = unit(moved(plane.right, -dot(plane.right, direction), direction));
  const down = cross(direction, right);
  return { right, down: down.map((part) => part * Math.sign(dot(down, plane.down))) };
}

const load = oneAtATime(async () => {
  const [source, { implant }] = [finishedSource(), view];
  const count = Math.round(size[0] / size[1]);
  const key = JSON.stringify([source?.key, implant, count]);
  if (!source || !implant || !(count > 1) || key === shown?.key || view.lost) return;
  const frame = { pixel_mm: fieldOf(implant) / PIXELS, columns: PIXELS, rows: PIXELS, ...resultQuery(source) };
  const requests = Array.from({ length: count }, (_, at) => {
    const { place, direction } = along(implant, ((at + 0.5) / count) * (implant.length_mm + BEYOND_TIP_MM));
    return getPicture(`${source.scan.path}/slice`, { center: place, ...directionsAcross(direction), ...frame });
  });
  // The panes ask for the same volume, and say why if it cannot be had.
  const pictures = await Promise.all(requests).catch(() => []);
  shown = { key, implant, pictures };
  painted = null;
  draw();
});

function draw() {
  const { greys, implant } = view;
  [canvas.width, canvas.height] = size.map((side) => Math.round(side * devicePixelRatio));
  if (!shown || !greys || !implant || shown.implant !== implant) return;
  if (painted?.greys !== greys) painted = { greys, tiles: shown.pictures.map((picture) => paintGrey(picture, greys)) };
  const context = contextOf(canvas);
  context.scale(devicePixelRatio, devicePixelRatio);
  const pitch = size[0] / painted.tiles.length;
  const side = Math.min(pitch - GAP, size[1]);
  painted.tiles.forEach((tile, at) => {
    const middle = [(at + 0.5) * pitch, size[1] / 2];
    context.drawImage(tile, middle[0] - side / 2, middle[1] - side / 2, side, side);
    const radius = Math.max((side * implant.diameter_mm) / 2 / fieldOf(implant), 1.5);
    if (view.showsMarks) drawRing(context, middle, radius, { colour: ON_METAL_COLOUR, width: 1.25, shaded: false });
  });
}

function show() {
  const { implant } = view;
  byId("strip").hidden = !implant;
  byId("next-implant").hidden = view.implants.length === 0;
  if (!implant) return;
  const depth = depthAlong(implant, view.cursor);
  Object.assign(slider, { max: implant.length_mm + BEYOND_TIP_MM, value: depth });
  const beyond = depth - implant.length_mm;
  setText(byId("strip-name"), implant.name);
  setText(byId("strip-side"), capitalised(implant.side));
  const origin = implant.has_head ? "from the head" : "along";
  setText(byId("strip-depth"), beyond > 0.5 ? `${beyond.toFixed(0)} mm beyond` : `${depth.toFixed(0)} mm ${origin}`);
  load();
  draw();
}

export function bindImplantStrip() {
  slider.addEventListener("input", () => slideTo(slider.valueAsNumber));
  byId("next-implant").addEventListener("click", () => showNextImplant(1));
  byId("leave-implant").addEventListener("click", () => change({ implant: null }));
  new ResizeObserver(() => {
    size = [canvas.clientWidth, canvas.clientHeight];
    show();
  }).observe(canvas);
  onChange(show);
}
