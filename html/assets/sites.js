// Filters the sites of Dependencies by verdict and by text.

import { find, press } from "./dom.js";

/** @import { Part } from "./address.js" */

/**
 * @param {Element} toolbar
 * @returns {Part}
 */
export function siteFilter(toolbar) {
  const buttons = [...toolbar.querySelectorAll("button")];
  const query = find(toolbar, "input", HTMLInputElement);
  const sites = [...(toolbar.parentElement?.querySelectorAll("details.site") ?? [])];
  const texts = sites.map((site) =>
    [...site.querySelectorAll("h2, h3")].map((title) => title.textContent?.toLowerCase()).join(" "),
  );
  let verdict = "";
  const choose = (/** @type {HTMLButtonElement} */ button) => {
    verdict = button.value;
    press(buttons, button);
    let shown = 0;
    for (const [index, site] of sites.entries()) {
      const hasVerdict = !verdict || site.getAttribute("data-verdict") === verdict;
      const isShown = hasVerdict && texts[index].includes(query.value.toLowerCase());
      site.toggleAttribute("hidden", !isShown);
      shown += Number(isShown);
    }
    find(toolbar, "output", HTMLElement).textContent =
      shown < sites.length ? `${shown} of ${sites.length} shown` : "";
  };
  const buttonOf = (/** @type {string | null} */ value) =>
    buttons.find((button) => button.value === value) ?? buttons[0];
  for (const button of buttons) button.addEventListener("click", () => choose(button));
  query.addEventListener("input", () => choose(buttonOf(verdict)));
  return {
    save: () => ({ verdict, search: query.value }),
    restore(state) {
      query.value = state.get("search") ?? "";
      choose(buttonOf(state.get("verdict")));
    },
  };
}
