// Saves the screen as a PNG: the pictures with their marks, and all the text that says whose and what they are.

import { byId, contextOf, find, saveAs } from "../base/dom.js";
import { scanName } from "../base/words.js";
import { attempt, view } from "../model/view.js";

const LEFT_OUT = "input, progress, .enlarge, #open-scans, #abort, #strip button";

/**
 * The browser has laid the words out, so each is drawn where it stands.
 * @param {CanvasRenderingContext2D} context @param {Node} text @param {CSSStyleDeclaration} style
 */
function drawWords(context, text, style) {
  const range = document.createRange();
  const font = `${style.fontWeight} ${style.fontSize} ${style.fontFamily}`;
  Object.assign(context, { font, fillStyle: style.color, shadowBlur: style.textShadow === "none" ? 0 : 4 });
  for (const { 0: word, index } of (text.textContent ?? "").matchAll(/\S+/g)) {
    range.setStart(text, index);
    range.setEnd(text, index + word.length);
    const { left, top, width } = range.getBoundingClientRect();
    const shown = style.textTransform === "uppercase" ? word.toUpperCase() : word;
    context.fillText(shown, left, top + context.measureText(shown).fontBoundingBoxAscent, width);
  }
  context.shadowBlur = 0;
}

/** @param {CanvasRenderingContext2D} context @param {Element} element */
function drawElement(context, element) {
  const { left, top, width, height } = element.getBoundingClientRect();
  if (width === 0 || height === 0 || element.matches(LEFT_OUT)) return;
  const style = getComputedStyle(element);
  context.save();
  context.globalAlpha *= Number(style.opacity);
  context.beginPath();
  context.roundRect(left, top, width, height, parseFloat(style.borderTopLeftRadius) || 0);
  Object.assign(context, { fillStyle: style.backgroundColor }).fill();
  if (style.overflowY !== "visible") context.clip();
  const underline = parseFloat(style.borderBottomWidth);
  Object.assign(context, { fillStyle: style.borderBottomColor }).fillRect(
    left,
    top + height - underline,
    width,
    underline,
  );
  if (element instanceof HTMLCanvasElement) context.drawImage(element, left, top, width, height);
  for (const child of element.childNodes) {
    if (child instanceof Element) drawElement(context, child);
    else if (child instanceof Text) drawWords(context, child, style);
  }
  context.restore();
}

export function saveSnapshot() {
  return attempt("save the snapshot", async () => {
    const canvas = new OffscreenCanvas(innerWidth * devicePixelRatio, innerHeight * devicePixelRatio);
    const context = contextOf(canvas);
    context.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(context, { fillStyle: getComputedStyle(document.body).backgroundColor, shadowColor: "#000" });
    context.fillRect(0, 0, innerWidth, innerHeight);
    for (const part of [find("header", HTMLElement), byId("alerts"), byId("stage"), find("aside", HTMLElement)]) {
      drawElement(context, part);
    }
    const time = new Date().toISOString().replace(/[-:]|\.\d+/g, "");
    saveAs(await canvas.convertToBlob(), `${view.scan ? scanName(view.scan.report) : "conestream"}-${time}.png`);
  });
}
