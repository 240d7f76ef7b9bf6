// The fourth pane: the volume in 3D, or the detector's latest frame.

import { getPicture } from "../base/api.js";
import { pause } from "../base/tasks.js";
import { clamp, distance, dot, minus, times } from "../base/vectors.js";
import { automaticWindow } from "../model/greys.js";
import { along, showImplant } from "../model/implants.js";
import { normalOf } from "../model/planes.js";
import { getPictureOfRegions, regionsOn } from "../model/regions.js";
import { cameraFor, diagonalOf, hasFrame, planeOf, renderMode } from "../model/scene.js";
import { finishedSource, mainSource, mayStay, resultQuery } from "../model/sources.js";
import { change, view } from "../model/view.js";
import { watchGestures } from "./gestures.js";
import { drawRing, drawTag, IMPLANT_COLOUR } from "./ink.js";
import { Pace } from "./pace.js";
import { paintColours, paintGrey } from "./paint.js";
import { Pane } from "./pane.js";
import { Projection } from "./projection.js";

/** @type {Record<string, string>} */
const TITLES = { bone: "Bone", metal: "Metal in bone", maximum: "Maximum intensity", detector: "Detector" };
const LARGEST_SIDE = 1280;
const MOST_COARSENING = 4;
const DRAFT_MS = 45;
const FRAME_INTERVAL_MS = 80;
const DEGREES_PER_PIXEL = 0.45;
const KEY_STEP = 20;
const TAG_GAP_MM = 7;
const REACH = 30;

/** Soft tissue is a dim body around bright bone. @type {(picture: Picture, grid: Grid) => GreyWindow} */
function maximumWindow(picture, grid) {
  const { level, width } = automaticWindow(picture);
  if (grid.unit !== "HU") return { level, width };
  const [black, white] = [-250, clamp(level + width / 2, 400, 2000)];
  return { level: (black + white) / 2, width: white - black };
}

/** Takes away the half that faces the camera. @type {(camera: Camera) => Query} */
function clipQuery(camera) {
  if (!view.cut) return {};
  const normal = normalOf(view.planes[view.cut]);
  const facesAway = dot(normal, normalOf(planeOf(camera))) > 0;
  return { clip_point: view.cursor, clip_normal: times(facesAway ? -1 : 1, normal) };
}

export class RenderPane extends Pane {
  /** @type {{source: Source, mode: string, canvas: OffscreenCanvas, camera?: Camera} | null} */
  shown = null;
  pace = new Pace(DRAFT_MS, () => this.reload());

  constructor() {
    super("render", "render");
    watchGestures(this.canvas, {
      tap: (point) => this.tap(point),
      drag: () => ({ move: (_, step) => this.turn(step) }),
      zoom: (_, factor) => this.zoomBy(factor),
      pan: (step) => this.pan(step),
    });
  }

  /** @param {(camera: Camera, grid: Grid) => Partial<Camera>} alter */
  moveCamera(alter) {
    const grid = finishedSource()?.grid;
    if (grid) change({ camera: { ...cameraFor(grid), ...alter(cameraFor(grid), grid) } });
  }

  /** @param {Point} step */
  turn([across, down]) {
    this.moveCamera(({ azimuth, elevation }) => ({
      azimuth: (azimuth - across * DEGREES_PER_PIXEL) % 360,
      elevation: clamp(elevation + down * DEGREES_PER_PIXEL, -90, 90),
    }));
  }

  /** @param {Point} step */
  pan(step) {
    this.moveCamera((camera, grid) => ({
      center: minus(camera.center, this.projectionFor(camera, grid).stepOf(step)),
    }));
  }

  /** @param {number} factor */
  zoomBy(factor) {
    this.moveCamera(({ zoom }) => ({ zoom: clamp(zoom * factor, 0.8, 12) }));
  }

  /** @param {Point} direction @param {boolean} pans */
  nudge(direction, pans) {
    if (pans) this.pan(times(-KEY_STEP, direction));
    else this.turn(times(KEY_STEP, direction));
  }

