// The panel for the selected function.

import { TIERS, isPlaceholder, isWaiting, placeOf, profile } from "script/data.js";
import { element, find, redraw } from "script/dom.js";
import { functionCell, inFull, share, sumCell } from "script/format.js";
import { scrollToHottestLine, sourceOf } from "script/source.js";
import { Sum, largestFirst } from "script/sum.js";
import { NONE } from "script/tree.js";

/** @import {Selection} from "script/selection.js" */

const LONGEST_LIST = 20;

/**
 * @param {Selection} selection
 * @param {number | null} selected
 */
export function drawDetails(selection, selected) {
  const panel = find("#details");
  if (selected === null) {
    const heading = profile.isComparison ? "The largest changes" : "The hottest functions";
    const hint = element("p", "faint", "Click a function for its source, callers and callees.");
    const functions = new Map([...selection.selfByFunction].filter(([func]) => !isPlaceholder(func)));
    redraw(panel, hint, ...list(heading, functions, selection));
    return;
  }
  const { stacks, whole } = selection;
  const f = profile.functions[selected];
  const title = [
    element("h2", "", f.label),
    element("p", "faint", f.name === f.label ? "" : f.name),
    element("p", "place", placeOf(f)),
  ];
  if (!selection.totalByFunction.has(selected)) {
    redraw(panel, ...title, element("p", "absent", whyAbsent(selected, stacks.showsAll)));
    return;
  }
  /** @param {number} stack */
  const callerOf = (stack) => stacks.functionAt(stacks.tree.parent[stack]);
  const callers = selection.sumByFunction((stack) => (stacks.functionAt(stack) === selected ? callerOf(stack) : NONE));
  const callees = selection.sumByFunction((stack) => (callerOf(stack) === selected ? stacks.functionAt(stack) : NONE));
  redraw(
    panel,
    ...title,
    element("p", "total", `Total: ${inFull(selection.totalByFunction.get(selected) ?? new Sum(), whole)}`),
    element("p", "self", `Self: ${inFull(selection.selfByFunction.get(selected) ?? new Sum(), whole)}`),
    element("p", "tiers", howItRan(selection, selected)),
    ...sourceOf(selection, selected),
    ...list("Callers", callers, selection),
    ...list("Callees", callees, selection),
  );
  scrollToHottestLine();
}

/**
 * Says why a function is in none of the stacks that are shown.
 * @param {number} func
 * @param {boolean} showsAll
 */
function whyAbsent(func, showsAll) {
  if (!showsAll && !profile.functions[func].isOwn) {
    return "This is not one of the program's functions, so it is hidden. Tick All frames to see its time.";
  }
  if (showsAll && isPlaceholder(func) && !isWaiting(func)) {
    return "This stands for hidden frames, and All frames now shows those. Untick it to see their sum.";
  }
  return "It has no samples in the selected time and threads.";
}

/**
 * Returns the shares of a function's own time in each tier, and inlined, uncertain or waiting.
 * @param {Selection} selection
 * @param {number} func
 */
function howItRan(selection, func) {
  const { stacks, nodeSelf } = selection;
  /** @type {Map<string, Sum>} */
  const ways = new Map();
  // The last group takes the time of all other functions.
  const bySite = nodeSelf.grouped(profile.sites.length + 1, (node) => {
    const isOwn = stacks.ownerOf(stacks.ofSamples[node]) === func && stacks.shownNode[node] !== NONE;
    return isOwn ? profile.nodes.site[stacks.shownNode[node]] : profile.sites.length;
  });
  profile.sites.forEach((site, index) => {
    if (bySite.sizeAt(index) === 0) return;
    /** @param {string} way */
    const addTo = (way) => ways.set(way, bySite.at(index).add(ways.get(way) ?? new Sum()));
    if (isWaiting(site.function) && site.function !== func) addTo("waiting");
    if (site.function !== func) return;
    if (site.tier > 0) addTo(TIERS[site.tier]);
    if (site.isInlined) addTo("inlined");
    if (site.isUncertain) addTo("uncertain");
  });
  const self = selection.selfByFunction.get(func) ?? new Sum();
  const shares = largestFirst(ways).map(([way, sum]) => `${share(sum, self)} ${way}`);
  return shares.length > 0 ? `Of that: ${shares.join(", ")}` : "";
}

/**
 * @param {string} heading
 * @param {Map<number, Sum>} sums By function.
 * @param {Selection} selection
 */
function list(heading, sums, { whole, doubts }) {
  if (sums.size === 0) return [];
  const listed = [...sums].sort(([, a], [, b]) => Math.abs(b.change) - Math.abs(a.change)).slice(0, LONGEST_LIST);
  const rows = listed.map(([func, sum]) => element("tr", "", sumCell(sum, whole), functionCell(func, doubts)));
  const table = element("table", "list", ...rows);
  table.ariaLabel = heading;
  const more = sums.size > listed.length ? `and ${sums.size - listed.length} more` : "";
  return [element("h3", "", heading), table, element("p", "faint", more)];
}
