// Grows a region from the seed, within the range of the two sliders.

import { getPicture, oneAtATime, post } from "./api.js";
import { byId, setText } from "./dom.js";
import { reloadFiles } from "./scans.js";
import { attempt, change, clamp, formatValue, isHounsfield, isLive, onChange, positionOf, view } from "./view.js";

const sliders = [byId("lower"), byId("upper")];
let seed = null;
let limits = [0, 1]; // A slider at its outer limit leaves that end of the range open.
let range = [0, 1];
let chosenByUser = false;
let saved = null; // { id, file }

/** Each end is about halfway to the tissue next to the seed's, which is where an edge truly lies. */
function rangeFor(value) {
  if (!isHounsfield()) return [value - view.window.width / 6, value + view.window.width / 6];
  if (value < -500) return [limits[0], Math.max(-400, value + 200)];
  if (value > 250) return [Math.min(value / 2, 1000), limits[1]];
  return [value - 120, value + 120];
}

function adopt(newSeed) {
  seed = newSeed;
  if (!seed) return;
  if (chosenByUser && seed.value >= range[0] && seed.value <= range[1]) return;
  const { level, width } = view.window;
  const usual = isHounsfield() ? [-1100, 2000] : [level - width, level + width];
  const margin = (usual[1] - usual[0]) / 10;
  limits = [Math.min(usual[0], seed.value - margin), Math.max(usual[1], seed.value + margin)];
  range = rangeFor(seed.value).map((end) => clamp(end, ...limits));
  chosenByUser = false;
}

const isOpen = (end) => Math.abs(range[end] - limits[end]) < (limits[1] - limits[0]) * 1e-6;

const grow = oneAtATime(() =>
  attempt("grow the region", async () => {
    const { source } = view;
    if (!seed) return;
    const [lower, upper] = range.map((value, end) => (isOpen(end) ? null : value));
    const seeds_mm = [positionOf(seed.voxel)];
    const region = await post(`${source.path}/regions`, { seeds_mm, lower, upper }).catch((error) => {
      change({ region: null }); // The last one's millilitres must not pass for this seed's.
      throw error;
    });
    if (view.seed && view.source.key === source.key) change({ region, ...(!view.region && { renderMode: "surface" }) });
  }),
);

// The service keeps only its last few regions, so other clients can push ours out. It is then grown again.
const isForgotten = (id, error) => error.status === 404 && view.region?.id === id;

export function getRegionPicture({ id }, kind, query) {
  return getPicture(`regions/${id}/${kind}`, query).catch((error) => {
    if (isForgotten(id, error)) grow();
    throw error;
  });
}

async function save({ id }) {
  saved = { id, ...(await post(`regions/${id}/save`)) };
}

function noteFor(region) {
  if (!region) {
    if (isLive()) return ["Ready when the scan has ended."];
    return [view.tool === "segment" ? "Click a slice to place a seed." : "Choose Segment, then click a slice."];
  }
  if (saved?.id === region.id) return [`Saved as ${saved.file} in the scan's folder.`];
  if (region.touches_edge) return ["It reaches the edge of the volume: it may have leaked, or be cut off.", "warning"];
  const [mean] = formatValue(region.mean).split(" ");
  return [`${mean} ± ${formatValue(region.deviation)} in ${region.voxels.toLocaleString("en")} voxels`];
}

const formatAmount = (amount) => (amount < 1000 ? amount.toPrecision(amount < 100 ? 3 : 4) : amount.toFixed(0));

function show() {
  if (view.seed !== seed) {
    adopt(view.seed);
    if (seed) queueMicrotask(grow);
  }
  const { region } = view;
  const [note, tone = ""] = noteFor(region);
  setText(byId("millilitres"), region ? formatAmount(region.millilitres) : "–");
  setText(byId("region-note"), note);
  byId("region-note").className = `note ${tone}`;
  sliders.forEach((slider, end) => {
    Object.assign(slider, { disabled: !seed, min: limits[0], max: limits[1], value: range[end] });
    const label = isOpen(end) ? ["lowest", "highest"][end] : formatValue(range[end]);
    setText(byId(`${slider.id}-value`), seed ? label : "");
  });
  byId("save-mask").disabled = !region || saved?.id === region.id;
  byId("clear-mask").disabled = !seed;
}

export function bindRegionPanel() {
  sliders.forEach((slider, end) =>
    slider.addEventListener("input", () => {
      // The range always holds the seed, so a slider stops at its value.
      range[end] = [Math.min, Math.max][end](slider.valueAsNumber, seed.value);
      chosenByUser = true;
      show();
      grow();
    }),
  );
  byId("clear-mask").addEventListener("click", () => {
    chosenByUser = false;
    change({ seed: null, region: null, renderMode: "mip" });
  });
  byId("save-mask").addEventListener("click", () =>
    attempt("save the mask", async () => {
      const { region } = view;
      await save(region).catch(async (error) => {
        if (!isForgotten(region.id, error)) throw error;
        await grow();
        await save(view.region ?? region);
      });
      await reloadFiles();
    }),
  );
  onChange(show);
}
