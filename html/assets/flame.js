// The flame graph of the top-down tree, with its root at the top.

import { element } from "./dom.js";
import { ancestors } from "./tree.js";

/** @import { TreeNode } from "./tree.js" */

const FRAME_HEIGHT = 19;
/** A frame with a smaller percentage of the width could not be seen. */
const NARROWEST = 0.15;

export class Flame {
  /**
   * @param {HTMLElement} box
   * @param {TreeNode} root
   * @param {(node: TreeNode) => void} onSelect
   */
  constructor(box, root, onSelect) {
    this.box = box;
    this.root = root;
    this.zoomed = root;
    this.onSelect = onSelect;
    /** @type {Map<TreeNode, HTMLElement>} */
    this.frames = new Map();
    /** @type {TreeNode | undefined} */
    this.selected = undefined;
  }

  /** @param {TreeNode} node It gets the full width. */
  zoom(node) {
    this.zoomed = node;
    this.frames.clear();
    const canvas = element("div", "frames");
    for (const above of ancestors(node)) canvas.append(this.frame(above, 0, 100));
    const pending = [{ node, left: 0, width: 100 }];
    let deepest = 0;
    for (let next = pending.pop(); next; next = pending.pop()) {
      canvas.append(this.frame(next.node, next.left, next.width));
      deepest = Math.max(deepest, next.node.depth);
      let left = next.left;
      for (const child of next.node.children) {
        const width = (100 * child.total) / node.total;
        if (width >= NARROWEST) pending.push({ node: child, left, width });
        left += width;
      }
    }
    canvas.style.height = `${(deepest + 1) * FRAME_HEIGHT}px`;
    this.box.replaceChildren(canvas);
    this.mark(this.selected);
  }

  /** @param {TreeNode | undefined} node */
  mark(node) {
    this.box.querySelector(".selected")?.classList.remove("selected");
    this.selected = node;
    const frame = node && this.frames.get(node);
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
    const label = kind === "loop" ? `${name} at ${origin}` : node.entry.short_name;
    const frame = element("div", `frame ${kind}`, width > 2 ? label : "");
    frame.classList.toggle("is-hot", node.isHot);
    frame.classList.toggle("match", node.isMatch);
    frame.title = `${name}\n${origin}\n${node.total.toFixed(1)}%, ${node.time}`;
    frame.style.cssText = `left:${left}%;width:${width}%;top:${node.depth * FRAME_HEIGHT}px`;
    frame.addEventListener("click", () => this.onSelect(node));
    frame.addEventListener("dblclick", () => this.zoom(node));
    this.frames.set(node, frame);
    return frame;
  }
}
