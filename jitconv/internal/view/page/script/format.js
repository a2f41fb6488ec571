// How numbers and functions look.

import { isTime, placeOf, profile } from "script/data.js";
import { button, element } from "script/dom.js";
import { update } from "script/state.js";

/** @import {Sum} from "script/sum.js" */

const wholeNumber = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });

/** @param {number} weight */
export function amount(weight) {
  if (!isTime) return wholeNumber.format(weight) + (profile.unit === "bytes" ? " B" : "");
  const milliseconds = weight / 1e6;
  const isTiny = milliseconds !== 0 && Math.abs(milliseconds) < 0.95;
  return `${isTiny ? milliseconds.toFixed(2) : wholeNumber.format(milliseconds)} ms`;
}

/**
 * @param {number} number
 * @param {string} noun
 */
export function count(number, noun) {
  return `${wholeNumber.format(number)} ${noun}${number === 1 ? "" : "s"}`;
}

/**
 * @param {Sum} part
 * @param {Sum} whole
 */
export function share(part, whole) {
  return `${((100 * part.size) / (whole.size || 1)).toFixed(1)}%`;
}

/**
 * Returns an amount, or in a comparison its change.
 * @param {Sum} sum
 */
export function brief(sum) {
  if (!profile.isComparison) return amount(sum.after);
  return (sum.isNoise ? "~" : "") + (sum.change > 0 ? "+" : "") + amount(sum.change);
}

/**
 * @param {Sum} sum
 * @param {Sum} whole
 */
export function inFull(sum, whole) {
  if (!profile.isComparison) return `${brief(sum)}, ${share(sum, whole)}`;
  return `${amount(sum.before)} → ${amount(sum.after)} (${brief(sum)}${sum.isNoise ? ", within sampling noise" : ""})`;
}

/**
 * @param {Sum} sum
 * @param {Sum} whole
 */
export function sumCell(sum, whole) {
  const note = profile.isComparison ? "" : ` ${share(sum, whole).padStart(6, "\u2007")}`;
  const cell = element("td", "number", element("span", "amount", brief(sum)), element("span", "faint", note));
  cell.title = inFull(sum, whole);
  return cell;
}

/** @param {number} category */
export function categoryColour(category) {
  return `var(--category${category})`;
}

/** @param {Sum} sum */
export function changeColour(sum) {
  if (sum.isNoise || sum.change === 0) return "var(--noise)";
  const strength = 30 + (70 * Math.abs(sum.change)) / Math.max(sum.before, sum.after);
  return `color-mix(in srgb, var(${sum.change > 0 ? "--more" : "--less"}) ${strength}%, var(--noise))`;
}

/** @param {string} colour */
export function swatch(colour) {
  const made = element("span", "swatch");
  made.style.background = colour;
  return made;
}

/**
 * Returns a cell that names a function, and selects it on a click.
 * @param {number} index
 * @param {Map<number, number>} doubts The uncertain share of each function that has any.
 */
export function functionCell(index, doubts) {
  const f = profile.functions[index];
  const select = () => update({ selected: index });
  const cell = element("td", "function", button("", select, swatch(categoryColour(f.category)), f.label));
  const percent = 100 * (doubts.get(index) ?? 0);
  // The mark comes first, so that a long name cannot push it out of sight.
  const mark = `${percent < 1 ? "<1" : percent.toFixed(0)}% uncertain `;
  if (percent > 0) cell.prepend(element("span", "doubt faint", mark));
  cell.title = `${f.name}\n${placeOf(f)}`.trim();
  return cell;
}
