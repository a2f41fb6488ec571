// The boxes of a flame graph. Each finds its children only when they are needed.

import { isPlaceholder } from "script/data.js";
import { functionOf } from "script/stacks.js";
import { Sum } from "script/sum.js";
import { NONE } from "script/tree.js";

/** @import {Selection} from "script/selection.js" */

export class Box {
  sum = new Sum();
  /** The stacks that end in this box's frame. @type {number[]} */
  stacks = [];
  /** In an inverted graph, the stack in which the samples for each of those were taken. @type {number[]} */
  #leaves = [];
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
    const { stacks, self, total } = this.selection;
    /**
     * @param {number} stack
     * @param {number} leaf
     */
    const add = (stack, leaf) => {
      const sum = this.isInverted ? self.at(leaf) : total.at(stack);
      if (stack === NONE || sum.size === 0) return;
      const frame = stacks.frame[stack];
      const child = byFrame.get(frame) ?? new Box(this.selection, this.isInverted, this, frame);
      byFrame.set(frame, child);
      child.stacks.push(stack);
      child.#leaves.push(leaf);
      child.sum.add(sum);
    };
    if (!this.isInverted) stacks.childrenOf(this.stacks.at(0) ?? NONE).forEach((stack) => add(stack, NONE));
    else if (!this.parent) self.used().forEach((stack) => add(stack, stack));
    else this.stacks.forEach((stack, i) => add(stacks.tree.parent[stack], this.#leaves[i]));
    this.#children = [...byFrame.values()].sort(byPlace);
    return this.#children;
  }

  /** That of the largest of its stacks. */
  get category() {
    const { stacks, total } = this.selection;
    return stacks.category[this.stacks.reduce((a, b) => (total.sizeAt(b) > total.sizeAt(a) ? b : a))];
  }

  /** How much of its stacks' time it was inlined into its caller, from 0 to 1. */
  get inlinedShare() {
    let inlined = 0;
    let whole = 0;
    for (const stack of this.stacks) {
      inlined += this.selection.inlined[stack];
      whole += this.selection.total.sizeAt(stack);
    }
    return inlined / whole;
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
