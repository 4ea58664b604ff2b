// Shows the predictions and the advice that Advisor computed for the reader's choices.

import { find } from "./dom.js";

/** @import { Part } from "./address.js" */

/**
 * An empty `threads` or `schedule` leaves the choice to Advisor.
 * @param {Element} site
 * @param {string} threads
 * @param {string} schedule
 */
function showCase(site, threads, schedule) {
  const [recommended, ...alternatives] = site.querySelectorAll("h2");
  const hasThreads = (/** @type {HTMLElement} */ { dataset }) =>
    dataset.threads === (threads || recommended.dataset.threads);
  const chosen =
    alternatives.filter(hasThreads).find(({ dataset }) => dataset.schedule === schedule) ??
    [recommended].find(hasThreads) ??
    alternatives.filter(hasThreads).find(({ dataset }) => "fastest" in dataset);
  for (const part of site.querySelectorAll("[data-case]")) {
    part.toggleAttribute("hidden", part.getAttribute("data-case") !== chosen?.dataset.case);
  }
}

/**
 * @param {Element} box
 * @returns {Part}
 */
export function whatIfs(box) {
  const panel = find(box, ".panel", HTMLElement);
  const panels = box.querySelectorAll("template");
  const selects = [...box.querySelectorAll("select")];
  const [threads, schedule, ...others] = selects;
  const show = () => {
    const index = others.reduce((sum, select) => sum * select.length + select.selectedIndex, 0);
    panel.replaceChildren(panels[index].content.cloneNode(true));
    schedule.disabled = !panel.querySelector('[data-schedule]:not([data-schedule="stealing"])');
    for (const site of panel.querySelectorAll("article")) {
      showCase(site, threads.value, schedule.value);
    }
  };
  box.addEventListener("change", show);
  return {
    save: () =>
      Object.fromEntries(selects.map((it) => [it.name, it.selectedIndex ? it.value : ""])),
    restore(state) {
      for (const select of selects) {
        select.value = state.get(select.name) ?? "";
        select.selectedIndex = Math.max(0, select.selectedIndex);
      }
      show();
    },
  };
}
