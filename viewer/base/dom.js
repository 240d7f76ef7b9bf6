// Small helpers for the page's elements.

/**
 * The element that must be there, as the type that it must have.
 * @template {Element} T @param {string} selector @param {new () => T} type @param {ParentNode} within
 */
export function find(selector, type, within = document) {
  const found = within.querySelector(selector);
  if (!(found instanceof type)) throw new Error(`the page has no ${type.name} at ${selector}`);
  return found;
}

/** @type {(id: string) => HTMLElement} */
export const byId = (id) => find(`#${id}`, HTMLElement);

/** @type {(id: string) => HTMLButtonElement} */
export const buttonById = (id) => find(`#${id}`, HTMLButtonElement);

/** @type {(id: string) => HTMLInputElement} */
export const inputById = (id) => find(`#${id}`, HTMLInputElement);

/** @type {(id: string) => HTMLDialogElement} */
export const dialogById = (id) => find(`#${id}`, HTMLDialogElement);

/**
 * Names from the scanner only ever become text, through here or setText().
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Partial<HTMLElementTagNameMap[Tag]>} properties @param {(string | Node)[]} children
 */
export function element(tag, properties, ...children) {
  const made = document.createElement(tag);
  Object.assign(made, properties);
  made.append(...children);
  return made;
}

/** Leaves equal text alone, so that a screen reader does not say it again. @param {Node} node @param {string} text */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/** @type {(button: Element, isPressed: boolean) => void} */
export function setPressed(button, isPressed) {
  if (button.ariaPressed !== String(isPressed)) button.ariaPressed = String(isPressed);
}

/** @type {WeakMap<Element, string>} */
const builtFrom = new WeakMap();

/**
 * Rebuilds only the children whose items differ, so that no button is replaced under a finger.
 * @template T @param {Element} node @param {T[]} items @param {(item: T) => Element} build
 */
export function setChildren(node, items, build) {
  items.forEach((item, at) => {
    const [old, key] = [node.children[at], JSON.stringify(item)];
    if (old && builtFrom.get(old) === key) return;
    const child = build(item);
    builtFrom.set(child, key);
    if (old) old.replaceWith(child);
    else node.append(child);
  });
  while (node.children.length > items.length) node.lastElementChild?.remove();
}

/** Hands a file to the browser's downloads. @param {Blob} content @param {string} name */
export function saveAs(content, name) {
  const href = URL.createObjectURL(content);
  element("a", { href, download: name }).click();
  URL.revokeObjectURL(href);
}

/** @param {HTMLCanvasElement | OffscreenCanvas} canvas */
export function contextOf(canvas) {
  return /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
}
