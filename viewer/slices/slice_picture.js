// Fetches what a pane sees of a plane, with the regions on it, and draws it.

import { getPicture, statusOf } from "../base/api.js";
import { boxOf, cornersOf } from "../base/boxes.js";
import { Overtaken } from "../base/tasks.js";
import { between, clamp, dot, minus, moved, times } from "../base/vectors.js";
import { getPictureOfRegions, regionsOn } from "../model/regions.js";
import { isLive, resultQuery } from "../model/sources.js";
import { view } from "../model/view.js";
import { paintGrey, paintMask } from "../panes/paint.js";

/** @import { Projection } from "../panes/projection.js" */
/** @typedef {{center: Vec3, right: Vec3, down: Vec3, pixel_mm: number, columns: number, rows: number}} Frame */

const LARGEST_SIDE = 1536;
const SHARP_PIXELS_A_VOXEL = 3; // The canvas fills in the rest just as well.

/** Far finer than a voxel, but coarser than the errors of rounding. @type {(parts: number[]) => number[]} */
const rounded = (parts) => parts.map((part) => Math.round(part * 1e6) / 1e6);

/**
 * The part of the pane that the volume can reach into, or null if there is none.
 * @type {(projection: Projection, grid: Grid, pixelMm: number) => Frame | null}
 */
function frameOf(projection, grid, pixelMm) {
  const corners = cornersOf(boxOf(grid)).map((corner) => projection.pointOf(corner));
  const [first, last] = [Math.min, Math.max].map((extreme) =>
    projection.size.map((side, axis) => clamp(extreme(...corners.map((corner) => corner[axis])), 0, side))
  );
  const sides = times(1 / projection.scale, minus(last, first));
  const pixel_mm = Math.max(pixelMm, Math.max(...sides) / LARGEST_SIDE);
  const [columns, rows] = sides.map((mm) => Math.ceil(mm / pixel_mm - 1e-6));
  if (columns < 1 || rows < 1) return null;
  const [center, right, down] = [projection.placeOf(between(first, last, 0.5)), projection.right, projection.down];
  return { center: rounded(center), right: rounded(right), down: rounded(down), pixel_mm, columns, rows };
}

/** @type {(source: Source) => Query} */
export function slabQuery(source) {
  return view.slabMm > 0 && !isLive(source.scan) ? { thickness_mm: view.slabMm, slab: view.slabMode } : {};
}

/** Changes whenever the picture would. @type {(source: Source, projection: Projection) => string} */
export function pictureKey(source, { center, right, down, scale, size }) {
  const place = [center, right, down, [scale, devicePixelRatio], size].map(rounded);
  return JSON.stringify([source.key, source.scan.report.views_done, place, slabQuery(source), regionsOn(source)]);
}

/** @param {Source} source @param {Frame} frame */
function fetchMasks(source, frame) {
  return Promise.all(
    regionsOn(source).map(async ({ id, colour }) => {
      return paintMask(await getPictureOfRegions(`regions/${id}/slice`, frame, [id]), colour);
    }),
  );
}

export class SlicePicture {
  /** @type {{greys: GreyWindow, canvas: OffscreenCanvas} | null} */
  #painted = null;

  /**
   * @param {Source} source @param {Grid} grid @param {Frame} frame @param {Picture} values
   * @param {OffscreenCanvas[]} masks
   */
  constructor(source, grid, frame, values, masks) {
    this.source = source;
    this.grid = grid;
    this.frame = frame;
    this.values = values;
    this.masks = masks;
  }

  /** @param {Source} source @param {Grid} grid @param {Projection} projection @param {number} coarsening */
  static async fetch(source, grid, projection, coarsening) {
    const [voxelMm, slab] = [Math.min(...grid.voxel_mm), slabQuery(source)];
    const sharpMm = Math.max(1 / (projection.scale * devicePixelRatio), voxelMm / SHARP_PIXELS_A_VOXEL);
    const coarsestMm = Math.max(voxelMm, sharpMm) * (slab.slab ? 2 : 1);
    // A live scan waits for each picture, so it gets no sharp ones.
    const frame = frameOf(
      projection,
      grid,
      isLive(source.scan) ? coarsestMm : Math.min(sharpMm * coarsening, coarsestMm),
    );
    if (!frame) return null;
    const [values, masks] = await Promise.all([
      getPicture(`${source.scan.path}/slice`, { ...frame, ...slab, ...resultQuery(source) }),
      fetchMasks(source, frame),
    ]).catch((error) => {
      throw isLive(source.scan) && statusOf(error) === 404 ? new Overtaken() : error;
    });
    return new SlicePicture(source, grid, frame, values, masks);
  }

  /** NaN beside the volume. @param {Vec3} place */
  valueAt(place) {
    const { center, right, down, pixel_mm, columns, rows } = this.frame;
    const column = Math.floor(dot(minus(place, center), right) / pixel_mm + columns / 2);
    const row = Math.floor(dot(minus(place, center), down) / pixel_mm + rows / 2);
    return column < 0 || column >= columns ? NaN : this.values.pixels[row * columns + column] ?? NaN;
  }

  /**
   * It follows a pan or a zoom at once, before the next picture is here.
   * @param {CanvasRenderingContext2D} context @param {Projection} projection @param {GreyWindow} greys
   */
  draw(context, projection, greys) {
    if (this.#painted?.greys !== greys) this.#painted = { greys, canvas: paintGrey(this.values, greys) };
    const { center, pixel_mm, columns, rows } = this.frame;
    const sides = times(pixel_mm * projection.scale, [columns, rows]);
    const corner = moved(projection.pointOf(center), -0.5, sides);
    for (const layer of [this.#painted.canvas, ...(view.showsMarks ? this.masks : [])]) {
      context.drawImage(layer, corner[0], corner[1], sides[0], sides[1]);
    }
  }
}
