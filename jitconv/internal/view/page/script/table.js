// The sortable table of functions.

import { placeOf, profile } from "script/data.js";
import { button, element, find, redraw } from "script/dom.js";
import { amount, count, functionCell, sumCell } from "script/format.js";
import { update } from "script/state.js";
import { Sum } from "script/sum.js";

/** @import {Selection} from "script/selection.js" */
/** @import {State} from "script/state.js" */

/** @typedef {{index: number, self: Sum, total: Sum}} Row */

/**
 * @typedef {object} Column
 * @property {string} name
 * @property {boolean} isNumber
 * @property {(a: Row, b: Row) => number} order
 * @property {(row: Row, selection: Selection) => HTMLElement} cell
 */

/** More rows than these would make the page slow. */
const MOST_ROWS = 500;

const names = new Intl.Collator("en", { numeric: true });

/** @param {Row} row */
function fileOf(row) {
  return placeOf(profile.functions[row.index]).replace(/^.*\//, "");
}

/**
 * @param {"self" | "total"} name
 * @returns {Column}
 */
function sumColumn(name) {
  return {
    name,
    isNumber: true,
    order: (a, b) => Math.abs(b[name].change) - Math.abs(a[name].change),
    cell: (row, { whole }) => sumCell(row[name], whole),
  };
}

/**
 * @param {"before" | "after"} name
 * @returns {Column}
 */
function runColumn(name) {
  return {
    name,
    isNumber: true,
    order: (a, b) => b.self[name] - a.self[name],
    cell: (row) => element("td", "number faint", amount(row.self[name])),
  };
}

/** @type {Column[]} */
const columns = [
  sumColumn("self"),
  ...(profile.isComparison ? [runColumn("before"), runColumn("after")] : []),
  sumColumn("total"),
  {
    name: "function",
    isNumber: false,
    order: (a, b) => names.compare(profile.functions[a.index].label, profile.functions[b.index].label),
    cell: (row, { doubts }) => functionCell(row.index, doubts),
  },
  {
    name: "file",
    isNumber: false,
    order: (a, b) => names.compare(fileOf(a), fileOf(b)),
    cell: (row) => element("td", "faint", fileOf(row)),
  },
];

/**
 * @param {Selection} selection
 * @param {State} state
 * @param {Set<number> | null} matches
 */
export function drawTable(selection, state, matches) {
  const sorted = columns.find((column) => state.sort.endsWith(column.name)) ?? columns[0];
  const direction = state.sort.startsWith("-") ? -1 : 1;
  const rows = [...selection.totalByFunction]
    .filter(([index]) => !matches || matches.has(index))
    .map(([index, total]) => ({ index, total, self: selection.selfByFunction.get(index) ?? new Sum() }))
    .sort((a, b) => direction * sorted.order(a, b) || b.total.size - a.total.size);

  const headings = columns.map((column) => {
    const sort = () => update({ sort: state.sort === column.name ? `-${column.name}` : column.name });
    const heading = element("th", column.isNumber ? "number" : "", button("", sort, column.name));
    if (column === sorted) heading.ariaSort = column.isNumber === direction > 0 ? "descending" : "ascending";
    return heading;
  });
  const lines = rows.slice(0, MOST_ROWS).map((row) => {
    const cells = columns.map((column) => column.cell(row, selection));
    return element("tr", row.index === state.selected ? "selected" : "", ...cells);
  });
  const more = rows.length > MOST_ROWS ? `${count(rows.length - MOST_ROWS, "further function")}; search to see them` : "";
  const table = element("table", "", element("thead", "", element("tr", "", ...headings)), element("tbody", "", ...lines));
  redraw(find("#table"), table, element("p", "faint", more));
}
