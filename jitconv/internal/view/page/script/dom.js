// Names and source only ever become text nodes here, never markup.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/**
 * @param {string} className
 * @param {() => void} action
 * @param {(Node | string)[]} children
 */
export function button(className, action, ...children) {
  const made = element("button", className, ...children);
  made.addEventListener("click", action);
  return made;
}

/** @param {string} selector */
export function find(selector) {
  const found = document.querySelector(selector);
  if (!(found instanceof HTMLElement)) throw new Error(`the page has no ${selector}`);
  return found;
}

/** @param {string} selector */
export function findInput(selector) {
  const found = find(selector);
  if (!(found instanceof HTMLInputElement)) throw new Error(`${selector} is no input`);
  return found;
}

/**
 * Replaces an element's children. If one of its buttons had the focus, its successor gets that.
 * @param {HTMLElement} parent
 * @param {Node[]} children
 */
export function redraw(parent, ...children) {
  const buttons = () => [...parent.querySelectorAll("button")];
  const focused = buttons().findIndex((each) => each === document.activeElement);
  parent.replaceChildren(...children);
  if (focused >= 0) (buttons()[focused] ?? buttons().at(0))?.focus({ preventScroll: true });
}
