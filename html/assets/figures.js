// A survey's figures, as `report/src/survey/outline.rs` writes them.

/**
 * @typedef {object} Entry
 * @property {string} name
 * @property {string} short_name
 * @property {string} note
 * @property {string} origin
 * @property {"loop" | "machine-loop" | "function" | "other"} kind
 * @property {number | null} file
 * @property {number} line
 * @property {number} end_line
 */

/** @typedef {[depth: number, entry: number, total: number, own: number, time: string, isHot: boolean]} Row */
/** @typedef {{title: string, caveat: string, rows: Row[]}} Table */
/** @typedef {[number: number, text: string | null, total: number, own: number]} Line */
/** @typedef {{name: string, lines: Line[]}} SourceFile */
/** @typedef {{entries: Entry[], tables: Table[], files: SourceFile[]}} Figures */

/**
 * @param {HTMLScriptElement} script
 * @returns {Figures}
 */
export function readFigures(script) {
  return JSON.parse(script.text);
}
