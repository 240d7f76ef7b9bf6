// The questions: whether to abort, and the token.

import { send, setToken, statusOf } from "../base/api.js";
import { byId, dialogById, inputById } from "../base/dom.js";
import { isLive } from "../model/sources.js";
import { attempt, change, onChange, view } from "../model/view.js";

/** @param {unknown} error */
export function onConnectionLost(error) {
  if (statusOf(error) === 401 && !dialogById("ask-token").open) dialogById("ask-token").showModal();
  change({ lost: true });
}

function bindAbort() {
  const dialog = dialogById("confirm-abort");
  /** Of the scan that the question is about. @type {string | undefined} */
  let path;
  byId("abort").addEventListener("click", () => {
    path = view.scan?.path;
    dialog.showModal();
  });
  byId("really-abort").addEventListener("click", () => attempt("abort the scan", () => send("POST", `${path}/abort`)));
  onChange(() => {
    byId("abort").hidden = !isLive(view.scan) || view.lost;
    if (view.scan?.path !== path) dialog.close();
  });
}

export function bindDialogs() {
  bindAbort();
  dialogById("ask-token").addEventListener("submit", () => setToken(inputById("token").value));
  onChange(() => {
    if (!view.lost) dialogById("ask-token").close();
  });
  for (const dialog of [dialogById("scan-list"), dialogById("keys")]) {
    dialog.addEventListener("click", ({ target }) => {
      if (target === dialog) dialog.close(); // Its content fills it, so this is the backdrop.
    });
  }
}
