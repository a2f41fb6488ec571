// The threads, and picking them or a stretch of time.

import { WAITING, profile, recordings } from "script/data.js";
import { button, element, find, findInput } from "script/dom.js";
import { amount, count } from "script/format.js";
import { paintLane } from "script/lanes.js";
import { readState, update } from "script/state.js";
import { parseTime, seconds } from "script/times.js";

/** @import {Stacks} from "script/stacks.js" */
/** @import {State} from "script/state.js" */

/** The list has room for about so many rows of threads, beside its headings. */
const ROOM = 8;

/** A thread or a process is minor if it has less than this share of the largest one's time. */
const FAIR_SHARE = 0.02;

/** @param {number[]} numbers */
const sumOf = (numbers) => numbers.reduce((sum, each) => sum + each, 0);
/** The time of each track, with its waits, and that of each process. */
const totals = profile.tracks.map((track) => track.weight.reduce((sum, each) => sum + each, 0));
const processTotals = [
  ...Map.groupBy(totals, (_, index) => `${profile.tracks[index].pid} ${profile.tracks[index].recording}`).values(),
].map(sumOf);
const largestProcess = processTotals.reduce((largest, each) => Math.max(largest, each), 0);
const majorProcesses = processTotals.filter((total) => total >= FAIR_SHARE * largestProcess).length;
const timeline = find("#timeline");
const list = find("#tracks");
const inputs = { from: findInput("#from"), to: findInput("#to") };

/** The row of each track. @type {HTMLElement[]} */
const rows = [];
/** The track of each canvas. @type {Map<Element, number>} */
const trackOf = new Map();

/** @type {IntersectionObserver | undefined} */
let painter;

/**
 * Has each lane painted when it comes into view, since there may be thousands.
 * @param {Stacks} stacks
 */
export function paintLanes(stacks) {
  painter?.disconnect();
  painter = new IntersectionObserver((entries, observer) => {
    for (const { target, isIntersecting } of entries) {
      if (!isIntersecting || !(target instanceof HTMLCanvasElement)) continue;
      observer.unobserve(target);
      paintLane(target, stacks, trackOf.get(target) ?? 0);
    }
  });
  for (const canvas of trackOf.keys()) painter.observe(canvas);
}

export function buildTimeline() {
  // Two runs share neither a clock nor their threads.
  timeline.hidden = profile.isComparison || (!profile.hasTimes && profile.tracks.length < 2);
  find("#range").hidden = !profile.hasTimes;
  if (timeline.hidden) return;
  timeline.classList.toggle("of-many", recordings.size > 0);
  timeline.classList.toggle("of-groups", recordings.size > 0 || majorProcesses > 1);
  if (recordings.size > 0) addHosts();
  else addProcesses([...profile.tracks.keys()]);
  drawAxis();
  for (const [name, input] of Object.entries(inputs)) {
    input.addEventListener("input", () => input.setCustomValidity(""));
    input.addEventListener("change", () => {
      const time = input.value.trim() ? parseTime(input.value) : null;
      input.setCustomValidity(Number.isNaN(time) ? "Give a time such as 1.5 or 500ms." : "");
      if (input.reportValidity()) update({ [name]: time });
    });
    input.addEventListener("keydown", (event) => {
      if (event.key === "Enter" || event.key === "Escape") input.blur(); // so that the page's keys work again
    });
  }
}

function addHosts() {
  for (const [host, onHost] of Map.groupBy(profile.tracks.keys(), (index) => profile.tracks[index].host)) {
    addHeading("host", onHost, host || "unknown host");
    for (const [recording, tracks] of Map.groupBy(onHost, (index) => profile.tracks[index].recording)) {
      addHeading("recording", tracks, recording);
      addProcesses(tracks);
    }
  }
}

/** @param {number[]} all The tracks of one recording. */
function addProcesses(all) {
  const processes = Map.groupBy(all, (index) => profile.tracks[index].pid);
  for (const [pid, tracks] of processes) {
    if (processes.size > 1) list.append(picker("process", tracks, `${profile.tracks[tracks[0]].process} (${pid})`));
    const heading = list.lastElementChild;
    for (const index of tracks) list.append((rows[index] = trackRow(index)));
    if (heading && processTotals.length > 1) foldMinorThreads(heading, tracks);
  }
}

/**
 * Hides all but the main threads of a process, so that the other processes are in view. Its heading gets a
 * button that shows them.
 * @param {Element} heading
 * @param {number[]} tracks
 */
function foldMinorThreads(heading, tracks) {
  const ranked = tracks.toSorted((a, b) => totals[b] - totals[a]);
  const most = Math.max(Math.floor(ROOM / majorProcesses), 1);
  const minor = ranked.filter((index, rank) => rank >= most || totals[index] < FAIR_SHARE * totals[ranked[0]]);
  if (minor.length === 0) return;
  const toggle = () => {
    const wasFolded = rows[minor[0]].hidden;
    for (const index of minor) rows[index].hidden = !wasFolded;
    more.textContent = wasFolded ? "fewer threads" : count(minor.length, "more thread");
  };
  const more = button("more", toggle);
  toggle();
  const holder = element("div", "heading");
  heading.replaceWith(holder);
  holder.append(heading, more);
}

