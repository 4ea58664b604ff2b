// Shows a tree as a table. Only the rows in sight are in the DOM, so its size does not matter.

import { element, find, indentation, share } from "./dom.js";
import { ancestors } from "./tree.js";

/** @import { Actions, Tree, TreeNode } from "./tree.js" */

/** As in the style sheet. */
const ROW_HEIGHT = 22;
const ROWS_DRAWN = 80;
/** Deeper rows are indented by less, to leave their names room. */
const ROOMY_DEPTH = 12;

/**
 * @param {number} depth
 * @returns {number}
 */
function levels(depth) {
  return Math.min(depth, ROOMY_DEPTH) + Math.max(0, depth - ROOMY_DEPTH) / 2;
}

export class Grid {
  /**
   * @param {HTMLElement} box
   * @param {Tree} tree
   * @param {Actions} actions
   */
  constructor(box, tree, actions) {
    this.box = box;
    this.body = find(box, ".rows", HTMLElement);
    this.tree = tree;
    this.actions = actions;
    this.deepest = 0;
    this.rows = tree.visible();
    /** @type {TreeNode | undefined} */
    this.selected = undefined;
    this.rowId = `row-in-${box.closest("section")?.id}`;
    box.addEventListener("scroll", () => this.draw());
    box.addEventListener("keydown", (event) => {
      if (event.target === box && this.move(event.key)) event.preventDefault();
    });
  }

  /** Call this after the tree has changed. */
  refresh() {
    this.rows = this.tree.visible();
    this.deepest = this.rows.reduce((most, node) => Math.max(most, node.depth), 1);
    this.draw();
  }

  /**
   * Unfolds the way to `node`, and scrolls it into sight.
   * @param {TreeNode | undefined} node
   */
  select(node) {
    if (!node) return;
    for (const above of ancestors(node)) above.isOpen = true;
    this.selected = node;
    this.refresh();
    const top = this.rows.indexOf(node) * ROW_HEIGHT;
    const least = top + 2 * ROW_HEIGHT - this.box.clientHeight;
    const nearest = Math.min(top, Math.max(least, this.box.scrollTop));
    // After a jump, the rows below matter as much as those above.
    const isJump = Math.abs(nearest - this.box.scrollTop) > ROW_HEIGHT;
    this.box.scrollTop = isJump ? (top + least) / 2 : nearest;
    this.draw();
    this.actions.onSelect(node);
  }

  /**
   * @param {string} key
   * @returns {boolean} Whether the key means something here.
   */
  move(key) {
    const node = this.selected;
    const at = node ? this.rows.indexOf(node) : -1;
    const page = Math.floor(this.box.clientHeight / ROW_HEIGHT) - 2;
    /** @type {Record<string, number>} */
    const steps = {
      ...{ ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page },
      ...{ End: Infinity, Home: -Infinity },
    };
    if (key in steps) {
      this.select(this.rows[Math.max(0, Math.min(at + steps[key], this.rows.length - 1))]);
    } else if (node && (key === "ArrowRight" || key === "ArrowLeft")) {
      const opens = key === "ArrowRight";
      const folds = node.children.length > 0 && node.isOpen !== opens;
      if (folds) node.isOpen = opens;
      const next = opens ? node.children.find((child) => child.isKept) : node.parent;
      this.select(folds ? node : next);
    } else {
      return false;
    }
    return true;
  }

  draw() {
    this.body.style.height = `${this.rows.length * ROW_HEIGHT}px`;
    const first = Math.max(0, Math.floor(this.box.scrollTop / ROW_HEIGHT) - 10);
    const shown = this.rows.slice(first, first + ROWS_DRAWN);
    this.body.style.paddingTop = `${first * ROW_HEIGHT}px`;
    this.body.replaceChildren(...shown.map((node, index) => this.row(node, first + index)));
    this.box.ariaRowCount = String(this.rows.length + 1);
    this.box.setAttribute("aria-activedescendant", this.rowId);
  }

  /**
   * @param {TreeNode} node
   * @param {number} index
   * @returns {HTMLElement}
   */
  row(node, index) {
    const { entry, depth } = node;
    const arrow = node.isOpen ? "▾" : "▸";
    const toggle = element("span", "toggle", node.children.length > 0 ? arrow : "");
    const name = element(
      "span",
      "name",
      toggle,
      element(node.isMatch ? "mark" : "span", entry.kind, entry.short_name),
    );
    if (node.isHot) name.append(element("span", "hot", "hot"));
    name.append(element("span", "muted", entry.note));
    name.style.paddingLeft = indentation(levels(depth), levels(this.deepest), "10px");
    const cells = [
      ...[share(node.total), share(node.own), element("span", "time", node.time)],
      ...[name, element("span", "muted", entry.origin)],
    ];
    for (const cell of cells) cell.role = "gridcell";
    const row = element("div", "row", ...cells);
    row.role = "row";
    row.title = `${entry.name}\n${entry.origin}`;
    row.ariaLevel = String(depth + 1);
    row.ariaRowIndex = String(index + 2);
    row.ariaSelected = String(node === this.selected);
    if (node === this.selected) row.id = this.rowId;
    if (node.children.length > 0) row.ariaExpanded = String(node.isOpen);
    row.addEventListener("click", (event) => {
      // The first click replaced the row, so no `dblclick` would reach it.
      if (event.detail === 2 && event.target !== toggle) return this.actions.onZoom();
      if (event.target === toggle) node.isOpen = !node.isOpen;
      this.select(node);
    });
    return row;
  }
}
