// The service's HTTP API.

const SILENCE_MS = 3000; // The service sends an event at least once a second.
const RETRY_MS = 500;

class ApiError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export function setToken(token) {
  sessionStorage.setItem("token", token.trim());
}

// A token in the address comes as a fragment, which no server or log sees, and leaves the address at once.
if (location.hash.startsWith("#token=")) {
  setToken(decodeURIComponent(location.hash.slice("#token=".length)));
  history.replaceState(null, "", location.pathname);
}

async function request(path, options = {}) {
  const token = sessionStorage.getItem("token");
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const response = await fetch(`api/${path}`, { ...options, headers });
  if (!response.ok) throw new ApiError(response.status, (await response.json()).error);
  return response;
}

export const scanPath = (id) => `scans/${encodeURIComponent(id)}`;
export const get = async (path) => (await request(path)).json();

export async function post(path, body = {}) {
  return (await request(path, { method: "POST", body: JSON.stringify(body) })).json();
}

export async function getPicture(path, query = {}) {
  const response = await request(`${path}?${new URLSearchParams({ ...query, format: "raw" })}`);
  const Pixels = response.headers.get("X-Type") === "uint8" ? Uint8Array : Float32Array;
  return {
    columns: Number(response.headers.get("X-Columns")),
    rows: Number(response.headers.get("X-Rows")),
    pixels: new Pixels(await response.arrayBuffer()),
  };
}

export async function download(id, file) {
  const response = await request(`${scanPath(id)}/files/${encodeURIComponent(file)}`);
  const href = URL.createObjectURL(await response.blob());
  Object.assign(document.createElement("a"), { href, download: `${id}-${file}` }).click();
  URL.revokeObjectURL(href);
}

// EventSource cannot send a token, and does not notice a service that hangs.
async function readEvents(onState) {
  const cancel = new AbortController();
  let watchdog = setTimeout(() => cancel.abort(), SILENCE_MS);
  const response = await request("events", { signal: cancel.signal });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  // A browser gives each site few connections, so a hidden tab gives its own back.
  for (let unread = ""; !document.hidden; ) {
    const { value, done } = await reader.read();
    if (done) throw new Error("the service closed the connection");
    clearTimeout(watchdog);
    watchdog = setTimeout(() => cancel.abort(), SILENCE_MS);
    const events = (unread + value).split("\n\n");
    unread = events.pop();
    if (events.length > 0) onState(JSON.parse(events.at(-1).slice("data: ".length)));
  }
  cancel.abort();
}

/** Calls `onState` with the service's state as it changes, and `onLost` whenever that cannot be had. */
export async function followState(onState, onLost) {
  for (;;) {
    if (document.hidden) {
      await new Promise((shown) => document.addEventListener("visibilitychange", shown, { once: true }));
    }
    try {
      await readEvents(onState);
    } catch (error) {
      onLost(error);
      await new Promise((retry) => setTimeout(retry, RETRY_MS));
    }
  }
}

/** Wraps `task` so that one run is under way at most, and calls made meanwhile come to a single further run. */
export function oneAtATime(task) {
  let running = false;
  let wanted = false;
  return async () => {
    wanted = true;
    if (running) return;
    running = true;
    try {
      while (wanted) {
        wanted = false;
        await task();
      }
    } finally {
      running = false;
    }
  };
}
