// Paints a thread's samples over time.

import { WAITING, isProgram, isTime, profile, times } from "script/data.js";
import { nodeTree } from "script/stacks.js";
import { NONE } from "script/tree.js";

/** @import {Stacks} from "script/stacks.js" */

/** A wait outside the program's functions, such as that of an event loop, gets a colour of its own. */
const IDLE = profile.categories.length;
const COLOURS = IDLE + 1;

/** Whether each node lies in or below one of the program's functions. */
const isInProgram = new Uint8Array(nodeTree.length);
const programCategories = profile.categories.map((_, category) => isProgram(category));
for (let node = 0; node < nodeTree.length; node++) {
  const parent = nodeTree.parent[node];
  const isBelowProgram = parent !== NONE && isInProgram[parent] === 1;
  isInProgram[node] = Number(isBelowProgram || programCategories[profile.nodes.category[node]]);
}

/**
 * Returns how full each column is with each colour, from 0 to 1.
 * @param {Stacks} stacks
 * @param {number} index A track's.
 * @param {number} columns
 */
function fill(stacks, index, columns) {
  const track = profile.tracks[index];
  const filled = new Float64Array(columns * COLOURS);
  const perMicrosecond = columns / (profile.duration || 1);
  track.node.forEach((node, i) => {
    const category = stacks.categoryOf(node);
    const colour = category === WAITING && !isInProgram[node] ? IDLE : category;
    const end = Math.min(times[index][i] * perMicrosecond, columns);
    // Where weights are no times, a sample counts as a millisecond.
    const start = Math.max(end - (isTime ? track.weight[i] / 1000 : 1000) * perMicrosecond, 0);
    for (let column = Math.floor(start); column < end; column++) {
      filled[column * COLOURS + colour] += Math.min(end, column + 1) - Math.max(start, column);
    }
  });
  return filled;
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Stacks} stacks
 * @param {number} index A track's.
 */
export function paintLane(canvas, stacks, index) {
  const columns = Math.ceil(canvas.clientWidth / 2);
  const height = canvas.clientHeight;
  canvas.width = columns;
  canvas.height = height;
  canvas.style.imageRendering = "pixelated";
  const context = canvas.getContext("2d");
  if (!context) return;
  const style = getComputedStyle(canvas);
  const filled = fill(stacks, index, columns);
  const used = new Float64Array(columns);
  for (let colour = 0; colour < COLOURS; colour++) {
    context.fillStyle = style.getPropertyValue(colour === IDLE ? "--panel" : `--category${colour}`);
    for (let column = 0; column < columns; column++) {
      const part = Math.min(filled[column * COLOURS + colour] * height, height - used[column]);
      used[column] += part;
      if (part > 0) context.fillRect(column, height - used[column], 1, part);
    }
  }
}
