// The scan's name, figures and status, and whatever needs attention.

import { byId, element, setChildren, setText } from "./dom.js";
import { findingAlerts, sentence, showFindings } from "./findings.js";
import { formatTime } from "./scans.js";
import { isLive, view } from "./view.js";

const capitalised = (text) => text[0].toUpperCase() + text.slice(1);
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
const formatDuration = (ms) => (ms < 1000 ? `${ms.toFixed(ms < 10 ? 1 : 0)} ms` : `${(ms / 1000).toFixed(1)} s`);

function isEarlier() {
  const { source, state } = view;
  return source && !isLive() && Boolean(state.live || source.key !== state.latest?.finished_at);
}

function statusText(share) {
  if (view.lost) return "No connection";
  if (!view.source) return view.state ? "Ready" : "Connecting";
  if (isLive()) return share < 1 ? `Scanning ${Math.floor(100 * share)}%` : "Finishing";
  return isEarlier() ? `Earlier · ${view.source.status}` : capitalised(view.source.status);
}

function details(scan) {
  if (!scan) return view.state ? [`Listening on ${view.state.endpoint}`] : [];
  return [
    scan.patient?.patient_name?.replaceAll("^", " "),
    scan.patient?.patient_id,
    scan.patient_position ?? "No patient position",
    scan.protocol,
    scan.revision > 1 && `Revision ${scan.revision}`,
    scan.finished_at && formatTime(scan.finished_at),
  ].filter(Boolean);
}

/** Pairs of a tone and a sentence. */
function alerts(scan) {
  const { state } = view;
  if (view.lost) return [["error", "The connection to the service is lost. What is shown may be out of date."]];
  const rejected = scan?.rejected_messages;
  return [
    ...findingAlerts(scan),
    scan?.ended_by === "abort" && ["warning", "This scan was aborted."],
    scan?.obstacle && ["error", `Frames are arriving but cannot be reconstructed: ${scan.obstacle}.`],
    ...(scan?.warnings ?? []).map((warning) => ["warning", sentence(warning)]),
    rejected > 0 && ["warning", `${counted(rejected, "message")} rejected, the first being ${scan.rejections[0]}.`],
    state?.fresh_rejection && ["warning", `Rejected ${state.fresh_rejection}.`],
    ...(state?.alerts ?? []).map((alert) => ["error", sentence(alert)]),
    state?.write_error && ["error", `Not fully on disk: ${state.write_error}.`],
    view.problem && ["error", `${view.problem}.`],
  ].filter(Boolean);
}

export function showHeader() {
  const scan = view.source?.scan;
  const views = scan?.views_received ?? scan?.views_used;
  const missing = scan?.views_skipped ?? scan?.missing_views.length;
  const share = views / scan?.views_planned || 0;
  const latency = scan?.last_frame_ms;
  document.body.dataset.status = view.lost ? "lost" : (view.source?.status ?? "");
  setText(byId("status"), statusText(share));
  setText(byId("scan-name"), scan?.id ?? scan?.scan ?? "No scan yet");
  setChildren(byId("scan-details"), details(scan), (text) => element("bdi", text));
  setText(byId("views"), scan ? `${views} / ${scan.views_planned}` : "–");
  setText(byId("missing"), String(missing ?? "–"));
  byId("missing").classList.toggle("warning", missing > 0);
  setText(byId("rate"), scan?.frames_per_s ? scan.frames_per_s.toFixed(scan.frames_per_s < 10 ? 1 : 0) : "–");
  setText(byId("latency"), latency == null ? "–" : formatDuration(latency));
  byId("progress").value = share;
  setChildren(byId("alerts"), alerts(scan), ([className, text]) => element("p", text, { className }));
  showFindings(scan);
  if (view.state) setText(byId("service"), `conestream ${view.state.version} on ${view.state.device}`);
}
