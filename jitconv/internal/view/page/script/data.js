// The profile, as the Go file data.go has packed it into the page.

/**
 * @typedef {object} Func
 * @property {string} name Unique in the profile.
 * @property {string} label A short name.
 * @property {number} category
 * @property {number} file An index into the files. The first has no path.
 * @property {number} line Where it starts, or else its first line with samples, or 0.
 * @property {boolean} isUnnamed
 * @property {boolean} isOwn Whether it is shown when other frames are hidden.
 * @property {number[]} [source] The numbers of the lines to show of it.
 */

/**
 * @typedef {object} SourceFile
 * @property {string} path
 * @property {Record<number, string>} [lines]
 * @property {boolean} isNewer Whether it has changed since the recording.
 */

/**
 * @typedef {object} Site A place in a function, and how it ran.
 * @property {number} function
 * @property {number} line 0 if unknown.
 * @property {number} tier An index into TIERS.
 * @property {boolean} isInlined
 * @property {boolean} isUncertain
 */

/**
 * @typedef {object} Track The samples of one thread, in time order.
 * @property {string} name
 * @property {string} process
 * @property {string} host Empty if it is unknown.
 * @property {string} recording Empty unless the profile is a sum of recordings.
 * @property {number} pid
 * @property {number} tid
 * @property {boolean} isBase Whether it is from the earlier run of a comparison. Its weights are then negative.
 * @property {number} length How many samples it has.
 * @property {Int32Array} node
 * @property {Float64Array} weight
 * @property {Float64Array} gap Microseconds since the sample before. The time of a wait is its end.
 * @property {Float64Array} count How many samples each stands for.
 */

/**
 * @typedef {object} Run One side of a comparison.
 * @property {string} input
 * @property {string} command
 * @property {number} samples
 */

/**
 * @typedef {object} Profile
 * @property {string} id Differs between pages whose functions or tracks have other indexes.
 * @property {string} narrowedBy The options that have left samples or frames out, or "".
 * @property {Run[]} runs The earlier and the later one, if jitconv has compared them.
 * @property {string} title
 * @property {string} command The program and its script.
 * @property {number} start Milliseconds since 1970, or 0.
 * @property {number} duration Microseconds.
 * @property {number} samples
 * @property {string[]} warnings
 * @property {string} value What the weights measure.
 * @property {string} unit
 * @property {boolean} hasTimes
 * @property {boolean} isComparison
 * @property {string[]} categories
 * @property {Func[]} functions
 * @property {SourceFile[]} files
 * @property {Site[]} sites
 * @property {{length: number} & Record<"toParent" | "site" | "category" | "owner", Int32Array>} nodes The tree of
 *   calls. A node's owner is the site whose own time its samples are, where only the program's frames are shown.
 * @property {Track[]} tracks
 */

/** @param {string} selector That of an element with gzipped bytes in base64. */
function unpack(selector) {
  const text = atob(document.querySelector(selector)?.textContent ?? "");
  const packed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
  return new Response(new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip")));
}

/**
 * Fills a column from Go's signed varints, and returns the bytes that follow them.
 * @param {Int32Array | Float64Array} column
 * @param {Uint8Array<ArrayBuffer>} bytes
 */
function fill(column, bytes) {
  let at = 0;
  for (let i = 0; i < column.length; i++) {
    const isNegative = bytes[at] % 2 === 1;
    let value = (bytes[at] & 127) >> 1;
    for (let scale = 64; bytes[at++] >= 128; scale *= 128) value += (bytes[at] & 127) * scale;
    column[i] = isNegative ? -value - 1 : value;
  }
  return bytes.subarray(at);
}

async function load() {
  /** @type {[Profile, ArrayBuffer]} */
  const [loaded, bytes] = await Promise.all([unpack("#profile").json(), unpack("#columns").arrayBuffer()]);
  let rest = new Uint8Array(bytes);
  for (const name of /** @type {const} */ (["toParent", "site", "category", "owner"])) {
    loaded.nodes[name] = new Int32Array(loaded.nodes.length);
    rest = fill(loaded.nodes[name], rest);
  }
  for (const track of loaded.tracks) {
    track.node = new Int32Array(track.length);
    rest = fill(track.node, rest);
    for (const name of /** @type {const} */ (["weight", "gap", "count"])) {
      track[name] = new Float64Array(track.length);
      rest = fill(track[name], rest);
    }
  }
  return loaded;
}

export const profile = await load();

export const TIERS = ["", "interpreted", "baseline", "optimised"];
export const WAITING = profile.categories.indexOf("waiting");
export const isTime = profile.unit === "nanoseconds";
export const hasWaits = profile.nodes.category.includes(WAITING);

/** The paths of the recordings that the profile is the sum of, if it is one. */
export const recordings = new Set(profile.tracks.map((track) => track.recording).filter(Boolean));

/** The time of each track's samples, in microseconds. */
export const times = profile.tracks.map((track) => {
  let now = 0;
  return track.gap.map((gap) => (now += gap));
});

/** @param {number} func */
export function isWaiting(func) {
  return profile.functions[func].category === WAITING;
}

/**
 * Tells whether a function stands for the time in hidden frames of one category.
 * @param {number} func
 */
export function isPlaceholder(func) {
  const f = profile.functions[func];
  return !f.isUnnamed && f.name === `[${profile.categories[f.category]}]`;
}

/** @param {number} category */
export function isProgram(category) {
  return ["own code", "dependencies"].includes(profile.categories[category]);
}

/**
 * Returns a function's file and line, or "".
 * @param {Func} f
 */
export function placeOf(f) {
  const path = profile.files[f.file].path;
  return path && f.line > 0 ? `${path}:${f.line}` : path;
}
