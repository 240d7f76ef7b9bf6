// Small helpers for the page's elements.

import { onChange } from "./view.js";

export const byId = (id) => document.getElementById(id);

/** Names from the scanner only ever become text, through here or textContent. */
export function element(tag, text, properties = {}) {
  return Object.assign(document.createElement(tag), { textContent: text }, properties);
}

/** Leaves equal text alone, so that a screen reader does not say it again. */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/** Rebuilds a node's children only when `items` differ, so that no button is replaced under a finger. */
export function setChildren(node, items, build) {
  const key = JSON.stringify(items);
  if (node.builtFrom !== key) node.replaceChildren(...items.map(build));
  node.builtFrom = key;
}

/** Makes a row of buttons show and choose one value. */
export function bindChoices(id, { current, choose, allowed = () => true }) {
  const buttons = [...byId(id).children];
  for (const button of buttons) button.addEventListener("click", () => choose(button.value));
  onChange(() => {
    for (const button of buttons) {
      button.setAttribute("aria-pressed", button.value === current());
      button.disabled = !allowed(button.value);
    }
  });
}
