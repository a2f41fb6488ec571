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
    /** @param {number} stack */
    const isMatch = (stack) => total[stack].size > 0 && this.functions.has(stacks.functionAt(stack));
    /** The stacks that end in a match, the largest first. */
    this.found = [...total.keys()].filter(isMatch).sort((a, b) => total[b].size - total[a].size);
    this.sum = selection.sumBy((stack) => (isMatch(stack) ? 0 : NONE)).get(0) ?? new Sum();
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
    const match = this.found[turn % this.found.length];
    const path = isInverted ? [match] : stacks.tree.ancestryOf(match);
    // An inverted path starts where samples were taken.
    for (let stack = match; isInverted && self[stack].size === 0; path.push(stack)) {
      stack = stacks.tree.childrenOf(stack).reduce((a, b) => (total[b].size > total[a].size ? b : a));
    }
    return path.reverse().map((stack) => stacks.frame[stack]);
  }
}
