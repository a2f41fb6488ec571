import { profile } from "script/data.js";

/** The weight of all samples, in both runs of a comparison. */
let wholeSize = 0;
for (const track of profile.tracks) wholeSize += track.weight.reduce((sum, weight) => sum + Math.abs(weight), 0);

/** A Sum is the weight of some samples. Only a comparison has any that is before. */
export class Sum {
  before = 0;
  after = 0;
  samples = 0;

  /** @param {Sum} other */
  add(other) {
    this.before += other.before;
    this.after += other.after;
    this.samples += other.samples;
    return this;
  }

  /** Both runs count, so that a function that has gone still has a width. */
  get size() {
    return Math.abs(this.before) + Math.abs(this.after);
  }

  get change() {
    return this.after - this.before;
  }

  /** Whether the chance in sampling could have made the change. The Go file tally.go explains the rule. */
  get isNoise() {
    const variance = this.samples * Math.max(1 - this.size / wholeSize, 0.5);
    return this.samples > 0 && Math.abs(this.change) <= (3 * Math.sqrt(variance) * this.size) / this.samples;
  }
}

/**
 * Returns the entries of a map of sums, the largest first.
 * @template Key
 * @param {Map<Key, Sum>} sums
 */
export function largestFirst(sums) {
  return [...sums].sort(([, a], [, b]) => b.size - a.size);
}

/** Sums holds one for each index. There may be millions, so it keeps plain arrays, and only those that it needs. */
export class Sums {
  /** @param {number} length */
  constructor(length) {
    this.length = length;
    this.after = new Float64Array(length);
    this.before = new Float64Array(profile.isComparison ? length : 0);
    this.samples = new Float64Array(profile.isComparison ? length : 0);
  }

  /** @param {number} index */
  at(index) {
    const sum = new Sum();
    sum.after = this.after[index];
    if (profile.isComparison) {
      sum.before = this.before[index];
      sum.samples = this.samples[index];
    }
    return sum;
  }

  /** @param {number} index */
  sizeAt(index) {
    return Math.abs(this.after[index]) + (profile.isComparison ? Math.abs(this.before[index]) : 0);
  }

  /**
   * @param {number} index
   * @param {Sums} other
   * @param {number} indexInOther
   */
  add(index, other, indexInOther) {
    this.after[index] += other.after[indexInOther];
    if (profile.isComparison) {
      this.before[index] += other.before[indexInOther];
      this.samples[index] += other.samples[indexInOther];
    }
  }

  /**
   * Adds them up in groups.
   * @param {number} groups How many there are.
   * @param {(index: number) => number} groupOf
   */
  grouped(groups, groupOf) {
    const sums = new Sums(groups);
    for (let index = 0; index < this.length; index++) {
      if (this.sizeAt(index) > 0) sums.add(groupOf(index), this, index);
    }
    return sums;
  }

  /** Returns the indexes of those that are not empty. */
  used() {
    const indexes = [];
    for (let index = 0; index < this.length; index++) {
      if (this.sizeAt(index) > 0) indexes.push(index);
    }
    return indexes;
  }

  /** Returns those that are not empty, by their index. */
  toMap() {
    return new Map(this.used().map((index) => [index, this.at(index)]));
  }
}
