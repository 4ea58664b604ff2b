// Brings the page to life: its theme, its tabs, and the parts of each result.

import { keepInAddress } from "./address.js";
import { find, press } from "./dom.js";
import { Explorer } from "./explorer.js";
import { folds } from "./folds.js";
import { offerPatch } from "./patch.js";
import { siteFilter } from "./sites.js";
import { whatIfs } from "./what-ifs.js";

/** @import { Part } from "./address.js" */

const sections = [...document.querySelectorAll("section")];
const tabs = [...(document.querySelector("nav")?.querySelectorAll("button") ?? [])];
/** Those of each result that has been shown. @type {Part[][]} */
const parts = [];
let openResult = sections.length - 1;

/**
 * @param {Element} section
 * @returns {Part[]}
 */
function setUp(section) {
  const all = (/** @type {string} */ selector) =>
    [...section.querySelectorAll(selector)].filter((box) => box instanceof HTMLElement);
  for (const box of all(".patch")) offerPatch(box);
  const made = [
    ...all(".explorer").map((box) => new Explorer(box)),
    ...all(".what-ifs").map(whatIfs),
    ...all(".filter").map(siteFilter),
    folds(section),
  ];
  for (const part of made) part.restore(new URLSearchParams());
  return made;
}

/**
 * A result is set up when it is first shown, as only then does it have a size.
 * @param {number} index
 */
function showResult(index) {
  openResult = index;
  press(tabs, tabs[index]);
  for (const section of sections) section.hidden = section !== sections[index];
  parts[index] ??= setUp(sections[index]);
}

find(document, "#theme", HTMLElement).addEventListener("click", () => {
  const { style } = document.documentElement;
  const prefersDark = matchMedia("(prefers-color-scheme: dark)").matches;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : prefersDark;
  style.colorScheme = isDark ? "light" : "dark";
});

for (const [index, tab] of tabs.entries()) tab.addEventListener("click", () => showResult(index));

if (sections.length > 0) {
  keepInAddress({
    save: () =>
      Object.assign(
        { result: tabs[openResult]?.value },
        ...parts[openResult].map((it) => it.save()),
      ),
    restore(state) {
      const named = tabs.findIndex((tab) => tab.value === state.get("result"));
      showResult(named < 0 ? sections.length - 1 : named);
      for (const part of parts[openResult]) part.restore(state);
    },
  });
}
