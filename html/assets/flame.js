// The flame graph of the top-down tree, with its root at the top.

import { element, find } from "./dom.js";
import { ancestors } from "./tree.js";

/** @import { Actions, TreeNode } from "./tree.js" */

const FRAME_HEIGHT = 19;
/** A frame with a smaller percentage of the width could not be seen. */
const NARROWEST = 0.15;

/**
 * @param {TreeNode} node
 * @returns {string}
 */
function frameLabel({ entry }) {
  return entry.kind === "loop" ? `${entry.name} at ${entry.origin}` : entry.short_name;
}

export class Flame {
  /**
   * @param {HTMLElement} explorer
   * @param {TreeNode} root
   * @param {Actions} actions
   */
  constructor(explorer, root, actions) {
    this.box = find(explorer, ".flame", HTMLElement);
    this.sign = find(explorer, ".zoom span", HTMLElement);
    this.wayOut = find(explorer, ".zoom button", HTMLButtonElement);
    this.wayOut.addEventListener("click", () => this.zoom(root));
    this.root = root;
    this.zoomed = root;
    this.actions = actions;
    /** @type {Map<TreeNode, HTMLElement>} */
    this.frames = new Map();
    /** @type {TreeNode | undefined} */
    this.selected = undefined;
  }

  /** @param {TreeNode} node It gets the full width. */
  zoom(node) {
    this.zoomed = node;
    this.frames.clear();
    this.wayOut.disabled = node === this.root;
    this.sign.textContent =
      node === this.root
        ? "The whole run"
        : `Zoomed to ${node.total.toFixed(1)}% of the run: ${frameLabel(node)}`;
    const wayToSelected = new Set(this.selected && [...ancestors(this.selected), this.selected]);
    const canvas = element("div", "frames");
    for (const above of ancestors(node)) canvas.append(this.frame(above, 0, 100));
    const pending = [{ node, left: 0, width: 100 }];
    let deepest = 0;
    for (let next = pending.pop(); next; next = pending.pop()) {
      canvas.append(this.frame(next.node, next.left, next.width));
      deepest = Math.max(deepest, next.node.depth);
      let left = next.left;
      for (const child of next.node.children) {
        const width = (100 * child.total) / node.total || 0;
        if (width >= NARROWEST || wayToSelected.has(child))
          pending.push({ node: child, left, width });
        left += width;
      }
    }
    canvas.style.height = `${(deepest + 1) * FRAME_HEIGHT}px`;
    this.box.replaceChildren(canvas);
    // A height that changed with the zoom would move the table between the clicks of a double click.
    this.box.style.height ||= `${(deepest + 1) * FRAME_HEIGHT + 2}px`;
    this.outline();
  }

  /** @param {TreeNode | undefined} node */
  mark(node) {
    this.selected = node;
    if (node && !this.frames.has(node)) this.zoom(this.zoomed);
    else this.outline();
  }

  outline() {
    this.box.querySelector(".selected")?.classList.remove("selected");
    const frame = this.selected && this.frames.get(this.selected);
    if (!frame) return;
    frame.classList.add("selected");
    const least = frame.offsetTop + FRAME_HEIGHT - this.box.clientHeight;
    this.box.scrollTop = Math.min(frame.offsetTop, Math.max(least, this.box.scrollTop));
  }

  /**
   * @param {TreeNode} node
   * @param {number} left
   * @param {number} width
   * @returns {HTMLElement}
   */
  frame(node, left, width) {
    const { name, kind, origin } = node.entry;
    const frame = element("div", `frame ${kind}`, width > 2 ? frameLabel(node) : "");
    frame.classList.toggle("is-hot", node.isHot);
    frame.classList.toggle("match", node.isMatch);
    frame.title = `${name}\n${origin}\n${node.total.toFixed(1)}%, ${node.time}`;
    frame.style.cssText = `left:${left}%;width:${width}%;top:${node.depth * FRAME_HEIGHT}px`;
    frame.addEventListener("click", ({ detail }) => {
      if (detail === 2) this.actions.onZoom();
      else this.actions.onSelect(node);
    });
    this.frames.set(node, frame);
    return frame;
  }
}
