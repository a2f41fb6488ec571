// jitconv record has Node load this file, which turns V8's log on. Node takes the flags
// for that only on its command line, which reaches no child process.
"use strict";

const fs = require("fs");
const path = require("path");

const logs = path.join(__dirname, "..", "logs");
const flags = ["--log-code", "--log-source-position", "--log-source-code", `--logfile=${logs}/v8.log`];
const dumpOption = " --perf-prof";
const ownOption = ` --require ${JSON.stringify(__filename)}`;

function isRecording() {
  return fs.existsSync(process.env.JITCONV_RECORDING || "");
}

// With no dump beside it, nothing else ties the log's times to the recording's.
function logClock() {
  const vm = require("vm");
  vm.runInThisContext("0"); // which makes the next one quick
  vm.runInThisContext("1", { filename: `jitconv-clock-${process.hrtime.bigint()}` });
}

function turnLogOn() {
  // A worker refuses such flags, if the program hands it its own.
  const at = process.execArgv.indexOf(flags[flags.length - 1]);
  if (at >= 0) {
    process.execArgv.splice(at + 1 - flags.length, flags.length);
  }
  // Workers that start later then have their logs where they can be written.
  require("v8").setFlagsFromString(flags.join(" "));
  if (!(process.env.NODE_OPTIONS || "").includes(dumpOption)) {
    logClock();
  }
}

/** @param {string} directory @param {number | undefined} uid */
function canWrite(directory, uid) {
  try {
    fs.accessSync(directory, fs.constants.W_OK);
    const { uid: owner, mode } = fs.statSync(directory);
    return uid === undefined || uid === 0 || uid === owner || (mode & 0o002) !== 0;
  } catch {
    return false;
  }
}

// Node dies, or prints its log, if it is told to dump its code where it cannot write. So
// each child gets only the options that are safe for it, as the script named node gives them.
/** @param {{file: string, args?: string[], cwd?: string, uid?: number, envPairs?: string[]}} child */
function protect(child) {
  const { args = [], envPairs = [] } = child;
  const at = envPairs.findIndex((pair) => pair.startsWith("NODE_OPTIONS=") && pair.includes(ownOption));
  if (at < 0) {
    return;
  }
  const withoutDump = envPairs[at].replace(`${dumpOption} --interpreted`, " --interpreted");
  const isConfined = /(^| )--(experimental-)?permission\b/.test([envPairs[at], ...args].join(" "));
  if (!isRecording() || isConfined) {
    envPairs[at] = withoutDump.replace(ownOption, "");
    return;
  }
  if (!canWrite(child.cwd || ".", child.uid)) {
    envPairs[at] = withoutDump;
  }
  const searchAt = envPairs.findIndex((pair) => pair.startsWith("PATH="));
  if (child.file !== process.execPath && searchAt >= 0) {
    envPairs[searchAt] = envPairs[searchAt].replace("=", () => `=${__dirname}/bin:`);
  } else if (child.file === process.execPath && envPairs[at] === withoutDump && canWrite(logs, child.uid)) {
    args.splice(1, 0, ...flags);
  }
}

/** @param {object} spawner */
function protectChildrenOf(spawner) {
  const spawn = Reflect.get(spawner, "spawn");
  /** @this {object} @param {Parameters<typeof protect>[0]} child */
  function spawnProtected(child) {
    protect(child);
    return spawn.call(this, child);
  }
  Reflect.set(spawner, "spawn", spawnProtected);
}

function protectChildren() {
  // Every child is started by one of these two, which Node does not document.
  protectChildrenOf(Reflect.get(require("child_process").ChildProcess, "prototype"));
  const { noDeprecation } = process;
  Reflect.set(process, "noDeprecation", true);
  try {
    protectChildrenOf(Reflect.get(process, "binding")("spawn_sync"));
  } finally {
    Reflect.set(process, "noDeprecation", noDeprecation);
  }
}

// Deno and Bun may read NODE_OPTIONS too. Once flags have changed, Node compiles its modules anew, so that comes last.
if (!process.versions.deno && !process.versions.bun) {
  for (const step of [protectChildren, turnLogOn]) {
    try {
      step();
    } catch {
      // The program matters more than its profile, whose summary tells what is missing.
    }
  }
}
delete require.cache[__filename];
