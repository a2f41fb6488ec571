// Reads the times that the user types, and explains a stretch of time without samples.

import { hasWaits, profile } from "script/data.js";
import { MICROSECONDS } from "script/selection.js";

/** @import {State} from "script/state.js" */

/** The length of the recording. */
export const seconds = profile.duration / MICROSECONDS;

const UNITS = new Map([["", 1], ["s", 1], ["ms", 1e-3], ["us", 1e-6], ["µs", 1e-6], ["m", 60], ["min", 60]]);

/**
 * Returns the seconds in a text such as "1.5", "1,5 s" or "500ms", or NaN.
 * @param {string} text
 */
export function parseTime(text) {
  const [, digits = "", unit = ""] = /^\+?([\d.,]+)\s*(\D*)$/.exec(text.trim().toLowerCase()) ?? [];
  // The page itself writes milliseconds as in "1,500 ms".
  const hasThousands = unit === "ms" && /^[1-9]\d{0,2}(,\d{3})+(\.\d+)?$/.test(digits);
  const number = digits ? Number(digits.replaceAll(",", hasThousands ? "" : ".")) : NaN;
  return Math.round(number * (UNITS.get(unit) ?? NaN) * MICROSECONDS) / MICROSECONDS;
}

/**
 * Says why a selection has no samples.
 * @param {State} state
 */
export function whyEmpty({ from, to }) {
  if (from !== null && to !== null && from >= to) return `The start, ${from} s, is not before the end, ${to} s.`;
  if (from !== null && from >= seconds) return `The recording ends at ${seconds.toFixed(3)} s.`;
  const none = "There are no samples here.";
  if (profile.narrowedBy) return `${none} This page has only those that ${profile.narrowedBy} has left.`;
  if (hasWaits || !profile.hasTimes) return none;
  return `${none} The threads may have been off the processor; jitconv record --wall shows where they wait.`;
}
