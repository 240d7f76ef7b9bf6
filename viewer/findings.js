// What the service found in a scan's frames: alerts for what harms the volume, and a list of the rest.

import { byId, element, setChildren } from "./dom.js";

export const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}.`;

/** A report of release 0.1 has no findings, and says only why it failed or how many views it lacks. */
function findingsOf(scan) {
  if (scan?.findings) return scan.findings;
  if (scan?.status === "failed") return [{ severity: "failed", text: scan.failure }];
  if (scan?.status !== "degraded") return [];
  return [{ severity: "degraded", text: `${scan.missing_views.length} of its views are missing` }];
}

const textsOf = (scan, severity) => findingsOf(scan).flatMap((each) => (each.severity === severity ? [each.text] : []));

/** Pairs of a tone and a sentence. */
export function findingAlerts(scan) {
  return [
    ...textsOf(scan, "failed").map((text) => ["error", `Do not rely on this scan: ${text}.`]),
    ...textsOf(scan, "degraded").map((text) => ["warning", `The volume is degraded: ${text}.`]),
  ];
}

/** These leave the volume right, so they take no room from the pictures. */
export function showFindings(scan) {
  const rows = ["warning", "correction"].flatMap((severity) => textsOf(scan, severity).map((text) => [severity, text]));
  byId("findings-panel").hidden = rows.length === 0;
  setChildren(byId("findings"), rows, ([className, text]) => element("li", sentence(text), { className }));
}
