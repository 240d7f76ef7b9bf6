// Pictures of values, as canvases of colours.

const REGION_COLOUR = [56, 217, 196];

const SAMPLES = 20000;

function canvasOf({ columns, rows }, fill) {
  const image = new ImageData(columns, rows);
  fill(image.data);
  const canvas = new OffscreenCanvas(columns, rows);
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

/** A window that spans all but the extremes of a picture. */
export function automaticWindow({ pixels }) {
  const stride = Math.ceil(pixels.length / SAMPLES) | 1;
  const sorted = pixels.filter((value, at) => at % stride === 0 && Number.isFinite(value)).sort();
  const [low, high] = [0.005, 0.998].map((share) => sorted[Math.floor(share * (sorted.length - 1))] ?? 0);
  return { level: (low + high) / 2, width: Math.max(high - low, 1e-6) };
}

export function paintGrey(picture, { level, width }) {
  const [black, gain] = [level - width / 2, 255 / width];
  return canvasOf(picture, (rgba) => {
    for (let at = 0; at < picture.pixels.length; ++at) {
      rgba[4 * at] = rgba[4 * at + 1] = rgba[4 * at + 2] = (picture.pixels[at] - black) * gain;
      rgba[4 * at + 3] = 255;
    }
  });
}

/** A tint that leaves the tissue readable, within a firm outline. */
export function paintMask(mask) {
  const { pixels, columns } = mask;
  return canvasOf(mask, (rgba) => {
    for (let at = 0; at < pixels.length; ++at) {
      if (!pixels[at]) continue;
      const inside = pixels[at - 1] && pixels[at + 1] && pixels[at - columns] && pixels[at + columns];
      rgba.set(REGION_COLOUR, 4 * at);
      rgba[4 * at + 3] = inside ? 70 : 235;
    }
  });
}

export function paintSurface(surface) {
  return canvasOf(surface, (rgba) => {
    for (let at = 0; at < surface.pixels.length; ++at) {
      const light = surface.pixels[at] / 255;
      if (light === 0) continue;
      const shine = light ** 10 * 0.45;
      for (let part = 0; part < 3; ++part) {
        rgba[4 * at + part] = REGION_COLOUR[part] * light * (1 - shine) + 255 * shine;
      }
      rgba[4 * at + 3] = 255;
    }
  });
}
