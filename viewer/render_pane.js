// The fourth pane: the volume in 3D, or the detector's latest frame.

import { getPicture } from "./api.js";
import { bindChoices } from "./dom.js";
import { watchGestures } from "./gestures.js";
import { automaticWindow, paintGrey, paintSurface } from "./paint.js";
import { Pane } from "./pane.js";
import { getRegionPicture } from "./region_panel.js";
import { change, clamp, isLive, mayShow, view } from "./view.js";

const LARGEST_SIDE = 1024;
const DRAFT_SIDE = 224;
const SLOW_MS = 60; // Where a sharp picture takes longer, turning shows drafts.
const REST_MS = 180;
const FRAME_INTERVAL_MS = 80;
const DEGREES_PER_PIXEL = 0.45;

const radians = (degrees) => (degrees * Math.PI) / 180;
const hasVolume = () => Boolean(view.source?.volume) && !isLive();

// The frame that the service holds belongs to its newest scan, and must not appear under an earlier one's name.
function hasFrame() {
  const { state, source } = view;
  return state?.projections > 0 && (isLive() || (!state.live && source?.key === state.latest?.finished_at));
}

export class RenderPane extends Pane {
  camera = { azimuth: 0, elevation: 0, zoom: 1.45 };
  shown = null;
  sharpMs = 0;
  turning = null;

  constructor() {
    super("render");
    bindChoices("render-modes", {
      current: () => view.renderMode,
      choose: (renderMode) => change({ renderMode }),
      allowed: (mode) => ({ mip: hasVolume(), surface: Boolean(view.region), detector: hasFrame() })[mode],
    });
    watchGestures(this.canvas, {
      drag: (point, [across, down]) =>
        this.moveCamera({
          azimuth: (this.camera.azimuth - across * DEGREES_PER_PIXEL) % 360,
          elevation: clamp(this.camera.elevation + down * DEGREES_PER_PIXEL, -90, 90),
        }),
      zoom: (point, factor) => this.moveCamera({ zoom: clamp(this.camera.zoom * factor, 0.8, 8) }),
    });
  }

  moveCamera(values) {
    this.camera = { ...this.camera, ...values };
    clearTimeout(this.turning);
    this.turning = setTimeout(() => {
      this.turning = null;
      this.refresh();
    }, REST_MS);
    this.refresh();
  }

  async load() {
    if (view.renderMode === "detector") await this.loadFrame();
    else if (hasVolume() && this.size[0] > 0) await this.loadRendering();
    this.failure = "";
  }

  async loadFrame() {
    const { source } = view;
    const key = `frame ${source?.key} ${view.state?.projections}`;
    if (!hasFrame() || key === this.shown?.key) return;
    const pause = new Promise((done) => setTimeout(done, FRAME_INTERVAL_MS));
    const picture = await getPicture("frame");
    this.shown = { key, source, layers: [paintGrey(picture, automaticWindow(picture))] };
    this.redraw();
    await pause;
  }

  async loadRendering() {
    const [{ source }, { camera }] = [view, this];
    const region = view.renderMode === "surface" && view.region;
    const draft = this.turning && this.sharpMs > SLOW_MS;
    const scale = Math.min(devicePixelRatio, (draft ? DRAFT_SIDE : LARGEST_SIDE) / Math.max(...this.size));
    const [columns, rows] = this.size.map((side) => Math.max(1, Math.round(side * scale)));
    const query = { ...camera, columns, rows };
    const backdropKey = JSON.stringify([source.key, query]);
    const key = `${backdropKey} ${region?.id}`;
    if (key === this.shown?.key) return;
    const began = performance.now();
    const [maximum, surface] = await Promise.all([
      backdropKey !== this.shown?.backdropKey && getPicture(`${source.path}/mip`, query),
      region && getRegionPicture(region, "surface", query),
    ]);
    if (maximum && !draft) this.sharpMs = performance.now() - began;
    const backdrop = maximum ? paintGrey(maximum, maximumWindow(maximum, source.volume)) : this.shown.layers[0];
    this.shown = { key, backdropKey, source, camera, layers: surface ? [backdrop, paintSurface(surface)] : [backdrop] };
  }

  paint(context) {
    const shown = this.shown && mayShow(this.shown.source) ? this.shown : null;
    this.showLabels(shown);
    const [width, height] = this.size;
    shown?.layers.forEach((layer, depth) => {
      const scale = Math.min(width / layer.width, height / layer.height);
      const sides = [layer.width * scale, layer.height * scale];
      context.globalAlpha = depth < shown.layers.length - 1 ? 0.35 : 1;
      context.drawImage(layer, (width - sides[0]) / 2, (height - sides[1]) / 2, ...sides);
    });
  }

  showLabels(shown) {
    const volume = shown?.camera && shown.source.volume;
    const [azimuth, elevation] = [shown?.camera?.azimuth, shown?.camera?.elevation].map(radians);
    const [sin, cos] = [Math.sin(azimuth), Math.cos(azimuth)];
    const up = [-sin * Math.sin(elevation), cos * Math.sin(elevation), Math.cos(elevation)];
    this.showLetters(volume, [cos, sin, 0], up);
    const diagonalMm = volume && Math.hypot(...volume.size.map((count, axis) => count * volume.voxel_mm[axis]));
    this.showScale(volume ? (shown.camera.zoom * Math.min(...this.size)) / diagonalMm : NaN);
    this.showMark(volume && shown.source.status);
    this.label(".hint", this.failure ?? "");
  }
}

/** Soft tissue is a dim body around bright bone. */
function maximumWindow(picture, volume) {
  if (volume.unit !== "HU") return automaticWindow(picture);
  const { level, width } = automaticWindow(picture);
  const [black, white] = [-250, clamp(level + width / 2, 400, 2000)];
  return { level: (black + white) / 2, width: white - black };
}
