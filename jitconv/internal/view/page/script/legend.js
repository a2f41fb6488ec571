// What was recorded, and what the colours and marks mean.

import { profile, recordings } from "script/data.js";
import { element, find } from "script/dom.js";
import { brief, categoryColour, count, inFull, share, swatch } from "script/format.js";
import { MICROSECONDS } from "script/selection.js";
import { Sum } from "script/sum.js";

/** @import {Selection} from "script/selection.js" */

/** Says what a sum of recordings is made of, or returns "". */
function describeSum() {
  if (recordings.size === 0) return "";
  const hosts = new Set(profile.tracks.map((track) => track.host).filter(Boolean));
  const origin = hosts.size > 0 ? ` from ${count(hosts.size, "host")}` : "";
  const times = profile.hasTimes && recordings.size > 1 ? ", each timed from its own start" : "";
  return count(recordings.size, "recording") + origin + times;
}

/** Says what the page shows, unless that is all of one recording. */
function drawScope() {
  const lines = profile.runs.map(({ input, command, samples }, index) => {
    const facts = [input, command, samples > 0 ? count(samples, "sample") : ""];
    return `${index === 0 ? "Before" : "After"}: ${facts.filter(Boolean).join(" · ")}`;
  });
  if (profile.narrowedBy) lines.push(`Only a part is shown: ${profile.narrowedBy}`);
  find("#scope").textContent = lines.join("\n");
  find("#scope").hidden = lines.length === 0;
}

export function drawHeader() {
  const ofOneRun = [
    describeSum(),
    profile.duration > 0 ? `${(profile.duration / MICROSECONDS).toFixed(2)} s` : "",
    profile.samples > 0 ? `${count(profile.samples, "sample")} of ${profile.value}` : profile.value,
    profile.start > 0 ? new Date(profile.start).toLocaleString() : "",
    profile.command,
  ];
  const facts = profile.isComparison ? [`change in ${profile.value} between two runs`] : ofOneRun;
  drawScope();
  const about = find("#about");
  about.textContent = about.title = facts.filter(Boolean).join(" · ");
  find("#warnings").hidden = profile.warnings.length === 0;
  find("#warnings summary").textContent = count(profile.warnings.length, "warning");
  find("#warnings ul").append(...profile.warnings.map((text) => element("li", "", text)));
}

/** The marks that this profile has any use for. */
const marks = Object.entries({
  inlined: profile.sites.some((site) => site.isInlined),
  uncertain: profile.sites.some((site) => site.isUncertain),
  unnamed: profile.functions.some((f) => f.isUnnamed),
}).filter(([, isUsed]) => isUsed);

const changeKey = Object.entries({ "--more": "more", "--less": "less", "--noise": "~ within sampling noise" });

/** @param {Selection} selection */
export function drawLegend(selection) {
  const { byCategory, whole } = selection;
  /** @param {Sum} sum */
  const totalOf = (sum) =>
    element("span", "faint", profile.isComparison ? brief(sum) : `${brief(sum)} · ${share(sum, whole)}`);
  const items = profile.isComparison ? changeKey.map(([colour, text]) => element("li", "", swatch(`var(${colour})`), text)) : [];
  const waits = selection.waitsByCategory();
  profile.categories.forEach((name, category) => {
    const sum = byCategory.get(category);
    if (!sum) return;
    const colour = profile.isComparison ? "" : swatch(categoryColour(category));
    const item = element("li", "category", colour, `${name} `, totalOf(sum));
    const waited = waits.get(category);
    if (waited && !profile.isComparison) {
      item.append(element("span", "faint", ` (${share(waited.add(sum), whole)} with its waits)`));
    }
    item.title = inFull(sum, whole);
    items.push(item);
  });
  for (const [mark] of marks) {
    const item = element("li", "", element("span", `sample ${mark}`, mark));
    if (mark === "uncertain") item.append(" ", totalOf(selection.uncertain ?? new Sum()));
    items.push(item);
  }
  find("#legend").replaceChildren(...items);
}
