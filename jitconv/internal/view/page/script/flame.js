// Draws the flame graph and its inverse. Only the rows that are in view become elements.

import { placeOf, profile } from "script/data.js";
import { element, find } from "script/dom.js";
import { categoryColour, changeColour, inFull } from "script/format.js";
import { functionOf, isUncertain } from "script/stacks.js";
import { update } from "script/state.js";

/** @import {Box} from "script/boxes.js" */
/** @import {State} from "script/state.js" */

/** @typedef {{box: Box, left: number, width: number}} Placed In pixels. */

// These are in pixels.
const ROW = 20;
const NARROWEST = 1.5;
const NARROWEST_LABELLED = 24;
const READABLE = 60;

const SPARE_ROWS = 20;

const scroller = find("#flame");
const canvas = find("#boxes");
const tooltip = find("#tooltip");

export class Flame {
  /** @type {Placed[][]} */
  #rows;
  /** @type {WeakMap<EventTarget, Box>} */
  #boxOf = new WeakMap();

  /**
   * @param {Box} root
   * @param {State} state
   * @param {Set<number> | null} matches The functions that a search has found.
   */
  constructor(root, state, matches) {
    this.root = root;
    this.state = state;
    this.matches = matches;
    this.zoomed = root.follow(state.zoom);
    /** The box that the keys act on. */
    this.focused = this.zoomed;
    this.width = canvas.clientWidth;
    this.#rows = this.zoomed.ancestry.map((box) => [{ box, left: 0, width: this.width }]);
    tooltip.hidden = true;
    this.draw();
  }

  /** @param {number} depth */
  #layOutDownTo(depth) {
    const rows = this.#rows;
    while (rows.length <= depth && rows[rows.length - 1].length > 0) {
      rows.push(rows[rows.length - 1].flatMap((above) => this.#placeChildren(above)));
    }
    canvas.style.height = `${rows.length * ROW}px`;
  }

  /** @param {Placed} above */
  #placeChildren(above) {
    const placed = [];
    let left = above.left;
    for (const box of above.box.children) {
      const width = (this.width * box.sum.size) / this.zoomed.sum.size;
      if (width >= NARROWEST) placed.push({ box, left, width });
      left += width;
    }
    return placed;
  }

  draw() {
    const rowsInView = Math.ceil(scroller.clientHeight / ROW) + 1;
    this.#layOutDownTo(scroller.scrollTop / ROW + rowsInView + SPARE_ROWS);
    const first = Math.floor(scroller.scrollTop / ROW);
    const drawn = document.createDocumentFragment();
    for (const placed of this.#rows.slice(first, first + rowsInView).flat()) drawn.append(this.#elementFor(placed));
    canvas.replaceChildren(drawn);
  }

  /** @param {Placed} placed */
  #elementFor({ box, left, width }) {
    const drawn = element("div", "box", width < NARROWEST_LABELLED ? "" : this.#labelOf(box));
    drawn.style.cssText = `left: ${left}px; width: ${width}px; top: ${box.depth * ROW}px`;
    drawn.style.backgroundColor = colourOf(box);
    drawn.classList.toggle("focused", box === this.focused);
    drawn.classList.toggle("above-zoom", box.depth < this.zoomed.depth);
    this.#boxOf.set(drawn, box);
    if (box.parent) {
      const func = functionOf(box.frame);
      drawn.classList.toggle("selected", func === this.state.selected);
      drawn.classList.toggle("inlined", box.inlinedShare >= 0.5);
      drawn.classList.toggle("uncertain", isUncertain(box.frame));
      drawn.classList.toggle("unnamed", profile.functions[func].isUnnamed);
      if (this.matches) drawn.classList.add(this.matches.has(func) ? "matched" : "unmatched");
    }
    return drawn;
  }

  /** @param {Box} box */
  #labelOf(box) {
    return box.parent ? profile.functions[functionOf(box.frame)].label : `all: ${inFull(box.sum, box.sum)}`;
  }

  /**
   * Returns the box that an event has happened on.
   * @param {Event} event
   */
  boxAt(event) {
    return event.target ? this.#boxOf.get(event.target) : undefined;
  }

  /** @param {Box} box */
  zoomTo(box) {
    update({ zoom: box.path, selected: box.parent ? functionOf(box.frame) : null });
  }

  /**
   * Returns the zoom that changes least, and in which a box can be read.
   * @param {Box} box
   */
  zoomToShow(box) {
    const fitting = box.ancestry.filter((above) => (this.width * box.sum.size) / above.sum.size >= READABLE);
    return (fitting.includes(this.zoomed) ? this.zoomed : (fitting.at(0) ?? box)).path;
  }

  /**
   * Gives a box the focus, and scrolls to it.
   * @param {Box} box
   */
  focus(box) {
    this.focused = box;
    this.#layOutDownTo(box.depth + SPARE_ROWS);
    const top = box.depth * ROW;
    if (top < scroller.scrollTop || top + ROW > scroller.scrollTop + scroller.clientHeight) {
      scroller.scrollTop = top - scroller.clientHeight / 2;
    }
    this.draw();
  }

  /**
   * Acts on a key, and reports whether that means anything here.
   * @param {string} key
   */
  press(key) {
    const box = this.focused;
    this.#layOutDownTo(box.depth + 1);
    const row = this.#rows[box.depth].map((placed) => placed.box);
    const below = this.#rows[box.depth + 1]?.find((placed) => placed.box.parent === box)?.box;
    const targets = new Map([
      ["ArrowUp", box.parent ?? undefined],
      ["ArrowDown", below],
      ["ArrowLeft", row[row.indexOf(box) - 1]],
      ["ArrowRight", row[row.indexOf(box) + 1]],
    ]);
    if (key === "Enter") this.zoomTo(box);
    if (!targets.has(key)) return key === "Enter";
    this.focus(targets.get(key) ?? box);
    const { left, bottom } = find(".box.focused").getBoundingClientRect();
    this.describe(this.focused, left, bottom);
    return true;
  }

  /**
   * Shows the tooltip for a box near a point, or hides it.
   * @param {Box | undefined} box
   * @param {number} x
   * @param {number} y
   */
  describe(box, x, y) {
    tooltip.hidden = !box?.parent;
    if (!box?.parent) return;
    const f = profile.functions[functionOf(box.frame)];
    tooltip.replaceChildren(
      element("strong", "", f.name),
      element("div", "faint", placeOf(f)),
      element("div", "", inFull(box.sum, this.root.sum)),
      element("div", "faint", remarksOn(box).join(" · ")),
    );
    const gap = 14;
    const fitsBelow = y + gap + tooltip.offsetHeight < innerHeight;
    tooltip.style.left = "0"; // so that it is measured at its full width
    tooltip.style.left = `${Math.max(Math.min(x + gap, innerWidth - tooltip.offsetWidth - gap), 0)}px`;
    tooltip.style.top = `${fitsBelow ? y + gap : y - gap - tooltip.offsetHeight}px`;
  }
}

/** @param {Box} box */
function colourOf(box) {
  if (profile.isComparison) return changeColour(box.sum);
  return box.parent ? categoryColour(box.category) : "var(--noise)";
}

/** @param {Box} box */
function remarksOn(box) {
  const remarks = [profile.categories[box.category]];
  if (box.inlinedShare > 0) remarks.push(box.inlinedShare > 0.999 ? "inlined" : "partly inlined");
  if (isUncertain(box.frame)) remarks.push("uncertain: other code may have been at this address");
  if (profile.functions[functionOf(box.frame)].isUnnamed) remarks.push("this code has no name");
  return remarks;
}
