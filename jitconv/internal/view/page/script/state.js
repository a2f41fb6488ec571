// All that the user has chosen is in the address, so that Back, reloading and links work.

import { isPlaceholder, isProgram, profile } from "script/data.js";

/**
 * @typedef {object} State
 * @property {string} view "flame", "inverted" or "table".
 * @property {boolean} showsAll Whether frames other than the program's own are shown.
 * @property {number[]} zoom The frames from the root to the box that fills the width.
 * @property {number | null} selected A function.
 * @property {number | null} from Seconds.
 * @property {number | null} to
 * @property {number[]} tracks Empty for all.
 * @property {string} search
 * @property {string} sort The name of a column. With a "-" before it, the order is reversed.
 */

/** @type {State} */
const initial = {
  view: "flame",
  showsAll: !profile.functions.some((f, index) => isProgram(f.category) && !isPlaceholder(index)),
  zoom: [],
  selected: null,
  from: null,
  to: null,
  tracks: [],
  search: "",
  sort: "self",
};

/** These parts of the state are indexes, which mean other things on another page. */
const INDEXES = ["zoom", "selected", "tracks"];

/** Returns the state in the address. What makes no sense there is ignored. @returns {State} */
export function readState() {
  const given = new URLSearchParams(location.hash.slice(1));
  if (given.get("page") !== profile.id) INDEXES.forEach((name) => given.delete(name));
  /** @param {string} name */
  const numbers = (name) => (given.get(name)?.split(",") ?? []).map(parseFloat).filter(Number.isFinite);
  return {
    view: ["inverted", "table"].find((view) => view === given.get("view")) ?? initial.view,
    showsAll: (given.get("showsAll") ?? String(initial.showsAll)) === "true",
    zoom: numbers("zoom"),
    selected: numbers("selected").find((index) => index in profile.functions) ?? null,
    from: numbers("from").at(0) ?? null,
    to: numbers("to").at(0) ?? null,
    tracks: numbers("tracks").filter((index) => index in profile.tracks),
    search: given.get("search") ?? initial.search,
    sort: given.get("sort") ?? initial.sort,
  };
}

/**
 * Changes the state. As after Back, a popstate event then has the page drawn again.
 * @param {Partial<State>} changes
 * @param {{isSmall?: boolean}} [options] Back skips a small change, such as one typed letter.
 */
export function update(changes, { isSmall = false } = {}) {
  const defaults = new Map(Object.entries(initial));
  const address = new URLSearchParams();
  for (const [name, value] of Object.entries({ ...readState(), ...changes })) {
    if (String(value) !== String(defaults.get(name))) address.set(name, String(value));
  }
  if (INDEXES.some((name) => address.has(name))) address.set("page", profile.id);
  const hash = String(address).replaceAll("%2C", ",");
  if (hash !== location.hash.slice(1)) history[isSmall ? "replaceState" : "pushState"](null, "", `#${hash}`);
  dispatchEvent(new PopStateEvent("popstate"));
}
