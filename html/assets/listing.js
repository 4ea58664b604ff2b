// The source around a function or loop, with the time of each line.

import { element, indentation, share } from "./dom.js";

/** @import { Entry, SourceFile } from "./figures.js" */

/** Stored lines this far outside the function or loop are shown too. */
const CONTEXT_LINES = 40;
/** In pixels: the heading and two lines above the first line, and one below the hottest. */
const ROOM_ABOVE = 66;
const ROOM_BELOW = 22;

/**
 * @param {HTMLElement} box
 * @param {Entry} entry
 * @param {SourceFile[]} files
 */
export function showSource(box, entry, files) {
  const file = entry.file === null ? undefined : files[entry.file];
  const lines = (file?.lines ?? []).filter(
    ([number]) => number >= entry.line - CONTEXT_LINES && number <= entry.end_line + CONTEXT_LINES,
  );
  if (!file || lines.length === 0) {
    const why = entry.kind === "machine-loop" ? "This loop was found in machine code. " : "";
    box.replaceChildren(element("p", "muted", `${why}The result has no source for ${entry.name}.`));
    return;
  }
  const isInside = (/** @type {number} */ line) => line >= entry.line && line <= entry.end_line;
  const titles = ["Total", "Self", "Line", file.name].map((title) => element("span", "", title));
  const indents = lines.map(([, text]) => (text ?? "").search(/\S/));
  const least = indents.reduce((a, b) => (b < 0 ? a : Math.min(a, b)), Infinity);
  const most = indents.reduce((a, b) => Math.max(a, b));
  const rows = lines.map(([number, text, total, own], index) => {
    const code =
      text === null
        ? element("span", "muted", "(source not stored)")
        : element("code", "", text.trimStart());
    // As padding, the indentation also holds for the rest of a folded line.
    code.style.paddingLeft = indentation(Math.max(0, indents[index] - least), most - least, "1ch");
    const row = element(
      "div",
      "row",
      share(total),
      share(own),
      element("span", "time muted", `${number}`),
      code,
    );
    row.classList.toggle("inside", isInside(number));
    row.classList.toggle("after-gap", index > 0 && lines[index - 1][0] !== number - 1);
    return row;
  });
  box.replaceChildren(element("div", "row heading", ...titles), ...rows);
  const inside = [...lines.keys()].filter((index) => isInside(lines[index][0]));
  if (inside.length === 0) return box.scrollTo(0, 0);
  const hottest = rows[inside.reduce((a, b) => (lines[b][2] > lines[a][2] ? b : a))];
  const toFirst = rows[inside[0]].offsetTop - ROOM_ABOVE;
  const toHottest = hottest.offsetTop + hottest.offsetHeight + ROOM_BELOW - box.clientHeight;
  box.scrollTop = Math.max(toFirst, toHottest);
}
