// The tools, and the actions beside them.

import { buttonById, byId, dialogById, setPressed } from "../base/dom.js";
import { dropDraft } from "../model/measures.js";
import { resetPlanes } from "../model/planes.js";
import { finishedSource, otherResult } from "../model/sources.js";
import { change, onChange, view } from "../model/view.js";
import { bindChoices } from "./choices.js";
import { openScanList } from "./scan_list.js";
import { saveSnapshot } from "./snapshot.js";

const hasOtherScan = () => view.beside !== null && view.beside !== "other result";

/** @param {string} tool */
function allows(tool) {
  if (tool === "align") return hasOtherScan();
  return tool === "navigate" || tool === "window" || finishedSource() !== null;
}

/** @param {string} tool */
export function chooseTool(tool) {
  dropDraft();
  change({ tool, seedKind: "seed", showsMarks: true });
}

/** A scan with a single volume needs another scan to be compared with. */
function toggleCompare() {
  if (view.beside) change({ beside: null });
  else if (otherResult()) change({ beside: "other result" });
  else openScanList();
}

function reset() {
  resetPlanes();
  change({ enlarged: null });
}

export function bindToolbar() {
  bindChoices("tools", { current: () => view.tool, choose: chooseTool, allows });
  byId("compare").addEventListener("click", toggleCompare);
  byId("marks").addEventListener("click", () => change({ showsMarks: !view.showsMarks }));
  byId("reset").addEventListener("click", reset);
  byId("snapshot").addEventListener("click", saveSnapshot);
  byId("help").addEventListener("click", () => dialogById("keys").showModal());
  onChange(() => {
    if (!allows(view.tool) && !view.scan?.isOpening) chooseTool("navigate");
    if (view.beside && view.enlarged === "render") change({ enlarged: null });
    setPressed(byId("compare"), view.beside !== null);
    setPressed(byId("marks"), !view.showsMarks);
    buttonById("compare").disabled = !view.beside && !finishedSource();
    byId("align").hidden = !hasOtherScan();
    document.body.classList.toggle("comparing", view.beside !== null);
    if (document.body.dataset.tool === view.tool) return;
    document.body.dataset.tool = view.tool;
    byId("settings").scrollTo(0, 0); // That is where the tool's own controls are.
  });
}
