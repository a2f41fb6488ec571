package jitconv_test

import (
	"bufio"
	"cmp"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/jitconv/jitconv/jitconv"
	"github.com/jitconv/jitconv/jitconv/internal/diag"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

var record = []string{"record", "-q", "-N", "--no-bpf-event", "-k", "mono", "-o", "perf.data"}

// recordNode records the churning workload into a new directory.
func recordNode(t *testing.T, functions int, options ...string) Dir {
	t.Helper()
	NeedPerfRecord(t)
	Need(t, "node")
	dir := NewDir(t)
	dir.Run("perf", slices.Concat(record, options,
		[]string{"node", "--perf-prof", "--expose-gc", Fixture("workloads/churn.js"), strconv.Itoa(functions)})...)
	return dir
}

// wasLoaded reports whether a dump's records put a function at an address at some time,
// or within the 10 ms by which a runtime may log late.
func wasLoaded(records []jitconv.Record, name string, addr uint64, at jitconv.Time) bool {
	var newest string
	for _, r := range records {
		if r.Type != "load" || addr-uint64(r.Address) >= r.Size {
			continue
		}
		if r.Time.Nanoseconds() <= at.Nanoseconds() {
			newest = r.Name
		} else if newest == "" && r.Time.Nanoseconds() <= at.Nanoseconds()+10*millisecond {
			newest = r.Name
		}
	}
	return diag.Escape(newest) == name
}

// isBuiltin reports whether a name from the dump stands for a symbol in node. V8 maps its
// builtins twice, and perf inject only renames the first mapping.
func isBuiltin(logged, symbol string) bool {
	kind, name, _ := strings.Cut(logged, ":")
	if kind == "BytecodeHandler" {
		name = strings.ReplaceAll(name, ".", "") + "Handler"
	}
	return symbol == "Builtins_"+name
}

// perfLeaves returns the name that perf gives to each sample's own address, without unwinding.
func perfLeaves(t *testing.T, dir Dir, recording string) (leaves []string) {
	t.Helper()
	script := dir.Run("perf", "script", "-i", recording, "--hide-call-graph", "--no-demangle", "-F", "ip,sym,dso")
	for _, match := range regexp.MustCompile(`(?m)^ *[0-9a-f]+ (.*) \((.*)\)$`).FindAllStringSubmatch(script, -1) {
		name, file := diag.Escape(match[1]), match[2]
		if !isOurs(file) {
			name = other
		}
		leaves = append(leaves, name)
	}
	return leaves
}

// checkAgainstPerfInject checks that each frame that perf inject names gets the same name, and
// that the dump bears out any further one. It returns how many different names there were.
func checkAgainstPerfInject(t *testing.T, dir Dir, recording string, unwinds bool) int {
	t.Helper()
	dir.Run("perf", "inject", "--jit", "-i", recording, "-o", "peer.data")
	injectWith(t, dir, dir.Path(recording), jitconv.InjectOptions{Stacks: jitconv.KeepStacks})
	theirs, ours := perfSamples(t, dir, "peer.data", "time"), perfStacks(t, dir, "perf.jit.data")
	if len(ours) != len(theirs) {
		t.Fatalf("got %d samples, want %d", len(ours), len(theirs))
	}
	var records []jitconv.Record
	for r, err := range openDump(t, fromPath(Glob(t, dir.Path("jit-*.dump"))[0])).AllRecords(t.Context()) {
		Check(t, err)
		records = append(records, r)
	}
	seen, shorter, discarded := map[string]bool{}, 0, 0
	leaves := perfLeaves(t, dir, "perf.jit.data")
	for i, sample := range theirs {
		// Code without frame pointers can put a word in the chain that looks like a marker. perf then
		// discards the whole chain, and inject keeps the frames before that word.
		if len(sample.names) == 0 && len(ours[i]) > 0 && !unwinds {
			Equal(t, "the leaf of a chain that perf discards", ours[i][0], leaves[i])
			discarded++
			continue
		}
		// libdw may give a stack no frame at all, but perf must still name the sample itself.
		if len(ours[i]) == 0 && len(sample.names) > 0 {
			if !unwinds {
				t.Fatalf("sample %d has lost its stack %q", i, sample.names)
			}
			ours[i] = stack{leaves[i]}
		}
		for depth, name := range sample.names {
			isNamed := name != other && name != "[unknown]"
			// libdw keeps the first file that it has met at an address. At code that reuses
			// the address, libdw ends the stack.
			if depth >= len(ours[i]) {
				if isNamed {
					shorter++
					break
				}
				continue
			}
			got := ours[i][depth]
			if isNamed {
				seen[name] = true
			} else if got == other || isBuiltin(got, sample.symbols[depth]) || wasLoaded(records, got, sample.addrs[depth], sample.time) {
				continue
			}
			if got != name {
				t.Fatalf("sample %d differs at depth %d:\n got %q\nwant %q", i, depth, ours[i], sample.names)
			}
		}
		if extra := len(ours[i]) - len(sample.names); extra > 0 && !unwinds {
			t.Fatalf("sample %d has %d frames too many: %q", i, extra, ours[i])
		}
	}
	if shorter > 0 && !unwinds || shorter*50 > len(ours) {
		t.Errorf("%d of %d stacks are shorter", shorter, len(ours))
	}
	if discarded*200 > len(ours) {
		t.Errorf("perf has discarded %d of %d stacks", discarded, len(ours))
	}
	return len(seen)
}

func TestLiveNode(t *testing.T) {
	for name, options := range map[string]string{
		"frame pointers": "-e cpu-clock -g",
		"dwarf":          "-e cpu-clock -F 999 --call-graph dwarf",
		"two layouts":    "-e cpu-clock/call-graph=fp/ -e task-clock/call-graph=fp,period=3000000/ -e page-faults/call-graph=fp,period=50/ -d --sample-cpu",
	} {
		t.Run(name, func(t *testing.T) {
			dir := recordNode(t, 1000, strings.Fields(options)...)
			if names := checkAgainstPerfInject(t, dir, "perf.data", name == "dwarf"); names < 100 {
				t.Errorf("only %d functions were compared", names)
			}
			info, err := openDump(t, fromPath(Glob(t, dir.Path("jit-*.dump"))[0])).Info(t.Context())
			if Check(t, err); len(info.Overwriters) == 0 {
				t.Error("the workload reused no address")
			}
		})
	}
}

func TestLiveHottestFunctions(t *testing.T) {
	dir := recordNode(t, 300, "-e", "cpu-clock", "-g")
	dir.Run("perf", "inject", "--jit", "-i", "perf.data", "-o", "peer.data")
	report := dir.Run("perf", "report", "-i", "peer.data", "--stdio", "--no-children", "-g", "none", "-F", "sample,sym", "-t", "\t")
	want := map[string]int{}
	for _, match := range regexp.MustCompile(`(?m)^ *(\d+) *\t\[.\] (.*?) *$`).FindAllStringSubmatch(report, -1) {
		if !strings.HasPrefix(match[2], "0x") {
			name := regexp.MustCompile(`(\w)\(.*\)( const)?$`).ReplaceAllString(match[2], "$1") // newer versions show parameters
			want[name] += int(number(t, match[1], 10))
		}
	}
	p, _ := makeProfile(t, fromPath(dir.Path("perf.data")), jitconv.ProfileOptions{})
	got := flatCounts(p)
	hottest := slices.SortedFunc(maps.Keys(want), func(a, b string) int { return cmp.Compare(want[b], want[a]) })
	if len(hottest) < 10 {
		t.Fatalf("perf reports too little:\n%s", report)
	}
	for _, name := range hottest[:10] {
		Equal(t, name, got[name], want[name])
	}
}

// removeFromTmp removes a process's dump, and the files that perf inject has put beside it.
func removeFromTmp(t *testing.T, pid string) {
	for _, path := range Glob(t, "/tmp/jit-"+pid+".dump", "/tmp/jitted-"+pid+"-*.so") {
		Check(t, os.Remove(path))
	}
}

func TestLivePythonStacks(t *testing.T) {
	NeedPerfRecord(t)
	dir := NewDir(t)
	script := dir.Write("hot.py", []byte(`import os
def inner(): return sum(i * i for i in range(20000))
def middle(): return inner()
def outer():
    for _ in range(500): middle()
outer()
print(os.getpid())
`))
	pid := dir.Run("perf", slices.Concat(record, strings.Fields("-e cpu-clock -F 499 --call-graph dwarf,32768"), []string{Python(t), "-X", "perf_jit", script})...)
	defer removeFromTmp(t, strings.TrimSpace(pid))
	stacks := onlyJIT(perfStacks(t, dir, inject(t, dir, dir.Path("perf.data")).Output))
	whole := 0
	for _, frames := range stacks {
		if strings.HasSuffix(strings.ReplaceAll(strings.Join(frames, " "), ":"+script, ""), "py::inner py::middle py::outer py::<module>") {
			whole++
		}
	}
	if whole < len(stacks)/2 || whole == 0 {
		t.Errorf("only %d of %d samples have the whole Python stack", whole, len(stacks))
	}
	checkWholeStacks(t, dir)
}

// The process is pid 1 of its namespace, and only it sees the files that it writes.
func TestLiveContainer(t *testing.T) {
	NeedPerfRecord(t)
	Need(t, "node", "unshare")
	if out, err := exec.Command("unshare", "--pid", "--fork", "--mount", "true").CombinedOutput(); err != nil {
		Missing(t, "the right to make namespaces: "+string(out))
	}
	dir := NewDir(t)
	Check(t, os.Mkdir(dir.Path("private"), 0o777))
	dir.Write("server.js", []byte(`function spin() { let x = 0; for (let i = 0; i < 1e6; i++) x ^= i * i; return x; }
for (let i = 0; i < 300; i++) spin();
for (let i = 0; i < 300; i++) { const f = new Function("return " + i); for (let k = 0; k < 2000; k++) f(); } // flushes the dump
console.log("ready");
process.stdin.on("end", () => process.exit()).resume();
setInterval(spin, 0);`))
	server := dir.Command("unshare", "--pid", "--fork", "--mount", "sh", "-c", "mount -t tmpfs none private && cd private && exec node --perf-prof ../server.js")
	stdin, err := server.StdinPipe()
	Check(t, err)
	stdout, err := server.StdoutPipe()
	Check(t, err)
	Check(t, server.Start())
	defer server.Wait()
	defer stdin.Close()
	_, err = bufio.NewReader(stdout).ReadString('\n')
	Check(t, err)

	node := dir.Run("pgrep", "-P", strconv.Itoa(server.Process.Pid))
	dir.Run("perf", slices.Concat(record, []string{"-e", "cpu-clock", "-g", "-p", strings.TrimSpace(node), "sleep", "0.5"})...)
	t.Setenv("PERF_BUILDID_DIR", dir.Path(".debug"))
	_, err = jitconv.Inject(t.Context(), fromPath(dir.Path("perf.data")), toPath(dir.Path("perf.jit.data")), jitconv.InjectOptions{})
	Check(t, err)
	Contains(t, dir.Run("perf", "report", "-i", "perf.jit.data", "--stdio", "-g", "none"), "JS:*spin")
}
