import { WAITING, profile, times } from "script/data.js";
import { isUncertain, nodeTree } from "script/stacks.js";
import { Sums } from "script/sum.js";
import { NONE } from "script/tree.js";

/** @import {Stacks} from "script/stacks.js" */
/** @import {Sum} from "script/sum.js" */
/** @import {State} from "script/state.js" */

export const MICROSECONDS = 1e6;

/**
 * Returns the sum of the selected samples at each node.
 * @param {State} state
 */
function weighNodes(state) {
  const self = new Sums(nodeTree.length);
  const from = Math.round((state.from ?? -Infinity) * MICROSECONDS);
  const to = Math.round((state.to ?? Infinity) * MICROSECONDS);
  profile.tracks.forEach((track, index) => {
    if (state.tracks.length > 0 && !state.tracks.includes(index)) return;
    for (let i = 0; i < track.node.length; i++) {
      const node = track.node[i];
      const isWait = profile.nodes.category[node] === WAITING;
      const weight = profile.hasTimes ? partWithin(from, to, times[index][i], track.weight[i], isWait) : track.weight[i];
      if (track.isBase) self.before[node] -= weight;
      else self.after[node] += weight;
      if (profile.isComparison) self.samples[node] += track.count[i];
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
  /**
   * @param {Stacks} stacks
   * @param {State} state
   */
  constructor(stacks, state) {
    this.stacks = stacks;
    this.nodeSelf = weighNodes(state);
    this.nodeTotal = nodeTree.totalsOf(this.nodeSelf);
    this.self = this.nodeSelf.grouped(stacks.tree.length, (node) => stacks.ofSamples[node]);
    this.total = stacks.tree.totalsOf(this.self);

    const byCategory = this.nodeSelf.grouped(profile.categories.length, (node) => stacks.categoryOf(node));
    this.whole = byCategory.grouped(1, () => 0).at(0);
    this.byCategory = byCategory.toMap();
    this.selfByFunction = this.self.grouped(profile.functions.length, (stack) => stacks.ownerOf(stack)).toMap();

    /** How much of each stack's total its innermost function spent inlined. */
    this.inlined = new Float64Array(stacks.tree.length);
    for (let node = 0; node < nodeTree.length; node++) {
      if (stacks.shownNode[node] === node && profile.sites[profile.nodes.site[node]].isInlined) {
        this.inlined[stacks.ofNode[node]] += this.nodeTotal.sizeAt(node);
      }
    }
  }

  /** @type {Map<number, Sum> | undefined} */
  #totalByFunction;

  get totalByFunction() {
    return (this.#totalByFunction ??= this.sumByFunction((stack) => this.stacks.functionAt(stack)));
  }

  /** @type {Map<number, number> | undefined} */
  #doubts;

  /** By function, the share of its own or total time, whichever is larger, in which its name is uncertain. */
  get doubts() {
    return (this.#doubts ??= profile.sites.some((site) => site.isUncertain) ? this.#findDoubts() : new Map());
  }

  #findDoubts() {
    const { stacks } = this;
    const certain = profile.functions.length; // the group for all other time
    /** @param {number} stack */
    const doubted = (stack) => (isUncertain(stacks.frame[stack]) ? stacks.functionAt(stack) : NONE);
    const own = this.self.grouped(certain + 1, (stack) => {
      const func = doubted(stacks.owningStack(stack));
      return func === NONE ? certain : func;
    });
    /** @type {Map<number, number>} */
    const doubts = new Map();
    for (const [func, total] of this.sumByFunction(doubted)) {
      const ofOwn = own.sizeAt(func) / (this.selfByFunction.get(func)?.size || 1);
      const ofTotal = total.size / (this.totalByFunction.get(func)?.size || 1);
      doubts.set(func, Math.max(ofOwn, ofTotal));
    }
    return doubts;
  }

  /** Returns the waits by the category of their owner. Only the program's own frames have such owners. */
  waitsByCategory() {
    const { stacks } = this;
    const others = profile.categories.length; // the group for all other time
    const waits = this.self.grouped(others + 1, (stack) => {
      const owning = stacks.owningStack(stack);
      return stacks.showsAll || owning === stack ? others : stacks.category[owning];
    });
    return waits.toMap();
  }

  /** The samples with an uncertain name anywhere on their stack, if there are any. */
  get uncertain() {
    /** @param {number} node */
    const keyOf = (node) => (profile.sites[profile.nodes.site[node]].isUncertain ? 0 : NONE);
    return nodeTree.sumBy(this.nodeTotal, 1, keyOf).get(0);
  }

  /** @param {(stack: number) => number} functionOf Returns NONE for a stack to pass over. */
  sumByFunction(functionOf) {
    return this.stacks.tree.sumBy(this.total, profile.functions.length, functionOf);
  }
}
