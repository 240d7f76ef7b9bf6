// Pictures from the service, as canvases.

import { contextOf } from "../base/dom.js";

const OPAQUE = 0xff000000;

/** @param {Picture} picture @param {(rgba: Uint32Array) => void} fill Red is the lowest byte of each pixel. */
function canvasOf({ columns, rows }, fill) {
  const image = new ImageData(columns, rows);
  fill(new Uint32Array(image.data.buffer));
  const canvas = new OffscreenCanvas(columns, rows);
  contextOf(canvas).putImageData(image, 0, 0);
  return canvas;
}

/** @param {Picture} picture @param {GreyWindow} greys */
export function paintGrey(picture, { level, width }) {
  const [black, gain, { pixels }] = [level - width / 2, 255 / width, picture];
  return canvasOf(picture, (rgba) => {
    for (let at = 0; at < pixels.length; ++at) {
      const grey = (pixels[at] - black) * gain + 0.5;
      rgba[at] = OPAQUE | (0x010101 * (grey > 0 ? (grey < 255 ? grey | 0 : 255) : 0));
    }
  });
}

/** @param {Picture} picture */
export function paintColours(picture) {
  const { pixels } = picture;
  return canvasOf(picture, (rgba) => {
    for (let at = 0; at < rgba.length; ++at) {
      rgba[at] = OPAQUE | pixels[3 * at] | (pixels[3 * at + 1] << 8) | (pixels[3 * at + 2] << 16);
    }
  });
}

/** A tint that leaves the tissue readable, within a firm outline. @param {Picture} mask @param {string} colour */
export function paintMask(mask, colour) {
  const { pixels, columns } = mask;
  const [red, green, blue] = [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));
  const isIn = (/** @type {number} */ at) => !(pixels[at] < 128); // Beyond the picture the mask goes on.
  return canvasOf(mask, (rgba) => {
    for (let at = 0; at < pixels.length; ++at) {
      if (pixels[at] < 128) continue;
      const isEdge = !(isIn(at - 1) && isIn(at + 1) && isIn(at - columns) && isIn(at + columns));
      rgba[at] = red | (green << 8) | (blue << 16) | ((isEdge ? 235 : 64) << 24);
    }
  });
}
