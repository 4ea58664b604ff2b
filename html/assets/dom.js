// Small helpers for the DOM. Text only ever enters it as text.

/**
 * The element that the page's markup is known to have.
 * @template {Element} T
 * @param {ParentNode} parent
 * @param {string} selector
 * @param {new () => T} type
 * @returns {T}
 */
export function find(parent, selector, type) {
  const found = parent.querySelector(selector);
  if (found instanceof type) return found;
  throw new Error(`the report has no ${selector}`);
}

/**
 * @param {string} tag
 * @param {string} className
 * @param {...(Node | string)} children
 * @returns {HTMLElement}
 */
export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/**
 * Shows `chosen` as the one of `buttons` that is on.
 * @param {Iterable<Element>} buttons
 * @param {Element} chosen
 */
export function press(buttons, chosen) {
  for (const button of buttons) button.ariaPressed = String(button === chosen);
}

/**
 * A percentage, over a bar of that length.
 * @param {number} percent
 * @returns {HTMLElement}
 */
export function share(percent) {
  const text = percent > 0 && percent < 0.05 ? "<0.1" : percent.toFixed(1);
  const cell = element("span", "share", percent > 0 ? `${text}%` : "");
  cell.style.setProperty("--share", `${percent}%`);
  return cell;
}

/**
 * A padding of `steps` units, with smaller units if `most` of them would crowd out the text.
 * @param {number} steps
 * @param {number} most
 * @param {string} unit
 * @returns {string}
 */
export function indentation(steps, most, unit) {
  return `calc(${steps} * min(${unit}, 35% / ${Math.max(1, most)}))`;
}
