// Brings the page to life: its theme, its tabs, and the parts of each result.

import { find, press } from "./dom.js";
import { Explorer } from "./explorer.js";

/**
 * Shows the panel that Advisor computed for the chosen what-ifs.
 * @param {Element} box
 */
function offerWhatIfs(box) {
  const panels = box.querySelectorAll("template");
  const selects = [...box.querySelectorAll("select")];
  box.addEventListener("change", () => {
    const index = selects.reduce((sum, select) => sum * select.length + select.selectedIndex, 0);
    find(box, ".panel", HTMLElement).replaceChildren(panels[index].content.cloneNode(true));
  });
}

/** A survey is set up when it is first shown, as only then does it have a size. */
function exploreWhatIsShown() {
  for (const box of document.querySelectorAll("section:not([hidden]) .explorer:not(.ready)")) {
    if (box instanceof HTMLElement) new Explorer(box);
    box.classList.add("ready");
  }
}

find(document, "#theme", HTMLElement).addEventListener("click", () => {
  const { style } = document.documentElement;
  const prefersDark = matchMedia("(prefers-color-scheme: dark)").matches;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : prefersDark;
  style.colorScheme = isDark ? "light" : "dark";
});

const tabs = document.querySelectorAll("nav button");
for (const tab of tabs) {
  tab.addEventListener("click", () => {
    press(tabs, tab);
    for (const section of document.querySelectorAll("section")) {
      section.hidden = section.id !== tab.getAttribute("aria-controls");
    }
    exploreWhatIsShown();
  });
}

for (const box of document.querySelectorAll(".what-ifs")) offerWhatIfs(box);
exploreWhatIsShown();
