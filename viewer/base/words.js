// Numbers and names as people read them.

/** With a true minus sign, and none before a zero. @type {(number: number, digits: number) => string} */
export const signed = (number, digits) => number.toFixed(digits).replace(/^-(?=[0.]*$)/, "").replace("-", "−");

/** @type {(value: number, unit: string | undefined) => string} */
export const formatBareValue = (value, unit) => signed(value, unit === "HU" ? 0 : 4);

/** @type {(value: number, unit: string | undefined) => string} */
export const formatValue = (value, unit) => `${formatBareValue(value, unit)} ${unit === "HU" ? "HU" : "/mm"}`;

/** @type {(mean: number, deviation: number, unit: string | undefined) => string} */
export const formatSpread = (mean, deviation, unit) =>
  `${formatBareValue(mean, unit)} ± ${formatValue(deviation, unit)}`;

/** To a tenth of a millimetre, or finer where the voxels are. @type {(mm: number, grid: Grid) => string} */
export const formatLength = (mm, grid) =>
  `${signed(mm, Math.max(1, Math.ceil(-Math.log10(Math.min(...grid.voxel_mm)))))} mm`;

/** @type {(text: string) => string} */
export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** @type {(text: string) => string} */
export const sentence = (text) => `${capitalised(text)}.`;

/** @type {(count: number, noun: string) => string} */
export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** @type {(report: ScanReport) => string} */
export const patientName = (report) => report.patient?.patient_name?.replaceAll("^", " ").trim() ?? "";

/** @type {(report: ScanReport) => string} */
export const scanName = (report) => report.id ?? report.scan;

const TIME = new Intl.DateTimeFormat([], { timeStyle: "short" });
const DATE_AND_TIME = new Intl.DateTimeFormat([], { dateStyle: "medium", timeStyle: "short" });

/** @param {string | undefined} iso */
export function formatTime(iso, withDate = false) {
  const date = new Date(iso ?? NaN);
  if (Number.isNaN(date.getTime())) return "";
  return (withDate || date.toDateString() !== new Date().toDateString() ? DATE_AND_TIME : TIME).format(date);
}

/** @type {(error: unknown) => string} */
export const causeOf = (error) => (error instanceof Error ? error.message : String(error));