  /** @param {Camera} camera @param {Grid} grid */
  projectionFor(camera, grid) {
    return new Projection(planeOf(camera), (camera.zoom * Math.min(...this.size)) / diagonalOf(grid), this.size);
  }

  /** Null for the detector's frame. */
  get projection() {
    const { camera, source } = this.shown ?? {};
    return camera && source?.grid ? this.projectionFor(camera, source.grid) : null;
  }

  /** Each implant's number stands just off its head. */
  get tags() {
    const { projection } = this;
    if (!projection || !view.showsMarks) return [];
    return view.implants.map((implant) => ({ implant, point: projection.pointOf(along(implant, -TAG_GAP_MM).place) }));
  }

  /** @param {Point} point */
  tap(point) {
    const [nearest] = this.tags.sort((a, b) => distance(a.point, point) - distance(b.point, point));
    if (nearest && distance(nearest.point, point) < REACH) showImplant(nearest.implant);
  }

  async load() {
    const [source, mode] = [mainSource(), renderMode()];
    if (!source) return;
    if (mode === "detector") await this.loadFrame(source);
    else if (source.grid) await this.loadRendering(source, source.grid, mode);
  }

  /** @param {Source} source */
  async loadFrame(source) {
    if (!hasFrame()) return;
    const rest = pause(FRAME_INTERVAL_MS);
    await this.pace.run(`frame ${source.key} ${view.state?.projections}`, async () => {
      const picture = await getPicture("frame");
      this.shown = { source, mode: "detector", canvas: paintGrey(picture, automaticWindow(picture)) };
    });
    this.redraw();
    await rest;
  }

  /** @param {Source} source @param {Grid} grid @param {string} mode */
  async loadRendering(source, grid, mode) {
    const [camera, regions, { size }] = [cameraFor(grid), regionsOn(source), this];
    const tints = regions.map(({ id, colour }) => `${id}:${colour.slice(1)}`).join();
    const scene = mode === "maximum" ? {} : { preset: mode, threshold: view.boneHu, regions: tints };
    const query = { ...camera, ...clipQuery(camera), ...scene, ...resultQuery(source) };
    await this.pace.run(JSON.stringify([source.key, query, size]), async (coarsening) => {
      const scale = Math.min(devicePixelRatio, LARGEST_SIDE / Math.max(...size)) /
        Math.min(coarsening, MOST_COARSENING);
      const [columns, rows] = size.map((side) => Math.max(1, Math.round(side * scale)));
      const path = `${source.scan.path}/${mode === "maximum" ? "mip" : "rendering"}`;
      const picture = await getPictureOfRegions(path, { ...query, columns, rows }, regions.map(({ id }) => id));
      const canvas = mode === "maximum" ? paintGrey(picture, maximumWindow(picture, grid)) : paintColours(picture);
      this.shown = { source, mode, canvas, camera };
    });
  }

  /** @param {CanvasRenderingContext2D} context */
  paint(context) {
    if (this.shown && !mayStay(this.shown.source, mainSource())) {
      this.shown = null;
      this.pace.forget();
    }
    const { shown, projection, size: [width, height] } = this;
    this.label(".title", TITLES[shown?.mode ?? renderMode()]);
    this.label(".place", projection && view.cut ? "cut at the crosshair" : "");
    this.label(".hint", this.failure);
    this.showSource(projection ? shown?.source : undefined);
    this.showScale(projection?.scale ?? NaN);
    this.showLetters(projection && shown ? shown.source.grid : null, projection?.right ?? [], projection?.down ?? []);
    if (!shown) return;

    const scale = Math.min(width / shown.canvas.width, height / shown.canvas.height);
    const sides = [shown.canvas.width * scale, shown.canvas.height * scale];
    context.drawImage(shown.canvas, (width - sides[0]) / 2, (height - sides[1]) / 2, sides[0], sides[1]);
    if (projection && view.showsMarks) drawRing(context, projection.pointOf(view.cursor), 4, { colour: "#fff" });
    for (const { implant, point } of this.tags) {
      const [colour, background] = implant === view.implant ? ["#000", IMPLANT_COLOUR] : [IMPLANT_COLOUR, undefined];
      drawTag(context, point, String(implant.number), colour, background);
    }
  }
}
