// Rows of buttons that show and choose one value.

import { byId, setPressed } from "../base/dom.js";
import { onChange } from "../model/view.js";

/**
 * @param {string} id Of the element that holds the buttons.
 * @param {{current: () => string | null, choose: (value: string) => void, allows?: (value: string) => boolean}} rules
 */
export function bindChoices(id, { current, choose, allows = () => true }) {
  const buttons = [...byId(id).querySelectorAll("button")];
  for (const button of buttons) button.addEventListener("click", () => choose(button.value));
  onChange(() => {
    for (const button of buttons) {
      setPressed(button, button.value === current());
      button.disabled = !allows(button.value);
    }
  });
}
