// Draws the page from its state, and turns what the user does into changes of that state.

import { Box } from "script/boxes.js";
import { drawDetails } from "script/details.js";
import { find, findInput } from "script/dom.js";
import { Flame } from "script/flame.js";
import { drawHeader, drawLegend } from "script/legend.js";
import { Search } from "script/search.js";
import { Selection } from "script/selection.js";
import { Stacks } from "script/stacks.js";
import { readState, update } from "script/state.js";
import { drawTable } from "script/table.js";
import { buildTimeline, drawTimeline, paintLanes } from "script/timeline.js";
import { whyEmpty } from "script/times.js";

/** @import {State} from "script/state.js" */

/** What each step of drawing last took and gave. @type {Map<string, {inputs: unknown[], result: unknown}>} */
const steps = new Map();

/**
 * Returns the last result of a step, or works it out again if its inputs have changed.
 * @template Result
 * @param {string} step
 * @param {unknown[]} inputs
 * @param {() => Result} compute
 */
function cached(step, inputs, compute) {
  const isCurrent = steps.get(step)?.inputs.every((input, i) => input === inputs[i]);
  if (!isCurrent) steps.set(step, { inputs, result: compute() });
  return /** @type {Result} */ (steps.get(step)?.result);
}

const searchField = findInput("#search");
const allFrames = findInput("#all");
const darkness = matchMedia("(prefers-color-scheme: dark)");
const flamePane = find("#flame");
const viewButtons = [...find("#views").querySelectorAll("button")];

/** @type {Flame | null} */
let flame = null;
/** @type {Search | null} */
let search = null;
/** Which match of the search is in view. */
let turn = 0;

function draw() {
  const state = readState();
  const stacks = cached("stacks", [state.showsAll], () => new Stacks(state.showsAll));
  const selection = cached("selection", [stacks, state.from, state.to, String(state.tracks)], () => new Selection(stacks, state));
  search = cached("search", [selection, state.search], () => (state.search.trim() ? new Search(selection, state.search) : null));
  drawControls(state);
  drawTimeline(state);
  cached("lanes", [stacks, innerWidth, darkness.matches], () => paintLanes(stacks));
  drawLegend(selection);
  cached("details", [selection, state.selected], () => drawDetails(selection, state.selected));
  drawView(selection, state);
}

/** @param {State} state */
function drawControls(state) {
  for (const each of viewButtons) each.ariaPressed = String(each.value === state.view);
  allFrames.checked = state.showsAll;
  searchField.value = state.search;
  find("#matches").textContent = search?.summary(state.showsAll) ?? "";
  find("#reset").toggleAttribute("disabled", !nextReset(state));
}

/**
 * @param {Selection} selection
 * @param {State} state
 */
function drawView(selection, state) {
  const isEmpty = selection.whole.size === 0;
  find("#empty").textContent = whyEmpty(state);
  find("#empty").hidden = !isEmpty;
  find("#table").hidden = isEmpty || state.view !== "table";
  flamePane.hidden = isEmpty || state.view === "table";
  const matches = search?.functions ?? null;
  flame = null;
  if (!flamePane.hidden) {
    const root = cached("root", [selection, state.view], () => new Box(selection, state.view === "inverted"));
    flame = new Flame(root, state, matches);
  } else if (!isEmpty) {
    drawTable(selection, state, matches);
  }
}

/**
 * Returns the change that undoes the narrowest choice, if any has been made.
 * @param {State} state
 * @returns {Partial<State> | null}
 */
function nextReset(state) {
  if (state.zoom.length > 0 || state.selected !== null || state.search) return { zoom: [], selected: null, search: "" };
  if (state.from !== null || state.to !== null || state.tracks.length > 0) return { from: null, to: null, tracks: [] };
  return null;
}

function scrollToZoom() {
  flame?.focus(flame.zoomed);
}

function revealMatch() {
  if (!flame || !search?.found.length) return;
  const box = flame.root.follow(search.pathTo(turn, flame.root.isInverted));
  update({ zoom: flame.zoomToShow(box) }, { isSmall: true });
  flame.focus(box);
}

/** @param {string} view */
function switchTo(view) {
  update({ view, zoom: [] });
  flamePane.scrollTop = 0;
}

function toggleAllFrames() {
  update({ showsAll: !readState().showsAll, zoom: [] });
  scrollToZoom();
}

function reset() {
  update(nextReset(readState()) ?? {});
  scrollToZoom();
  // The button may now be disabled, and would swallow keys if it kept the focus.
  find("#reset").blur();
}

const shortcuts = new Map([
  ["/", () => searchField.select()],
  ["1", () => switchTo("flame")],
  ["2", () => switchTo("inverted")],
  ["3", () => switchTo("table")],
  ["a", toggleAllFrames],
  ["Escape", reset],
]);

/** @param {KeyboardEvent} event */
function pressKey(event) {
  const isTyping = event.target instanceof HTMLInputElement && event.target !== allFrames;
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  const shortcut = shortcuts.get(event.key);
  // Enter presses the control that has the focus.
  const isForFlame = event.key !== "Enter" || event.target === flamePane || event.target === document.body;
  shortcut?.();
  if (shortcut) {
    event.preventDefault();
  } else if (isForFlame && flame?.press(event.key)) {
    event.preventDefault();
    flamePane.focus();
  }
}

function listenToControls() {
  for (const each of viewButtons) each.addEventListener("click", () => switchTo(each.value));
  allFrames.addEventListener("change", toggleAllFrames);
  find("#reset").addEventListener("click", reset);
  searchField.addEventListener("input", () => {
    turn = 0;
    update({ search: searchField.value, zoom: [] }, { isSmall: readState().search !== "" });
    revealMatch();
  });
  searchField.addEventListener("keydown", (event) => {
    if (event.key === "Escape") searchField.blur();
    if (event.key !== "Enter") return;
    turn++;
    revealMatch();
  });
  addEventListener("keydown", pressKey);
}

function listenToFlame() {
  flamePane.addEventListener("scroll", () => flame?.draw());
  flamePane.addEventListener("mousemove", (event) => flame?.describe(flame.boxAt(event), event.clientX, event.clientY));
  for (const name of ["mouseleave", "blur"]) flamePane.addEventListener(name, () => flame?.describe(undefined, 0, 0));
  flamePane.addEventListener("click", (event) => {
    const box = flame?.boxAt(event);
    if (box) flame?.zoomTo(box);
  });
}

drawHeader();
buildTimeline();
listenToControls();
listenToFlame();
addEventListener("popstate", draw);
addEventListener("hashchange", scrollToZoom); // after Back, and not after a click
addEventListener("resize", draw);
darkness.addEventListener("change", draw);
draw();
scrollToZoom();
