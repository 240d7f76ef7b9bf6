// The service's HTTP API.

import { pause } from "./tasks.js";

const SILENCE_MS = 3000; // The service sends an event at least once a second.
const RETRY_MS = 500;

class ApiError extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** @type {(error: unknown) => number | undefined} */
export const statusOf = (error) => (error instanceof ApiError ? error.status : undefined);

/** @param {string} token */
export function setToken(token) {
  sessionStorage.setItem("token", token.trim());
}

// A token in the address comes as a fragment, which no server or log sees, and leaves the address at once.
if (location.hash.startsWith("#token=")) {
  setToken(decodeURIComponent(location.hash.slice("#token=".length)));
  history.replaceState(null, "", location.pathname);
}

/** @param {string} path @param {Query} query @param {RequestInit} options */
async function request(path, query = {}, options = {}) {
  const given = Object.entries(query).filter(([, value]) => value !== undefined);
  const parameters = new URLSearchParams(given.map(([name, value]) => [name, String(value)]));
  const token = sessionStorage.getItem("token");
  const headers = new Headers(token ? { Authorization: `Bearer ${token}` } : {});
  const response = await fetch(`api/${path}?${parameters}`, { ...options, headers });
  if (!response.ok) throw new ApiError(response.status, (await response.json()).error);
  return response;
}

/** @type {(id: string) => string} */
export const scanPath = (id) => `scans/${encodeURIComponent(id)}`;

/** @param {string} path @param {Query} [query] */
export const get = async (path, query) => (await request(path, query)).json();

/** @param {string} method @param {string} path @param {object} body @param {Query} [query] */
export async function send(method, path, body = {}, query) {
  return (await request(path, query, { method, body: JSON.stringify(body) })).json();
}

/** @type {(path: string, query?: Query) => Promise<Picture>} */
export async function getPicture(path, query) {
  const response = await request(path, { ...query, format: "raw" });
  const bytes = await response.arrayBuffer();
  return {
    columns: Number(response.headers.get("X-Columns")),
    rows: Number(response.headers.get("X-Rows")),
    pixels: response.headers.get("X-Type") === "float32" ? new Float32Array(bytes) : new Uint8Array(bytes),
  };
}

/** @type {(path: string, query?: Query) => Promise<Blob>} */
export const getFile = async (path, query) => (await request(path, query)).blob();

/**
 * EventSource cannot send a token, and does not notice a service that hangs.
 * @param {(state: ServiceState) => void} onState
 */
async function readEvents(onState) {
  const cancel = new AbortController();
  let watchdog = setTimeout(() => cancel.abort(), SILENCE_MS);
  const { body } = await request("events", {}, { signal: cancel.signal });
  if (!body) throw new Error("the service sent no events");
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  // A browser gives each site few connections, so a hidden tab gives its own back.
  for (let unread = ""; !document.hidden;) {
    const { value, done } = await reader.read();
    if (done) throw new Error("the service closed the connection");
    clearTimeout(watchdog);
    watchdog = setTimeout(() => cancel.abort(), SILENCE_MS);
    const events = (unread + value).split("\n\n");
    unread = events.pop() ?? "";
    const newest = events.at(-1);
    if (newest) onState(JSON.parse(newest.slice("data: ".length)));
  }
  cancel.abort();
}

/**
 * Calls `onState` with the service's state as it changes, and `onLost` whenever that cannot be had.
 * @param {(state: ServiceState) => void} onState @param {(error: unknown) => void} onLost
 */
export async function followState(onState, onLost) {
  for (;;) {
    if (document.hidden) {
      await new Promise((shown) => document.addEventListener("visibilitychange", shown, { once: true }));
    }
    try {
      await readEvents(onState);
    } catch (error) {
      onLost(error);
      await pause(RETRY_MS);
    }
  }
}
