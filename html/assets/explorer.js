// Joins a survey's table, flame graph, source and toolbar.

import { find, press } from "./dom.js";
import { readFigures } from "./figures.js";
import { Flame } from "./flame.js";
import { Grid } from "./grid.js";
import { showSource } from "./listing.js";
import { commonAncestor, Tree } from "./tree.js";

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
    const [root] = this.trees[0].roots;
    /** The selection as a node of the top-down tree, which outlasts a change of view. */
    this.place = root;
    const actions = { onZoom: () => this.zoom() };
    this.flame = new Flame(box, root, { ...actions, onSelect: (node) => this.selectFrame(node) });
    this.grid = new Grid(find(box, ".grid", HTMLElement), this.trees[0], {
      ...actions,
      onSelect: (node) => this.follow(node),
    });
    this.listen();
  }

  /** @returns {Record<string, string>} */
  save() {
    const { tree, selected } = this.grid;
    const [topDown] = this.trees;
    const { zoomed, root } = this.flame;
    return {
      view: tree === topDown ? "" : String(this.trees.indexOf(tree)),
      frame: String(topDown.nodes.indexOf(this.place)),
      row: tree === topDown || !selected ? "" : String(tree.nodes.indexOf(selected)),
      zoom: zoomed === root ? "" : String(topDown.nodes.indexOf(zoomed)),
      search: this.query.value,
    };
  }

  /** @param {URLSearchParams} state */
  restore(state) {
    const number = (/** @type {string} */ name) => Number.parseInt(state.get(name) ?? "", 10);
    const { nodes } = this.trees[0];
    this.query.value = state.get("search") ?? "";
    this.place = nodes[number("frame")] ?? nodes.find((node) => node.isHot) ?? this.flame.root;
    this.show(this.views[number("view")] ? number("view") : 0);
    this.grid.select(this.grid.tree.nodes[number("row")]);
    this.flame.zoom(nodes[number("zoom")] ?? this.flame.root);
  }

  /** @param {TreeNode} node */
  selectFrame(node) {
    if (!node.isKept) this.query.value = "";
    this.place = node;
    if (!node.isKept || this.grid.tree !== this.trees[0]) this.show(0);
    else this.grid.select(node);
  }

  /**
   * Brings the flame graph and the source to `node`, which may be of any view.
   * @param {TreeNode} node
   */
  follow(node) {
    const [topDown] = this.trees;
    if (this.grid.tree === topDown) this.place = node;
    if (this.place.entry !== node.entry) this.place = topDown.nodeOf(node.entry) ?? this.place;
    // A module has no frame.
    this.flame.mark(this.place.entry === node.entry ? this.place : undefined);
    const around = commonAncestor(this.flame.zoomed, this.place) ?? this.flame.root;
    if (around !== this.flame.zoomed) this.flame.zoom(around);
    showSource(find(this.box, ".listing", HTMLElement), node.entry, this.figures.files);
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
    if (key === "Escape") {
      this.query.value = "";
      this.search();
      this.grid.select(this.grid.selected);
      this.flame.zoom(this.flame.root);
      if (target === this.query) this.grid.box.focus({ preventScroll: true });
    } else if (target === this.query) {
      if (key !== "Enter") return false;
      this.selectNext((node) => node.isMatch);
    } else if (key === "h") {
      this.nextHot();
      this.grid.box.focus({ preventScroll: true });
    } else if (key === "/") {
      this.query.focus();
    } else if (key === "Enter" && target === this.grid.box) {
      this.zoom();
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
    this.grid.selected = undefined;
    this.search();
    const node = index === 0 ? this.place : this.grid.tree.nodeOf(this.place.entry);
    if (node) this.grid.select(node);
    else this.follow(this.place);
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
    if (this.flame.selected) this.flame.zoom(this.flame.selected);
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
