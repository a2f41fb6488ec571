// The profile's nodes are lines. The views show functions, and perhaps only the program's own.

import { WAITING, placeholders, profile, standsApart } from "script/data.js";
import { NONE, Tree } from "script/tree.js";

export const nodeTree = new Tree(profile.nodes.toParent.map((distance, node) => node - distance));

/** @param {number} node */
export function siteOf(node) {
  return profile.sites[profile.nodes.site[node]];
}

/**
 * A frame is a number for a function, and for whether its name is uncertain.
 * @param {number} func
 * @param {boolean} isUncertain
 */
function frameFor(func, isUncertain) {
  return 2 * func + Number(isUncertain);
}

/** @param {number} frame */
export function functionOf(frame) {
  return frame >> 1;
}

/** @param {number} frame */
export function isUncertain(frame) {
  return frame % 2 === 1;
}

/** Stacks holds each distinct start of a stack of frames once. */
export class Stacks {
  /** The innermost frame of each. @type {number[]} */
  frame = [];
  /** @type {number[]} */
  category = [];
  /** The stack that gets the samples of each node. */
  ofSamples = new Int32Array(nodeTree.parent.length);
  /** The stack that each node is in, or NONE. */
  ofNode = new Int32Array(nodeTree.parent.length);
  /** The innermost node that is shown at or above each, or NONE. */
  shownNode = new Int32Array(nodeTree.parent.length);

  /** @type {number[]} */
  #parent = [];
  /** @type {Map<number, number>} */
  #known = new Map();

  /** @param {boolean} showsAll */
  constructor(showsAll) {
    this.showsAll = showsAll;
    nodeTree.parent.forEach((parent, node) => {
      const site = siteOf(node);
      const category = profile.nodes.category[node];
      const above = parent === NONE ? NONE : this.ofNode[parent];
      if (showsAll || profile.functions[site.function].isOwn) {
        this.ofNode[node] = this.#intern(above, frameFor(site.function, site.isUncertain), category);
        this.ofSamples[node] = this.ofNode[node];
        this.shownNode[node] = node;
        return;
      }
      this.ofNode[node] = above;
      this.shownNode[node] = parent === NONE ? NONE : this.shownNode[parent];
      const needsFrame = above === NONE || standsApart(category);
      this.ofSamples[node] = needsFrame ? this.#intern(above, frameFor(placeholders[category], false), category) : above;
    });
    this.#known.clear();
    this.tree = new Tree(this.#parent);
  }

  /** @param {number} stack */
  functionAt(stack) {
    return stack === NONE ? NONE : functionOf(this.frame[stack]);
  }

  /**
   * Returns the category of a node's samples. The time in hidden frames has that of the frame which gets it.
   * @param {number} node
   */
  categoryOf(node) {
    return this.showsAll ? profile.nodes.category[node] : this.category[this.ofSamples[node]];
  }

  /**
   * Returns the function whose own time a stack's samples are. A wait is that of the function which waits.
   * @param {number} stack
   */
  ownerOf(stack) {
    const isWait = this.functionAt(stack) === placeholders[WAITING] && this.tree.parent[stack] !== NONE;
    return this.functionAt(isWait ? this.tree.parent[stack] : stack);
  }

  /**
   * @param {number} parent
   * @param {number} frame
   * @param {number} category
   */
  #intern(parent, frame, category) {
    const key = (parent + 1) * 2 * profile.functions.length + frame;
    let stack = this.#known.get(key);
    if (stack === undefined) {
      stack = this.frame.length;
      this.#known.set(key, stack);
      this.#parent.push(parent);
      this.frame.push(frame);
      this.category.push(category);
    }
    return stack;
  }
}
