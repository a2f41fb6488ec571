// The boxes of a flame graph. Each finds its children only when they are needed.

import { isPlaceholder } from "script/data.js";
import { functionOf } from "script/stacks.js";
import { Sum } from "script/sum.js";
import { NONE } from "script/tree.js";

/** @import {Selection} from "script/selection.js" */

/** @typedef {{stack: number, sum: Sum}} Part The share that a box has in a stack. */

export class Box {
  sum = new Sum();
  /** @type {Part[]} */
  parts = [];
  /** @type {Box[] | undefined} */
  #children;

  /**
   * @param {Selection} selection
   * @param {boolean} isInverted Whether a box's children are its callers.
   * @param {Box | null} parent
   * @param {number} frame NONE for the root.
   */
  constructor(selection, isInverted, parent = null, frame = NONE) {
    this.selection = selection;
    this.isInverted = isInverted;
    this.parent = parent;
    this.frame = frame;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
    if (!parent) this.sum = selection.whole;
  }

  get children() {
    if (this.#children) return this.#children;
    /** @type {Map<number, Box>} */
    const byFrame = new Map();
    for (const part of this.#partsBelow()) {
      if (part.stack === NONE || part.sum.size === 0) continue;
      const frame = this.selection.stacks.frame[part.stack];
      const child = byFrame.get(frame) ?? new Box(this.selection, this.isInverted, this, frame);
      byFrame.set(frame, child);
      child.parts.push(part);
      child.sum.add(part.sum);
    }
    this.#children = [...byFrame.values()].sort(byPlace);
    return this.#children;
  }

  /** @returns {Part[]} */
  #partsBelow() {
    const { stacks, self, total } = this.selection;
    if (!this.isInverted) {
      return stacks.tree.childrenOf(this.parts.at(0)?.stack ?? NONE).map((stack) => ({ stack, sum: total[stack] }));
    }
    if (!this.parent) return self.map((sum, stack) => ({ stack, sum }));
    return this.parts.map(({ stack, sum }) => ({ stack: stacks.tree.parent[stack], sum }));
  }

  /** That of its largest part. */
  get category() {
    const largest = this.parts.reduce((a, b) => (b.sum.size > a.sum.size ? b : a));
    return this.selection.stacks.category[largest.stack];
  }

  /** How much of it was inlined into its caller, from 0 to 1. */
  get inlinedShare() {
    const { inlined, total } = this.selection;
    let weight = 0;
    for (const { stack, sum } of this.parts) weight += (sum.size * inlined[stack]) / total[stack].size;
    return weight / this.sum.size;
  }

  /** The boxes from the root down to this one. */
  get ancestry() {
    /** @type {Box[]} */
    const boxes = [this];
    for (let box = this.parent; box; box = box.parent) boxes.push(box);
    return boxes.reverse();
  }

  /** The frames that lead from the root to this box. */
  get path() {
    return this.ancestry.slice(1).map((box) => box.frame);
  }

  /**
   * Follows a path for as long as it has samples.
   * @param {number[]} path
   */
  follow(path) {
    /** @type {Box} */
    let box = this;
    for (const frame of path) {
      const next = box.children.find((child) => child.frame === frame);
      if (!next) break;
      box = next;
    }
    return box;
  }
}

/**
 * Puts functions before placeholders, and the widest of each first.
 * @param {Box} a
 * @param {Box} b
 */
function byPlace(a, b) {
  const placeholdersLast = Number(isPlaceholder(functionOf(a.frame))) - Number(isPlaceholder(functionOf(b.frame)));
  return placeholdersLast || b.sum.size - a.sum.size || a.frame - b.frame;
}
