package e2e

import (
	"encoding/base64"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	pprof "github.com/google/pprof/profile"

	"github.com/jitconv/jitconv/jitconv"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/dump/open"
	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

// scriptStacks returns a recording's JavaScript frames as folded stacks, each frame as "function@file:line".
func scriptStacks(t *testing.T, recording string) string {
	t.Helper()
	p, _ := profileOf(t, recording, jitconv.ProfileOptions{SourceMaps: true, MergeVersions: true})
	isScript := regexp.MustCompile(`^(JS:|RegExp:|\[JavaScript)`)
	var folded strings.Builder
	for _, s := range p.Sample {
		var frames []string
		for _, location := range slices.Backward(s.Location) {
			for _, l := range slices.Backward(location.Line) {
				if isScript.MatchString(l.Function.Name) {
					name, file := strings.TrimPrefix(l.Function.Name, "JS:"), filepath.Base(l.Function.Filename)
					frames = append(frames, fmt.Sprintf("%s@%s:%d", name, file, l.Line))
				}
			}
		}
		if frames != nil {
			fmt.Fprintln(&folded, strings.Join(frames, ";"), s.Value[len(s.Value)-1])
		}
	}
	return folded.String()
}

// plantedJS has four parts that take turns. Each spends its time in one place, which a comment marks.
const plantedJS = `const { pbkdf2Sync } = require("crypto");
const { mix } = require("./helper.js");
function cold(i) {
  const text = String(i);
  return pbkdf2Sync(text, "salt", 9000, 32, "sha256"); // line 5
}
function etag(count) {
  let sum = 1;
  for (let i = 0; i < count; i++) sum = mix(sum, i); // line 9
  return sum;
}
const shapes = Array.from({ length: 40 }, (_, i) => ({ ["k" + i]: i, x: i }));
const inner = eval("(function inner(n) { let s = 0; const a = shapes[n % 40];" + "s += a.x; if (s < 0) s = shapes[s].x;".repeat(200) + "return s; })");
function outer() { let s = 0; for (let i = 0; i < 3000; i++) s += inner(i); return s; }
function matches(length) { return /^(a+)+b/.test("a".repeat(length)); }
matches(1); // V8 interprets a pattern's first use
console.log("ready");
for (let i = 0; i < Number(process.argv[2]); i++) { cold(i); etag(1e6); outer(); matches(19); }
`

const helperJS = "// mix is small enough to be inlined.\nexports.mix = function mix(sum, i) {\n" +
	"  return (Math.imul(Math.imul(sum ^ i, 40503) % 1000003, 31) % 65521) | 0; // line 3\n};\n"

func plant(t *testing.T) Dir {
	dir := NewDir(t)
	dir.Write("app.js", []byte(plantedJS))
	dir.Write("helper.js", []byte(helperJS))
	return dir
}

func checkPlanted(t *testing.T, dir Dir) {
	t.Helper()
	stacks := scriptStacks(t, dir.Path(usualRecording))
	for whole, least := range map[[2]string]float64{
		{`cold@app.js:5`, `cold@`}:                            0.95,
		{`etag@app.js:9;mix@helper.js:3\b`, `etag@`}:          0.5,
		{`outer@app.js:14;inner@`, `outer@`}:                  0.9,
		{`matches@app.js:15;RegExp:\^\(a\+\)\+b`, `matches@`}: 0.7,
	} {
		Between(t, "the share of "+whole[0], Share(t, stacks, whole[0], whole[1]), least, 1)
	}
}

func TestLiveNodeHasThePlantedLines(t *testing.T) {
	NeedRecording(t)
	for _, node := range Nodes(t) {
		t.Run(node+" started", func(t *testing.T) {
			dir := plant(t)
			dir.Run(Command(t), "record", "--", node, "app.js", "60")
			checkPlanted(t, dir)
		})
		t.Run(node+" attached", func(t *testing.T) {
			dir, command := plant(t), Command(t)
			process, _ := startBehind(t, dir, node, "app.js", "1e9")
			dir.Run(command, "record", "-p", strconv.Itoa(process.Pid), "--duration", "1500ms")
			checkPlanted(t, dir)
		})
	}
	// V8 finds its own binary through /proc. Without that it copies its builtins, as it does on some containers' file systems.
	t.Run("with copied builtins", func(t *testing.T) {
		NeedRoot(t)
		if exec.Command("unshare", "--mount", "true").Run() != nil {
			t.Skip("needs a mount namespace")
		}
		dir := plant(t)
		const script = "mount -t tmpfs none /proc && exec node --short-builtin-calls app.js 60"
		dir.Run(Command(t), "record", "--", "unshare", "--mount", "sh", "-c", script)
		checkPlanted(t, dir)
	})
}

func TestLiveNodeShowsItsLinesInPerf(t *testing.T) {
	NeedPerfRecord(t)
	Need(t, "node")
	dir := plant(t)
	dir.Run(Command(t), "record", "-F", "200", "--", "node", "app.js", "20")
	for _, perf := range Perfs(t) {
		script := []string{"script", "--no-inline", "-i", "jitconv.out/perf.jit.data"}
		Contains(t, dir.Run(perf, append(script, "-F", "ip,sym")...), "cold "+dir.Path("app.js"))
		// perf takes minutes to look for lines in Node itself.
		Contains(t, dir.Run(perf, append(script, "-G", "-F", "ip,srcline", "--dsos", "jitted-node.so")...), "helper.js:3")
	}
}

func TestLiveNodeWaitsOnItsLine(t *testing.T) {
	NeedRecording(t)
	for _, node := range Nodes(t) {
		dir := NewDir(t)
		dir.Write("app.js", []byte(`function refresh() {
  const cell = new Int32Array(new SharedArrayBuffer(4));
  Atomics.wait(cell, 0, 0, 200);
  return cell;
}
for (let i = 0; i < 3; i++) refresh();`))
		dir.Run(Command(t), "record", "--wall", "--", node, "app.js")
		Between(t, node+"'s share of line 3", Share(t, scriptStacks(t, dir.Path(usualRecording)), `refresh@app.js:3`, `@app.js`), 0.9, 1)
	}
}

func TestLiveNodeMisnamesNoFreedCode(t *testing.T) {
	NeedRecording(t)
	number := regexp.MustCompile(`(?:outer|inner|made)(\d+)`)
	for _, node := range Nodes(t) {
		dir := NewDir(t)
		dir.Run(Command(t), "record", "--", node, "--expose-gc", Root("jitconv/internal/live/v8/testdata/churn.js"), "300")
		stacks := scriptStacks(t, dir.Path(usualRecording))
		for stack := range strings.Lines(stacks) {
			matches := number.FindAllStringSubmatch(stack, -1)
			if slices.ContainsFunc(matches, func(m []string) bool { return m[1] != matches[0][1] }) {
				t.Errorf("%s has the impossible stack %s", node, stack)
			}
		}
		Between(t, node+"'s share with a made function", Share(t, stacks, `outer\d`, `driver@churn.js:15`), 0.3, 1)
	}
}

func TestLiveNodeNamesShortProcesses(t *testing.T) {
	NeedRecording(t)
	Need(t, "node")
	dir := NewDir(t)
	dir.Write("app.js", []byte(spinJS+"for (let i = 0; i < 4; i++) spin();"))
	dir.Run(Command(t), "record", "--", "sh", "-c", "for i in $(seq 15); do node app.js; done")
	// How much of a process's end is lost depends on how busy the machine is. The benchmark has the figure.
	Between(t, "the share in spin", Share(t, scriptStacks(t, dir.Path(usualRecording)), `spin@app.js:1\b`, ""), 0.3, 1)
}

// A loader such as vitest's transpiles a file in memory, wraps it in a function, and tells V8 where the file starts.
func TestLiveNodeUsesALoadersPositions(t *testing.T) {
	NeedRecording(t)
	const sourceMap = `{"version": 3, "sources": ["work.ts"], "names": [], "mappings": "AAIA,SAAS,KAAK;AAGd;AACA"}`
	code := "function grind(n) {\nlet s = 1; for (let i = 0; i < n; i++) s = (s * 31 + i) % 1009; return s;\n} grind(6e7);\n" +
		"//# sourceMappingURL=data:application/json;base64," + base64.StdEncoding.EncodeToString([]byte(sourceMap))
	for _, node := range Nodes(t) {
		dir := NewDir(t)
		dir.Write("work.ts", []byte("what ran was made from this"))
		dir.Write("app.js", fmt.Appendf(nil, `const head = "'use strict';\n(() => {{";
const options = { filename: __dirname + "/work.ts", lineOffset: -1, columnOffset: 0 };
require("vm").runInThisContext(head + %q + "\n}})()", options);`, code))
		dir.Run(Command(t), "record", "--", node, "app.js")
		Between(t, node+"'s share of line 8", Share(t, scriptStacks(t, dir.Path(usualRecording)), `grind@work.ts:8\b`, `grind@`), 0.9, 1)
	}
}

func TestLiveNodeAgreesWithItsOwnLog(t *testing.T) {
	NeedRecording(t)
	Need(t, "tsc")
	tsc, err := exec.LookPath("tsc")
	Check(t, err)
	for _, node := range Nodes(t) {
		t.Run(node, func(t *testing.T) {
			dir := NewDir(t)
			dir.Write("a.ts", []byte("export const sizes = new Map([[document.title, 1]]);\n"))
			dir.Run(Command(t), "record", "--", node, "--log-code", "--log-source-position", "--log-source-code",
				"--no-logfile-per-isolate", "--logfile=own.log", tsc, "--noEmit", "--target", "es2022", "a.ts")
			log, err := open.Input(t.Context(), files.Input{Path: dir.Path("own.log")}, dump.ReadOptions{})
			Check(t, err)
			defer log.Content.Close()
			p, _ := profileOf(t, dir.Path(usualRecording), jitconv.ProfileOptions{})
			frames, equal := compareOptimised(t, p, log.Dump)
			whole := 1 - Share(t, scriptStacks(t, dir.Path(usualRecording)), `\[JavaScript`, "")
			t.Logf("%.0f of %.0f optimised frames are the log's, and %.4f of the stacks have no hole", equal, frames, whole)
			Between(t, "optimised frames", frames, 300, 1e9)
			Between(t, "the share that equals the log's", equal/frames, 0.999, 1)
			Between(t, "the share of stacks without a hole", whole, 0.95, 1)
		})
	}
}

// compareOptimised counts a profile's frames in optimised code, and those whose functions and lines V8's log has too.
func compareOptimised(t *testing.T, p *pprof.Profile, log *dump.Dump) (frames, equal float64) {
	samples, sites := map[*pprof.Location]float64{}, map[*pprof.Location]uint64{}
	for _, s := range p.Sample {
		for i, location := range s.Location {
			samples[location] += float64(s.Value[0])
			sites[location] = location.Address
			if isCaller := i > 0 && int64(s.Location[i-1].Address) > 0; isCaller { // and not interrupted by the kernel
				sites[location]--
			}
		}
	}
	for location, count := range samples {
		var chain []string
		tier := ""
		for _, l := range location.Line {
			tier = runtimes.V8Tier(l.Function.Name)
			chain = append(chain, fmt.Sprint(runtimes.V8Untiered(l.Function.Name), " ", l.Line))
		}
		if tier != runtimes.V8Maglev && tier != runtimes.V8TurboFan {
			continue
		}
		logged := chainsInLog(log, sites[location])
		if frames += count; slices.Contains(logged, strings.Join(chain, "\n")) {
			equal += count
		} else {
			t.Logf("%.0f frames have %q, and the log %q", count, chain, logged)
		}
	}
	return frames, equal
}

// chainsInLog returns the functions and lines at an address, for all code that has ever been there.
func chainsInLog(log *dump.Dump, addr uint64) (chains []string) {
	for i := range log.Regions {
		region := &log.Regions[i]
		if !region.Range().Contains(addr) {
			continue
		}
		var chain []string
		row := new(dump.LineReader).At(log, region, addr)
		for ; row.Call != nil; row = row.Call.From {
			chain = append(chain, fmt.Sprint(row.Call.Function, " ", row.Line))
		}
		chain = append(chain, fmt.Sprint(runtimes.V8Untiered(log.Name(region).View()), " ", row.Line))
		chains = append(chains, strings.Join(chain, "\n"))
	}
	return chains
}

func TestLiveNodeLogsOnRequest(t *testing.T) {
	NeedRecording(t)
	Need(t, "node")
	command := Command(t)
	start := func(t *testing.T) Dir {
		dir := NewDir(t)
		dir.Write("app.js", []byte(spinJS+"for (let i = 0; i < 60; i++) spin();"))
		return dir
	}
	for name, options := range map[string][]string{"beside the reader": {"--runtime", "node"}, "for stacks that are stored": {"--call-graph", "fp"}} {
		t.Run(name, func(t *testing.T) {
			dir := start(t)
			_, said := dir.Output(command, slices.Concat([]string{"record"}, options, []string{"--", "node", "app.js"})...)
			Contains(t, said, "turning on the log of V8")
			checkShare(t, dir, `JS:~ [^;]*app.js:1:1;.*JS:.spin`, 0.3)
		})
	}
	t.Run("where memory cannot be read", func(t *testing.T) {
		blind, dir := withoutMemory(t, command), start(t)
		_, said := dir.Output(blind[0], slices.Concat(blind[1:], []string{"record", "-o", "unnamed", "--", "node", "app.js"})...)
		Contains(t, said, "cannot be read", "--runtime node")
		dir.Run(blind[0], slices.Concat(blind[1:], []string{"record", "--runtime", "node", "--", "node", "app.js"})...)
		checkShare(t, dir, `JS:.spin`, 0.3)
	})
}
