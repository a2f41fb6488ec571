import { WAITING, profile, times } from "script/data.js";
import { nodeTree, siteOf } from "script/stacks.js";
import { Sum, addTo } from "script/sum.js";

/** @import {Stacks} from "script/stacks.js" */
/** @import {State} from "script/state.js" */

export const MICROSECONDS = 1e6;

/**
 * Returns the sum of the selected samples at each node.
 * @param {State} state
 */
function weighNodes(state) {
  const self = nodeTree.emptySums();
  const from = Math.round((state.from ?? -Infinity) * MICROSECONDS);
  const to = Math.round((state.to ?? Infinity) * MICROSECONDS);
  profile.tracks.forEach((track, index) => {
    if (state.tracks.length > 0 && !state.tracks.includes(index)) return;
    for (let i = 0; i < track.node.length; i++) {
      const sum = self[track.node[i]];
      const isWait = profile.nodes.category[track.node[i]] === WAITING;
      const weight = track.gap ? partWithin(from, to, times[index][i], track.weight[i], isWait) : track.weight[i];
      if (track.isBase) sum.before -= weight;
      else sum.after += weight;
      sum.samples += track.count?.[i] ?? 0;
    }
  });
  return self;
}

/**
 * Returns how much of a sample's weight lies between two times. Only a wait is split.
 * @param {number} from
 * @param {number} to
 * @param {number} time
 * @param {number} weight
 * @param {boolean} isWait
 */
function partWithin(from, to, time, weight, isWait) {
  if (!isWait) return from <= time && time <= to ? weight : 0;
  const cutFromStart = Math.max(weight - (time - from) * 1000, 0);
  const cutFromEnd = Math.max((time - to) * 1000, 0);
  return Math.max(weight - cutFromStart - cutFromEnd, 0);
}

/** A Selection is the samples of some threads at some time, summed up in every way that the views need. */
export class Selection {
  whole = new Sum();
  /** @type {Map<number, Sum>} */
  byCategory = new Map();
  /** The time in each function itself. @type {Map<number, Sum>} */
  selfByFunction = new Map();

  /**
   * @param {Stacks} stacks
   * @param {State} state
   */
  constructor(stacks, state) {
    this.stacks = stacks;
    this.nodeSelf = weighNodes(state);
    this.nodeTotal = nodeTree.totalsOf(this.nodeSelf);
    this.self = stacks.tree.emptySums();
    /** How much of each stack's total its innermost function spent inlined. */
    this.inlined = new Float64Array(this.self.length);
    this.nodeSelf.forEach((sum, node) => {
      this.whole.add(sum);
      this.self[stacks.ofSamples[node]].add(sum);
      addTo(this.byCategory, stacks.categoryOf(node), sum);
      if (stacks.shownNode[node] === node && siteOf(node).isInlined) {
        this.inlined[stacks.ofNode[node]] += this.nodeTotal[node].size;
      }
    });
    this.total = stacks.tree.totalsOf(this.self);
    this.self.forEach((sum, stack) => addTo(this.selfByFunction, stacks.ownerOf(stack), sum));
    this.totalByFunction = this.sumBy((stack) => stacks.functionAt(stack));
  }

  /** @param {(stack: number) => number} keyOf */
  sumBy(keyOf) {
    return this.stacks.tree.sumBy(this.total, keyOf);
  }
}
