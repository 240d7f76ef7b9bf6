// Decides which scan is on show, and lists the others.

import { download, get, oneAtATime, scanPath } from "./api.js";
import { byId, element, setChildren } from "./dom.js";
import { attempt, change, isLive, onChange, view } from "./view.js";

export const PRESETS = {
  wide: { level: 0, width: 2000 }, // The first, as a partial volume is far from its final values.
  soft: { level: 40, width: 400 },
  lung: { level: -600, width: 1500 },
  bone: { level: 400, width: 1800 },
};

let reports = [];
let layout = ""; // Scans that share a grid share the crosshair and the window.

const liveKey = (state) => state?.live && `${state.started_at} ${state.live.number}`;

function show(source) {
  const values = { source };
  if (source.key !== view.source?.key || view.source.loading) {
    const hasPicture = source.volume && source.status !== "partial";
    Object.assign(values, { seed: null, region: null, renderMode: hasPicture ? "mip" : "detector" });
    if (view.preset === "auto" && !source.follows) values.window = null;
  }
  if (source.volume && JSON.stringify(source.volume) !== layout) {
    layout = JSON.stringify(source.volume);
    values.cursor = source.volume.size.map((count) => count >> 1);
    values.preset = source.volume.unit === "HU" ? "wide" : "auto";
    values.window = PRESETS[values.preset] ?? null;
  }
  change(values);
}

function showLive() {
  const { live } = view.state;
  show({ key: liveKey(view.state), path: `live/${live.number}`, status: "partial", scan: live, volume: live.volume });
}

function finished(report) {
  return { key: report.finished_at, path: scanPath(report.id), status: report.status, scan: report };
}

function showLatest(follows) {
  show({ ...finished(view.state.latest), volume: view.state.latest_volume, follows });
  reloadFiles();
}

function showEarlier(report) {
  if (report.finished_at === view.source?.key) return;
  show({ ...finished(report), loading: true });
  attempt("open the scan", async () => {
    const { volume, files } = await get(scanPath(report.id));
    if (view.source.key === report.finished_at) show({ ...finished(report), volume, files });
  });
}

// A failure here is a lost connection or a folder that could not be made, and the page already says either.
export const reloadFiles = oneAtATime(async () => {
  const { key, path } = view.source ?? {};
  const details = path && !isLive() && (await get(path).catch(() => null));
  if (details && view.source.key === key) change({ source: { ...view.source, files: details.files } });
});

const reloadList = oneAtATime(async () => {
  reports = await get("scans").catch(() => reports);
  change({});
});

/** A new scan always takes the screen. */
export function onServiceState(state) {
  const before = view.state;
  const restarted = before?.started_at !== state.started_at;
  const ended = state.latest && state.latest.finished_at !== before?.latest?.finished_at;
  Object.assign(view, { state, lost: false });
  if (restarted) Object.assign(view, { source: null, seed: null, region: null });
  if (state.live && (isLive() || liveKey(state) !== liveKey(before))) {
    showLive();
  } else if (ended) {
    showLatest(isLive() && view.source.scan.scan === state.latest.scan ? view.source.key : undefined);
  } else {
    change({});
  }
  if (restarted || ended || state.scans_written !== before.scans_written) {
    reloadList();
    reloadFiles();
  }
}

export function formatTime(iso) {
  const date = new Date(iso);
  const today = date.toDateString() === new Date().toDateString();
  return date.toLocaleString([], today ? { timeStyle: "short" } : { dateStyle: "medium", timeStyle: "short" });
}

function scanButton({ name, status, note, current }, open) {
  const button = element("button", "", { onclick: open, ariaCurrent: current });
  button.dataset.status = status;
  button.append(element("bdi", name), element("span", note));
  return button;
}

function showList() {
  const live = view.state?.live;
  const rows = reports.map((report) => ({
    name: report.id,
    status: report.status,
    note: `${report.status === "complete" ? "" : `${report.status} · `}${formatTime(report.finished_at)}`,
    current: report.finished_at === view.source?.key,
  }));
  if (live) rows.unshift({ name: live.scan, status: "partial", note: "scanning", current: isLive() });
  const openers = [...(live ? [showLive] : []), ...reports.map((report) => () => showEarlier(report))];
  setChildren(byId("scans"), rows, (row, at) => scanButton(row, openers[at]));

  const files = (view.source?.files ?? []).map((file) => [view.source.scan.id, file]);
  byId("downloads").hidden = files.length === 0;
  setChildren(byId("files"), files, ([id, file]) =>
    element("button", file, { onclick: () => attempt(`download ${file}`, () => download(id, file)) }),
  );
}

export function bindScanList() {
  onChange(showList);
}
