// Keys. Those of the buttons are their aria-keyshortcuts in index.html, and the rest are here.

import { radians } from "../base/vectors.js";
import { depthAlong, showImplant, slideTo } from "../model/implants.js";
import { dropDraft } from "../model/measures.js";
import { scroll, turnCrosshair } from "../model/planes.js";
import { undo } from "../model/region_plans.js";
import { showResult } from "../model/scans.js";
import { otherResult } from "../model/sources.js";
import { change, view } from "../model/view.js";
import { Pane, toggleEnlarged } from "../panes/pane.js";
import { SlicePane } from "../slices/slice_pane.js";
import { tapWithTool } from "../slices/tools.js";
import { chooseTool } from "./toolbar.js";

/** @type {Record<string, Point | undefined>} */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const ZOOM_STEP = 1.25;

function backOut() {
  if (dropDraft()) return;
  if (view.tool !== "navigate") chooseTool("navigate");
  else change(view.enlarged ? { enlarged: null } : { implant: null });
}

/** @type {(mm: number) => void} */
const slideBy = (mm) => slideTo(view.implant ? depthAlong(view.implant, view.cursor) + mm : 0);

/** @type {(pane: Pane, event: KeyboardEvent) => (() => void) | undefined} */
function actionFor(pane, { key, shiftKey }) {
  const [arrow, implant] = [ARROWS[key], /^[1-9]$/.test(key) && view.implants[Number(key) - 1]];
  if (arrow) return () => pane.nudge(arrow, shiftKey);
  if (implant) return () => showImplant(implant);
  /** @type {Record<string, () => void>} */
  const actions = {
    "Escape": backOut,
    "+": () => pane.zoomBy(ZOOM_STEP),
    "=": () => pane.zoomBy(ZOOM_STEP),
    "-": () => pane.zoomBy(1 / ZOOM_STEP),
    "f": () => toggleEnlarged(pane.name),
    "q": () => showResult(otherResult() ?? view.result),
    "j": () => slideBy(-1),
    "k": () => slideBy(1),
    ...(pane instanceof SlicePane && {
      "PageUp": () => scroll(pane.plane, 1),
      "PageDown": () => scroll(pane.plane, -1),
      ",": () => turnCrosshair(pane.plane, radians(-1)),
      ".": () => turnCrosshair(pane.plane, radians(1)),
      "Enter": () => tapWithTool(pane, pane.cursorPoint),
    }),
  };
  return actions[key.length === 1 ? key.toLowerCase() : key];
}

/** Whether the control in focus has a use for the key itself. @param {KeyboardEvent} event */
function isTaken({ target, key }) {
  if (document.querySelector("dialog[open]")) return true;
  if (target instanceof HTMLInputElement) return target.type !== "range" || /^(Arrow|Page|Home|End)/.test(key);
  return target instanceof HTMLButtonElement && target.matches(":focus-visible") && key === "Enter";
}

/** @param {Pane} firstPane */
export function bindKeyboard(firstPane) {
  const buttons = [...document.querySelectorAll("button")];
  document.addEventListener("keydown", (event) => {
    if (isTaken(event) || event.altKey) return;
    const key = event.key.toUpperCase();
    const button = buttons.find((each) => each.ariaKeyShortcuts === key);
    const pane = Pane.active?.size[0] ? Pane.active : firstPane;
    const plain = button ? () => button.click() : actionFor(pane, event);
    const action = event.ctrlKey || event.metaKey ? key === "Z" && undo : plain;
    if (!action) return;
    event.preventDefault();
    pane.root.focus(); // So that Enter taps in the pane, and does not press the last button again.
    action();
  });
}
