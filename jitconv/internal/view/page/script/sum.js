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

  /** A count of samples varies by its square root, and chance seldom reaches three times that. */
  get isNoise() {
    return this.samples > 0 && Math.abs(this.change) <= (3 * this.size) / Math.sqrt(this.samples);
  }
}

/**
 * Adds to the sum that a map has for a key.
 * @template Key
 * @param {Map<Key, Sum>} sums
 * @param {Key} key
 * @param {Sum} sum
 */
export function addTo(sums, key, sum) {
  if (sum.size > 0) sums.set(key, (sums.get(key) ?? new Sum()).add(sum));
}

/**
 * Returns the entries of such a map, the largest first.
 * @template Key
 * @param {Map<Key, Sum>} sums
 */
export function largestFirst(sums) {
  return [...sums].sort(([, a], [, b]) => b.size - a.size);
}
