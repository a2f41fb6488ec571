// A function's source, with the time on each line.

import { TIERS, profile } from "script/data.js";
import { element, find } from "script/dom.js";
import { brief, inFull } from "script/format.js";
import { nodeTree } from "script/stacks.js";
import { largestFirst } from "script/sum.js";
import { NONE } from "script/tree.js";

/** @import {Selection} from "script/selection.js" */
/** @import {Sum} from "script/sum.js" */

/**
 * Returns a heading and a listing, or nothing. Without the text, the listing has the sampled lines' numbers.
 * @param {Selection} selection
 * @param {number} func
 */
export function sourceOf(selection, func) {
  const f = profile.functions[func];
  const file = profile.files[f.file];
  // Two runs may have the same code on different lines.
  /** @type {Map<number, Sum>} */
  const byLine = profile.isComparison ? new Map() : sumByLine(selection, func);
  const numbers = f.source ?? [...byLine.keys()].sort((a, b) => a - b);
  if (numbers.length === 0) return [];

  const hottest = largestFirst(byLine).at(0)?.[1];
  const texts = withoutCommonIndent(numbers.map((number) => file.lines?.[number] ?? ""));
  const rows = numbers.flatMap((number, i) => {
    const sum = byLine.get(number);
    const cells = [element("td", "number", sum ? brief(sum) : ""), element("td", "number faint", String(number))];
    const row = element("tr", sum && sum === hottest ? "hottest" : "", ...cells, element("td", "", texts[i]));
    if (sum && hottest) {
      row.title = inFull(sum, selection.whole);
      row.style.background = `color-mix(in srgb, var(--more) ${(45 * sum.size) / hottest.size}%, transparent)`;
    }
    const followsGap = i > 0 && numbers[i - 1] < number - 1;
    return followsGap && f.source ? [element("tr", "faint", element("td", "", "⋮")), row] : [row];
  });
  const listing = element("div", "", element("table", "", ...rows));
  listing.id = "source";
  const remarks = [
    f.source ? "" : "The page does not hold this source. Unless that was left out on purpose, give jitconv its directory with --source-path.",
    f.source && file.isNewer ? "The file has changed since the recording." : "",
    byLine.size > 0 || profile.isComparison ? "" : "Its samples have no lines.",
  ];
  const heading = byLine.size > 0 ? "Time on each line, with its calls" : "Source";
  const mayBeOptimised = profile.sites.some((site) => site.function === func && TIERS[site.tier] !== "interpreted");
  const caution =
    byLine.size > 1 && mayBeOptimised ? "In optimised code, a line's time can show on the line that runs next." : "";
  return [element("h3", "", heading), element("p", "faint", remarks.join(" ").trim()), listing, element("p", "faint", caution)];
}

/**
 * @param {Selection} selection
 * @param {number} func
 */
function sumByLine(selection, func) {
  const sites = profile.sites.filter((site) => site.function === func && site.line > 0);
  const lines = [...new Set(sites.map((site) => site.line))];
  const keyOfSite = profile.sites.map((site) => (site.function === func ? lines.indexOf(site.line) : NONE));
  const sums = nodeTree.sumBy(selection.nodeTotal, lines.length, (node) => keyOfSite[profile.nodes.site[node]]);
  return new Map([...sums].map(([key, sum]) => [lines[key], sum]));
}

/** @param {string[]} lines */
function withoutCommonIndent(lines) {
  const indent = lines.reduce((least, line) => (line ? Math.min(least, line.search(/\S/)) : least), Infinity);
  return lines.map((line) => line.slice(indent));
}

export function scrollToHottestLine() {
  if (!document.querySelector("#source .hottest")) return;
  const listing = find("#source");
  listing.scrollTop = find("#source .hottest").offsetTop - listing.clientHeight / 2;
}
