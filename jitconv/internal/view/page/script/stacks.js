// The profile's nodes are lines. The views show functions, and perhaps only the program's own.

import { WAITING, isWaiting, profile } from "script/data.js";
import { NONE, Tree } from "script/tree.js";

export const nodeTree = new Tree(profile.nodes.toParent.map((distance, node) => node - distance));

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

/** A node adds at most one stack for its frame, and one for its owner. */
const MOST_STACKS = 2 * nodeTree.length;

/** Stacks holds each distinct start of a stack of frames once. */
export class Stacks {
  /** The stack that gets the samples of each node. */
  ofSamples = new Int32Array(nodeTree.length);
  /** The stack that each node is in, or NONE. */
  ofNode = new Int32Array(nodeTree.length);
  /** The innermost node that is shown at or above each, or NONE. */
  shownNode = new Int32Array(nodeTree.length);

  // These are by stack.
  /** The innermost frame. */
  frame = new Int32Array(MOST_STACKS);
  category = new Uint8Array(MOST_STACKS);
  #parent = new Int32Array(MOST_STACKS);
  /** Each stack's children form a list, which is faster to search than one map of millions. That of NONE comes first. */
  #firstChild = new Int32Array(MOST_STACKS + 1).fill(NONE);
  #nextSibling = new Int32Array(MOST_STACKS);
  #count = 0;

  /** @param {boolean} showsAll */
  constructor(showsAll) {
    this.showsAll = showsAll;
    const isShown = profile.sites.map((site) => showsAll || profile.functions[site.function].isOwn);
    const frameOf = profile.sites.map((site) => frameFor(site.function, site.isUncertain));
    for (let node = 0; node < nodeTree.length; node++) {
      const parent = nodeTree.parent[node];
      const site = profile.nodes.site[node];
      const category = profile.nodes.category[node];
      const above = parent === NONE ? NONE : this.ofNode[parent];
      const owner = showsAll ? site : profile.nodes.owner[node];
      if (!isShown[site]) {
        this.ofNode[node] = above;
        this.shownNode[node] = parent === NONE ? NONE : this.shownNode[parent];
        this.ofSamples[node] = this.#endingIn(frameOf[owner], above);
        continue;
      }
      const isOwnersWait = category === WAITING && owner !== site;
      const caller = isOwnersWait ? this.#endingIn(frameOf[owner], above) : above;
      this.ofNode[node] = this.#intern(caller, frameOf[site], category);
      this.shownNode[node] = node;
      this.ofSamples[node] = isOwnersWait ? this.ofNode[node] : this.#endingIn(frameOf[owner], this.ofNode[node]);
    }
    this.tree = new Tree(this.#parent.subarray(0, this.#count));
  }

  /** @param {number} stack */
  childrenOf(stack) {
    const children = [];
    for (let child = this.#firstChild[stack + 1]; child !== NONE; child = this.#nextSibling[child]) {
      children.push(child);
    }
    return children.reverse();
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
   * Returns the stack whose own time a stack's samples are. A wait is that of the function which waits.
   * @param {number} stack
   */
  owningStack(stack) {
    const isWait = isWaiting(this.functionAt(stack)) && this.tree.parent[stack] !== NONE;
    return isWait ? this.tree.parent[stack] : stack;
  }

  /** @param {number} stack */
  ownerOf(stack) {
    return this.functionAt(this.owningStack(stack));
  }

  /**
   * Returns a stack with its owner's frame added, unless it ends in that function already.
   * @param {number} frame
   * @param {number} stack
   */
  #endingIn(frame, stack) {
    const func = functionOf(frame);
    return this.functionAt(stack) === func ? stack : this.#intern(stack, frame, profile.functions[func].category);
  }

  /**
   * @param {number} parent
   * @param {number} frame
   * @param {number} category
   */
  #intern(parent, frame, category) {
    let stack = this.#firstChild[parent + 1];
    while (stack !== NONE && this.frame[stack] !== frame) stack = this.#nextSibling[stack];
    if (stack !== NONE) return stack;
    stack = this.#count++;
    this.#parent[stack] = parent;
    this.frame[stack] = frame;
    this.category[stack] = category;
    this.#nextSibling[stack] = this.#firstChild[parent + 1];
    this.#firstChild[parent + 1] = stack;
    return stack;
  }
}
