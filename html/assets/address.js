// Keeps what the reader chose in the page's address, for Reload, Back and links.

/**
 * Something on the page that has a state. An empty value is the default, and is left out.
 * @typedef {object} Part
 * @property {() => Record<string, string>} save
 * @property {(state: URLSearchParams) => void} restore
 */

/** These change with every key press, and Back should not retrace that. */
const FLEETING = ["row", "frame", "search", "toggled"];

/**
 * @param {string} state
 * @returns {string}
 */
function lasting(state) {
  const rest = new URLSearchParams(state);
  for (const name of FLEETING) rest.delete(name);
  return rest.toString();
}

/** @param {Part} page */
export function keepInAddress(page) {
  const current = () =>
    new URLSearchParams(Object.entries(page.save()).filter(([, value]) => value)).toString();
  let recorded = "";
  const restore = () => {
    page.restore(new URLSearchParams(location.hash.slice(1)));
    recorded = current();
  };
  const record = (/** @type {Event} */ event) => {
    const state = current();
    if (state === recorded) return;
    const isStep = event.type === "click" || lasting(state) !== lasting(recorded);
    history[isStep ? "pushState" : "replaceState"](null, "", `#${state}`);
    recorded = state;
  };
  // Not `keydown`: browsers refuse to change the address as fast as a held key repeats.
  for (const type of ["click", "change", "input", "keyup"]) addEventListener(type, record);
  addEventListener("toggle", record, { capture: true });
  addEventListener("popstate", restore);
  restore();
}
