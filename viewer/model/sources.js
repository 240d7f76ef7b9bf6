// Which volumes are on show.

import { view } from "./view.js";

/** @type {(scan: Scan | null | undefined) => boolean} */
export const isLive = (scan) => scan?.results[0].status === "partial";

/** Whether there is, will be or should have been more than the quick volume. @type {(scan: Scan) => boolean} */
export const hasRefinement = (scan) => Boolean(scan.refinement) || scan.results.length > 1;

/** The refined volume, if there is one that can be relied on. @param {Scan} scan */
export function bestResult({ results }) {
  const refined = results.find(({ label }) => label === "refined");
  return (refined?.grid && refined.status !== "failed" ? refined : results[0]).label;
}

/** @type {(scan: Scan, label: string) => Source} */
function sourceOf(scan, label) {
  const result = scan.results.find((each) => each.label === label) ?? scan.results[0];
  return { ...result, scan, key: `${scan.key} ${result.label}` };
}

export const mainSource = () => view.scan && sourceOf(view.scan, view.result);

/** The label of the result that a switch would show. */
export function otherResult() {
  if (!view.scan || view.scan.results.length < 2) return null;
  return view.result === "quick" ? view.scan.results[1].label : "quick";
}

export function secondSource() {
  const { scan, beside } = view;
  if (beside !== "other result") return beside && sourceOf(beside, bestResult(beside));
  const label = otherResult();
  return scan && label ? sourceOf(scan, label) : null;
}

export const shownSources = () => [mainSource(), secondSource()].filter((source) => source !== null);

export const mainGrid = () => mainSource()?.grid ?? null;

/** The volume on show, once it is final and can be worked on. */
export function finishedSource() {
  const source = mainSource();
  return source?.grid && !isLive(source.scan) ? source : null;
}

/** What a request about this volume must say. @type {(result: Result) => Query} */
export const resultQuery = ({ label }) => ({ result: label === "quick" ? undefined : label });

/**
 * Whether a picture may stay until that of `wanted` is here. Another scan's goes at once.
 * @type {(shown: Source, wanted: Source | null) => boolean}
 */
export const mayStay = (shown, wanted) => [wanted?.scan.key, wanted?.scan.follows].includes(shown.scan.key);

/** The name decides only where neither has an ID. @type {(a: ScanReport, b: ScanReport) => boolean} */
export function isSamePatient(a, b) {
  const key = a.patient?.patient_id || b.patient?.patient_id ? "patient_id" : "patient_name";
  return a.patient?.[key] === b.patient?.[key];
}
