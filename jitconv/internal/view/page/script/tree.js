import { Sums } from "script/sum.js";

/** NONE is the parent of the outermost nodes. */
export const NONE = -1;

/** A Tree has numbered nodes, each after its parent. */
export class Tree {
  /** How many nodes each one stands for, with all below it. */
  #size;
  /** The nodes in depth-first order, in which those below a node follow it at once. */
  #order;

  /** @param {Int32Array} parent */
  constructor(parent) {
    this.parent = parent;
    this.length = parent.length;
    this.#size = new Int32Array(this.length).fill(1);
    for (let node = this.length - 1; node >= 0; node--) {
      if (parent[node] !== NONE) this.#size[parent[node]] += this.#size[node];
    }
    this.#order = new Int32Array(this.length);
    /** Where the next child of each node goes. That of NONE comes first. */
    const nextPlace = new Int32Array(this.length + 1);
    for (let node = 0; node < this.length; node++) {
      const place = nextPlace[parent[node] + 1];
      this.#order[place] = node;
      nextPlace[parent[node] + 1] = place + this.#size[node];
      nextPlace[node + 1] = place + 1;
    }
  }

  /**
   * Returns a node and its ancestors, from the inside out.
   * @param {number} node
   */
  ancestryOf(node) {
    const nodes = [];
    for (; node !== NONE; node = this.parent[node]) nodes.push(node);
    return nodes;
  }

  /**
   * Returns the sum of each node with all below it.
   * @param {Sums} self
   */
  totalsOf(self) {
    const total = new Sums(this.length);
    for (let node = this.length - 1; node >= 0; node--) {
      total.add(node, self, node);
      if (this.parent[node] !== NONE) total.add(this.parent[node], total, node);
    }
    return total;
  }

  /**
   * Sums up totals by a key. Below a node, its key does not count again, so recursion adds nothing twice.
   * @param {Sums} total
   * @param {number} keys How many there are.
   * @param {(node: number) => number} keyOf Returns NONE for a node to pass over.
   */
  sumBy(total, keys, keyOf) {
    const sums = new Sums(keys);
    const countedUntil = new Int32Array(keys);
    for (let place = 0; place < this.length; place++) {
      const node = this.#order[place];
      const key = keyOf(node);
      if (key === NONE || place < countedUntil[key]) continue;
      countedUntil[key] = place + this.#size[node];
      sums.add(key, total, node);
    }
    return sums.toMap();
  }
}