/**
 * Adds the row that stands for a host or a recording.
 * @param {string} className
 * @param {number[]} tracks
 * @param {string} text
 */
function addHeading(className, tracks, text) {
  const busy = tracks.reduce((sum, index) => sum + busyTimeOf(index), 0);
  list.append(picker(className, tracks, element("span", "name", text), element("span", "faint", amount(busy))));
}

/** @param {number} index A track's. */
function busyTimeOf(index) {
  const { weight, node } = profile.tracks[index];
  return weight.reduce((sum, each, i) => (profile.nodes.category[node[i]] === WAITING ? sum : sum + each), 0);
}

/** @param {number} index */
function trackRow(index) {
  const track = profile.tracks[index];
  const busy = busyTimeOf(index);
  const name = element("span", "name", track.name || "thread", element("span", "faint", ` ${track.tid}`));
  const row = element("div", "track", picker("", [index], name, element("span", "faint number", amount(busy))));
  if (profile.hasTimes) {
    const canvas = element("canvas", "");
    const lane = element("div", "lane", canvas);
    trackOf.set(canvas, index);
    lane.addEventListener("pointerdown", (event) => drag(lane, event));
    row.append(lane);
  }
  return row;
}

/**
 * Returns a button that adds some tracks to the selection, or takes them out again.
 * @param {string} className
 * @param {number[]} tracks
 * @param {(Node | string)[]} children
 */
function picker(className, tracks, ...children) {
  const made = element("button", className, ...children);
  made.title = "Click to pick, and again to undo that";
  made.addEventListener("click", () => {
    const picked = readState().tracks;
    const own = new Set(tracks);
    const others = picked.filter((index) => !own.has(index));
    const wereAllPicked = new Set(picked).size - new Set(others).size === own.size;
    update({ tracks: wereAllPicked ? others : [...others, ...tracks] });
  });
  return made;
}

function drawAxis() {
  const mostTicks = 8;
  const power = 10 ** Math.floor(Math.log10(seconds / mostTicks));
  const step = [1, 2, 5, 10].map((factor) => factor * power).find((each) => seconds / each <= mostTicks) ?? Infinity;
  for (let tick = 0; tick * step < seconds; tick++) {
    const label = element("span", "", `${Number((tick * step).toPrecision(6))} s`);
    label.style.left = `${(100 * tick * step) / seconds}%`;
    find("#axis").append(label);
  }
}

/**
 * Selects the time that the pointer is dragged over. A mere click selects all again.
 * @param {HTMLElement} lane
 * @param {PointerEvent} start
 */
function drag(lane, start) {
  const shortest = 3; // pixels
  const { left, width } = lane.getBoundingClientRect();
  /** @param {number} x */
  const timeAt = (x) => Math.round(1000 * seconds * Math.min(Math.max((x - left) / width, 0), 1)) / 1000;
  /** @param {PointerEvent} event */
  const rangeTo = ({ clientX }) => {
    if (Math.abs(clientX - start.clientX) < shortest) return { from: null, to: null };
    const end = Math.max(clientX, start.clientX);
    return { from: timeAt(Math.min(clientX, start.clientX)), to: end >= left + width ? null : timeAt(end) };
  };
  start.preventDefault(); // which would also leave the focus in a field
  if (document.activeElement instanceof HTMLElement) document.activeElement.blur();
  lane.setPointerCapture(start.pointerId);
  lane.onpointermove = (event) => drawRange(rangeTo(event));
  lane.onpointerup = (event) => update(rangeTo(event));
  lane.onlostpointercapture = () => {
    lane.onpointermove = lane.onpointerup = null;
    drawRange(readState());
  };
}

/** @param {Pick<State, "from" | "to">} range */
function drawRange({ from, to }) {
  timeline.style.setProperty("--range-display", from === null && to === null ? "none" : "block");
  timeline.style.setProperty("--range-left", `${Math.max((100 * (from ?? 0)) / seconds, 0)}%`);
  timeline.style.setProperty("--range-right", `${Math.max(100 - (100 * (to ?? seconds)) / seconds, 0)}%`);
  inputs.from.value = from === null ? "" : String(from);
  inputs.to.value = to === null ? "" : String(to);
  for (const input of Object.values(inputs)) input.setCustomValidity("");
  inputs.from.placeholder = "0";
  inputs.to.placeholder = seconds.toFixed(3);
}

/** @param {State} state */
export function drawTimeline(state) {
  drawRange(state);
  const picked = new Set(state.tracks);
  rows.forEach((row, index) => {
    row.classList.toggle("left-out", picked.size > 0 && !picked.has(index));
    row.firstElementChild?.setAttribute("aria-pressed", String(picked.has(index)));
  });
}
