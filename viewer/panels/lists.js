// The side panel's lists of implants, measures and files.

import { getFile } from "../base/api.js";
import { byId, element, saveAs, setChildren, setPressed, setText } from "../base/dom.js";
import { capitalised, scanName } from "../base/words.js";
import { showImplant, showLine } from "../model/implants.js";
import { describe, POINTS_NEEDED, removeMeasure, savedMeasures, showMeasure } from "../model/measures.js";
import { resultQuery, shownSources } from "../model/sources.js";
import { attempt, onChange, view } from "../model/view.js";

/** @type {Record<string, string | undefined>} */
const HINTS = {
  distance: "Tap its two ends, or drag from one to the other.",
  angle: "Tap one end, the corner, and the other end.",
  circle: "Tap its centre and its rim, or drag outwards.",
};

function showImplants() {
  const rows = view.implants.map(({ number, name, side, diameter_mm, length_mm, leaves_field }) => {
    const size = `${diameter_mm.toFixed(1)} × ${length_mm.toFixed(0)}${leaves_field ? "+" : ""} mm`;
    return { number, name: side ? `${number} ${capitalised(side)}` : name, side, size };
  });
  byId("implants-panel").hidden = rows.length === 0 && !view.implantsFailure;
  byId("implants-caveat").hidden = view.result !== "quick" || !view.scan?.refinement;
  setText(byId("implants-failure"), view.implantsFailure);
  setChildren(byId("implants"), rows, ({ number, name, side, size }) => {
    const onclick = () => showImplant(view.implants[number - 1]);
    return element("button", { className: side, onclick }, element("b", {}, name), element("small", {}, size));
  });
  [...byId("implants").children].forEach((button, at) => setPressed(button, view.implants[at] === view.implant));
}

function showMeasures() {
  const sources = view.beside === "other result" ? shownSources().slice(0, 1) : shownSources();
  const rows = sources.flatMap((source, side) =>
    savedMeasures(source).map((measure) => ({
      measure,
      side,
      key: source.key,
      figure: source.grid ? describe(measure, source.grid) : "",
      note: side > 0 ? scanName(source.scan.report) : "",
    }))
  );
  byId("measures-panel").hidden = rows.length === 0 && !POINTS_NEEDED[view.tool];
  setText(byId("measure-hint"), HINTS[view.tool] ?? "");
  setChildren(byId("measures"), rows, ({ measure, side, figure, note }) => {
    const show = () => showMeasure(measure, side > 0 ? view.shift : [0, 0, 0]);
    const remove = () => removeMeasure(sources[side], measure);
    const follow = element("button", { className: "follow", onclick: () => showLine(measure.points_mm) }, "Along");
    return element(
      "div",
      { className: "row" },
      element("button", { className: "open", onclick: show }, element("b", {}, figure), element("small", {}, note)),
      ...(measure.kind === "distance" && side === 0 ? [follow] : []),
      element("button", { className: "remove", onclick: remove, ariaLabel: `Remove ${figure}` }, "×"),
    );
  });
}

function showFiles() {
  const { scan } = view;
  const rows = scan?.results.flatMap((result) =>
    result.files.map((file) => ({
      name: result.label === "quick" ? file : `${result.label}/${file}`,
      path: `${scan.path}/files/${encodeURIComponent(file)}`,
      query: resultQuery(result),
      prefix: scanName(scan.report),
    }))
  ) ?? [];
  byId("downloads").hidden = rows.length === 0;
  setChildren(byId("files"), rows, ({ name, path, query, prefix }) => {
    const download = async () => saveAs(await getFile(path, query), `${prefix}-${name.replace("/", "-")}`);
    return element("button", { onclick: () => attempt(`download ${name}`, download) }, name);
  });
}

export function bindLists() {
  for (const show of [showImplants, showMeasures, showFiles]) onChange(show);
}
