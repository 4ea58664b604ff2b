// Joins a survey's table, flame graph, source and toolbar.

import { find, press } from "./dom.js";
import { readFigures } from "./figures.js";
import { Flame } from "./flame.js";
import { Grid } from "./grid.js";
import { showSource } from "./listing.js";
import { Tree } from "./tree.js";

/** @import { TreeNode } from "./tree.js" */

export class Explorer {
  /** @param {HTMLElement} box */
  constructor(box) {
    this.box = box;
    this.figures = readFigures(find(box, "script", HTMLScriptElement));
    /** Each table's tree, once it has been shown. @type {Tree[]} */
    this.trees = [new Tree(this.figures.tables[0], this.figures.entries)];
    this.query = find(box, "input", HTMLInputElement);
    this.views = [...box.querySelectorAll(".views button")];
    this.flame = new Flame(find(box, ".flame", HTMLElement), this.trees[0].roots[0], (node) => {
      if (!node.isKept) this.query.value = "";
      if (!node.isKept || this.grid.tree !== this.trees[0]) this.show(0);
      this.grid.select(node);
    });
    this.grid = new Grid(find(box, ".grid", HTMLElement), this.trees[0], (node) => {
      this.flame.mark(node);
      showSource(find(box, ".listing", HTMLElement), node.entry, this.figures.files);
    });
    this.listen();
    this.show(0);
    this.nextHot();
  }

  listen() {
    const { box, grid } = this;
    for (const [index, button] of this.views.entries()) {
      button.addEventListener("click", () => this.show(index));
    }
    for (const button of grid.box.querySelectorAll("button")) {
      button.addEventListener("click", () => {
        grid.tree.sort(button.dataset.key ?? "");
        this.refresh();
      });
    }
    find(box, ".next-hot", HTMLElement).addEventListener("click", () => this.nextHot());
    find(box, ".unfold", HTMLElement).addEventListener("click", () => {
      for (const node of grid.tree.nodes) node.isOpen = true;
      this.refresh();
    });
    this.query.addEventListener("input", () => this.search());
    grid.body.addEventListener("dblclick", () => this.zoom());
    document.addEventListener("keydown", (event) => {
      const isPlain = !event.ctrlKey && !event.metaKey && !event.altKey;
      if (isPlain && !box.closest("[hidden]") && this.key(event)) event.preventDefault();
    });
  }

  /**
   * @param {KeyboardEvent} event
   * @returns {boolean} Whether the key means something here.
   */
  key({ key, target }) {
    if (target === this.query) {
      if (key !== "Enter") return false;
      this.selectNext((node) => node.isMatch);
    } else if (key === "h") {
      this.nextHot();
      this.grid.box.focus({ preventScroll: true });
    } else if (key === "/") {
      this.query.focus();
    } else if (key === "Enter" && target === this.grid.box) {
      this.zoom();
    } else if (key === "Escape") {
      this.flame.zoom(this.flame.root);
    } else {
      return false;
    }
    return true;
  }

  /** @param {number} index */
  show(index) {
    const table = this.figures.tables[index];
    this.trees[index] ??= new Tree(table, this.figures.entries);
    this.grid.tree = this.trees[index];
    press(this.views, this.views[index]);
    find(this.box, ".caveat", HTMLElement).textContent = table.caveat;
    this.search();
    this.grid.select(this.grid.rows[0]);
  }

  search() {
    const query = this.query.value;
    const count = this.grid.tree.search(query).length;
    if (this.grid.tree !== this.trees[0]) this.trees[0].search(query);
    find(this.box, "output", HTMLElement).textContent =
      query && `${count.toLocaleString("en")} found`;
    this.grid.box.scrollTop = 0;
    this.refresh();
  }

  refresh() {
    const { key, isReversed } = this.grid.tree.order;
    for (const button of this.grid.box.querySelectorAll("button")) {
      const direction = ["total", "own"].includes(key) === isReversed ? "ascending" : "descending";
      button.parentElement?.setAttribute(
        "aria-sort",
        button.dataset.key === key ? direction : "none",
      );
    }
    this.grid.refresh();
    this.flame.zoom(this.flame.zoomed);
  }

  zoom() {
    const node = this.grid.selected;
    if (node && this.grid.tree === this.trees[0]) this.flame.zoom(node);
  }

  nextHot() {
    this.selectNext((node) => node.isHot && node.isKept);
  }

  /** @param {(node: TreeNode) => boolean} isWanted */
  selectNext(isWanted) {
    const { tree, selected } = this.grid;
    const at = selected ? tree.nodes.indexOf(selected) : -1;
    const later = tree.nodes.find((node, index) => index > at && isWanted(node));
    this.grid.select(later ?? tree.nodes.find(isWanted));
  }
}
