import { followState, post, setToken } from "./api.js";
import { bindChoices, byId, setText } from "./dom.js";
import { showHeader } from "./header.js";
import { bindRegionPanel } from "./region_panel.js";
import { RenderPane } from "./render_pane.js";
import { PRESETS, bindScanList, onServiceState } from "./scans.js";
import { SlicePane } from "./slice_pane.js";
import { attempt, change, formatValue, isHounsfield, isLive, onChange, view } from "./view.js";

function bindWindow() {
  bindChoices("presets", {
    current: () => view.preset,
    choose: (preset) => change({ preset, window: PRESETS[preset] ?? null }),
    allowed: (preset) => preset === "auto" || isHounsfield(),
  });
  onChange(() => {
    const { level, width } = view.window ?? {};
    const ends = view.window ? [level - width / 2, level + width / 2] : [];
    setText(byId("window-values"), ends.map(formatValue).join(" to "));
  });
}

function bindAbort() {
  const dialog = byId("confirm-abort");
  let path = null; // Of the scan that the question was about.
  byId("abort").addEventListener("click", () => {
    path = view.source.path;
    dialog.showModal();
  });
  dialog.addEventListener("submit", (event) => {
    if (event.submitter.value === "abort") attempt("abort the scan", () => post(`${path}/abort`));
  });
  onChange(() => {
    byId("abort").hidden = !isLive() || view.lost;
    if (view.source?.path !== path) dialog.close();
  });
}

function onLost(error) {
  if (error.status === 401 && !byId("ask-token").open) byId("ask-token").showModal();
  change({ lost: true });
}

for (const plane of ["axial", "coronal", "sagittal"]) new SlicePane(plane);
new RenderPane();
bindChoices("tools", { current: () => view.tool, choose: (tool) => change({ tool }) });
bindWindow();
bindAbort();
bindRegionPanel();
bindScanList();
onChange(showHeader);
byId("ask-token").addEventListener("submit", () => setToken(byId("token").value));
change({});
followState((state) => {
  byId("ask-token").close();
  onServiceState(state);
}, onLost);
