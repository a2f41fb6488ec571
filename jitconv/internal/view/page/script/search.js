import { profile } from "script/data.js";
import { count, share } from "script/format.js";
import { Sum } from "script/sum.js";
import { NONE } from "script/tree.js";

/** @import {Selection} from "script/selection.js" */

/** A Search finds plain text, in any case, in the names and files of functions. */
export class Search {
  /** @type {Set<number>} */
  functions = new Set();

  /**
   * @param {Selection} selection
   * @param {string} text
   */
  constructor(selection, text) {
    const wanted = text.trim().toLowerCase();
    const { stacks, total } = selection;
    this.selection = selection;
    profile.functions.forEach((f, index) => {
      const texts = [f.name, f.label, profile.files[f.file].path];
      if (texts.some((each) => each.toLowerCase().includes(wanted))) this.functions.add(index);
    });
    const isMatch = profile.functions.map((_, index) => this.functions.has(index));
    /** The stacks that end in a match. @type {number[]} */
    this.found = [];
    const sums = selection.sumByFunction((stack) => {
      if (!isMatch[stacks.functionAt(stack)] || total.sizeAt(stack) === 0) return NONE;
      this.found.push(stack);
      return 0; // all count as one function
    });
    this.sum = sums.get(0) ?? new Sum();
  }

  /** @param {boolean} showsAll */
  summary(showsAll) {
    if (this.found.length > 0) {
      return `${count(this.found.length, "frame")}, ${share(this.sum, this.selection.whole)}`;
    }
    const isHidden = !showsAll && [...this.functions].some((index) => !profile.functions[index].isOwn);
    return isHidden ? "No match here; try All frames" : "No match";
  }

  /**
   * Returns the path to a box for one of the matches.
   * @param {number} turn Counts up as the user asks for the next match.
   * @param {boolean} isInverted
   */
  pathTo(turn, isInverted) {
    const { stacks, self, total } = this.selection;
    /**
     * @param {number} a
     * @param {number} b
     */
    const larger = (a, b) => (total.sizeAt(b) > total.sizeAt(a) ? b : a);
    // Sorting them all for each typed letter would take too long.
    if (turn > 0) this.found.sort((a, b) => total.sizeAt(b) - total.sizeAt(a));
    const match = turn === 0 ? this.found.reduce(larger) : this.found[turn % this.found.length];
    const path = isInverted ? [match] : stacks.tree.ancestryOf(match);
    // An inverted path starts where samples were taken.
    for (let stack = match; isInverted && self.sizeAt(stack) === 0; path.push(stack)) {
      stack = stacks.childrenOf(stack).reduce(larger);
    }
    return path.reverse().map((stack) => stacks.frame[stack]);
  }
}
