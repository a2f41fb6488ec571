import { Sum, addTo } from "script/sum.js";

/** NONE is the parent of the outermost nodes, and ends each list of children. */
export const NONE = -1;

/** A Tree has numbered nodes, each after its parent. */
export class Tree {
  /** @param {number[]} parent */
  constructor(parent) {
    this.parent = parent;
    // The list of the outermost nodes comes first, so each index is one more than its node's.
    this.firstChild = new Int32Array(parent.length + 1).fill(NONE);
    this.nextSibling = new Int32Array(parent.length);
    parent.forEach((above, node) => {
      this.nextSibling[node] = this.firstChild[above + 1];
      this.firstChild[above + 1] = node;
    });
  }

  /** @param {number} node */
  childrenOf(node) {
    const children = [];
    for (let child = this.firstChild[node + 1]; child !== NONE; child = this.nextSibling[child]) children.push(child);
    return children;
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

  emptySums() {
    return this.parent.map(() => new Sum());
  }

  /**
   * Returns the sum of each node with all below it.
   * @param {Sum[]} self
   */
  totalsOf(self) {
    const total = this.emptySums();
    for (let node = total.length - 1; node >= 0; node--) {
      total[node].add(self[node]);
      if (this.parent[node] !== NONE) total[this.parent[node]].add(total[node]);
    }
    return total;
  }

  /**
   * Sums up totals by a key. Below a node, its key does not count again, so recursion adds nothing twice.
   * @param {Sum[]} total
   * @param {(node: number) => number} keyOf Returns NONE for a node to pass over.
   */
  sumBy(total, keyOf) {
    /** @type {Map<number, Sum>} */
    const sums = new Map();
    /** The node at which each key is open on the present path. @type {Map<number, number>} */
    const openAt = new Map();
    /** @param {number} node */
    const enter = (node) => {
      const key = keyOf(node);
      if (key === NONE || (openAt.get(key) ?? NONE) !== NONE) return;
      openAt.set(key, node);
      addTo(sums, key, total[node]);
    };
    /** @param {number} node */
    const leave = (node) => {
      const key = keyOf(node);
      if (key !== NONE && openAt.get(key) === node) openAt.set(key, NONE);
    };
    this.walk(enter, leave);
    return sums;
  }

  /**
   * Visits all nodes depth first. Stacks may be too deep for recursion.
   * @param {(node: number) => void} enter
   * @param {(node: number) => void} leave
   */
  walk(enter, leave) {
    let above = NONE;
    let node = this.firstChild[0];
    while (node !== NONE || above !== NONE) {
      if (node !== NONE) {
        enter(node);
        above = node;
        node = this.firstChild[node + 1];
      } else {
        leave(above);
        node = this.nextSibling[above];
        above = this.parent[above];
      }
    }
  }
}
