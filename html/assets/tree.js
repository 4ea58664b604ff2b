// The rows of one table as a tree that can be folded, sorted and searched.

/** @import { Entry, Table } from "./figures.js" */

/**
 * @typedef {object} TreeNode
 * @property {Entry} entry
 * @property {TreeNode | undefined} parent
 * @property {TreeNode[]} children
 * @property {number} depth
 * @property {number} total
 * @property {number} own
 * @property {string} time
 * @property {boolean} isHot
 * @property {boolean} isOpen
 * @property {boolean} isMatch
 * @property {boolean} isKept It or a node below it matches the search.
 */

/** A node with this percentage of the time starts unfolded. */
const OPEN_PERCENT = 5;

/** @type {Record<string, (a: TreeNode, b: TreeNode) => number>} */
const ORDERS = {
  total: (a, b) => b.total - a.total,
  own: (a, b) => b.own - a.own,
  name: (a, b) => a.entry.name.localeCompare(b.entry.name),
  origin: (a, b) =>
    a.entry.file === b.entry.file && a.entry.file !== null
      ? a.entry.line - b.entry.line
      : a.entry.origin.localeCompare(b.entry.origin),
};

export class Tree {
  /**
   * @param {Table} table
   * @param {Entry[]} entries
   */
  constructor(table, entries) {
    /** Parents before their children. @type {TreeNode[]} */
    this.nodes = [];
    /** @type {TreeNode[]} */
    this.roots = [];
    /** @type {TreeNode[]} */
    const path = [];
    for (const [depth, entry, total, own, time, isHot] of table.rows) {
      const parent = path[depth - 1];
      /** @type {TreeNode} */
      const node = {
        ...{ entry: entries[entry], parent, children: [], depth, total, own, time, isHot },
        ...{ isOpen: depth === 0 || total >= OPEN_PERCENT, isMatch: false, isKept: true },
      };
      path[depth] = node;
      (parent?.children ?? this.roots).push(node);
      this.nodes.push(node);
    }
    this.order = { key: "", isReversed: false };
  }

  /**
   * Orders each node's children. The same key again reverses them.
   * @param {string} key
   */
  sort(key) {
    const isReversed = this.order.key === key && !this.order.isReversed;
    this.order = { key, isReversed };
    for (const siblings of [this.roots, ...this.nodes.map((node) => node.children)]) {
      siblings.sort((a, b) => (isReversed ? ORDERS[key](b, a) : ORDERS[key](a, b)));
    }
  }

  /**
   * Keeps the matching nodes, the ways to them, and what is below them.
   * @param {string} query
   * @returns {TreeNode[]} The matches.
   */
  search(query) {
    const wanted = query.toLowerCase();
    for (const node of this.nodes) {
      const text = wanted && `${node.entry.name} ${node.entry.origin}`.toLowerCase();
      node.isMatch = wanted !== "" && text.includes(wanted);
      node.isKept = wanted === "" || node.isMatch || Boolean(node.parent?.isKept);
    }
    for (let index = this.nodes.length - 1; wanted && index >= 0; index--) {
      const { parent, isKept } = this.nodes[index];
      if (parent && isKept && !parent.isKept) parent.isKept = parent.isOpen = true;
    }
    return this.nodes.filter((node) => node.isMatch);
  }

  /**
   * @param {Entry} entry
   * @returns {TreeNode | undefined} Its node with the most time, a root for preference.
   */
  nodeOf(entry) {
    const isOfEntry = (/** @type {TreeNode} */ node) => node.entry === entry;
    return this.roots.find(isOfEntry) ?? this.nodes.filter(isOfEntry).sort(ORDERS.total)[0];
  }

  /** @returns {TreeNode[]} The rows that are not folded away, from the top. */
  visible() {
    const rows = [];
    const pending = [...this.roots].reverse();
    for (let node = pending.pop(); node; node = pending.pop()) {
      if (!node.isKept) continue;
      rows.push(node);
      for (let index = node.isOpen ? node.children.length : 0; index > 0; index--) {
        pending.push(node.children[index - 1]);
      }
    }
    return rows;
  }
}

/**
 * @param {TreeNode} node
 * @returns {TreeNode[]} Outermost first.
 */
export function ancestors(node) {
  const found = [];
  for (let above = node.parent; above; above = above.parent) found.push(above);
  return found.reverse();
}

/**
 * @param {TreeNode} a
 * @param {TreeNode} b
 * @returns {TreeNode | undefined} The deepest node that is, or is above, each of them.
 */
export function commonAncestor(a, b) {
  const wayToA = new Set([...ancestors(a), a]);
  return [...ancestors(b), b].reverse().find((node) => wayToA.has(node));
}

/**
 * What a view of the tree does when the reader picks a node.
 * @typedef {object} Actions
 * @property {(node: TreeNode) => void} onSelect
 * @property {() => void} onZoom To the selected node.
 */
