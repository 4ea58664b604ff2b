// The source around a function or loop, with the time of each line.

import { element, share } from "./dom.js";

/** @import { Entry, SourceFile } from "./figures.js" */

/** Stored lines this far outside the function or loop are shown too. */
const CONTEXT_LINES = 40;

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
  // Code that is deep in its file would otherwise start out of sight.
  const indents = lines.map(([number, text]) =>
    isInside(number) ? (text ?? "").search(/\S/) : -1,
  );
  const indent = new RegExp(`^ {0,${Math.min(40, ...indents.filter((width) => width >= 0))}}`);
  const rows = lines.map(([number, text, total, own], index) => {
    const code =
      text === null
        ? element("span", "muted", "(source not stored)")
        : element("code", "", text.replace(indent, ""));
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
  const first = rows.find((row) => row.classList.contains("inside"));
  box.scrollTop = first ? first.offsetTop - 3 * first.offsetHeight : 0;
}
