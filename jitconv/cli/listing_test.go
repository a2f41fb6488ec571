package cli_test

import (
	"encoding/json"
	"maps"
	"math"
	"os"
	"strings"
	"testing"

	pprof "github.com/google/pprof/profile"

	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

// A listing is what scripts read of view --format top --json.
type listing struct {
	Value, Unit                   string
	Total                         int64
	Functions, Lines, Regressions []entry
}

type entry struct {
	Name, File, Source string
	Line               int
	Own, Total         int64
	Uncertain          float64
	OwnChange          *change `json:"own_change"`
}

type change struct {
	Before, By int64
	Noise      bool
}

func listingOf(t *testing.T, args ...string) (l listing) {
	t.Helper()
	printed := NewDir(t).Run("jitconv", append([]string{"view", "--format", "top", "--json"}, args...)...)
	Check(t, json.Unmarshal([]byte(printed), &l)) // which fails if anything else is printed
	return l
}

func TestTheJSONListsFunctionsAndLines(t *testing.T) {
	const text = "function hot() {\n  step();\n  sort();\n}\nfunction main() { hot(); }\n"
	source := NewDir(t).Write("app.js", []byte(text))
	Check(t, os.Chmod(source, 0o600))
	p := newProfile()
	at := func(name string, start, line int64) *pprof.Location {
		location := p.frame(name, source, start)
		location.Line[0].Line = line
		return location
	}
	main := at("main", 5, 5)
	p.add(2, at("hot", 1, 2), main)
	p.add(7, p.frame("qsort", "", 0), at("hot", 1, 3), main)
	p.add(1, main)
	dir := p.dir(t)
	in := dir.Path("in.pb.gz")

	Equal(t, "the report", listingOf(t, "--lines", in), listing{
		Value: "samples", Unit: "count", Total: 10,
		Functions: []entry{
			{Name: "qsort", Own: 7, Total: 7},
			{Name: "hot", File: source, Line: 1, Own: 2, Total: 9},
			{Name: "main", File: source, Line: 5, Own: 1, Total: 10},
		},
		Lines: []entry{
			{Name: "hot", File: source, Line: 3, Own: 7, Total: 7, Source: "sort();"},
			{Name: "hot", File: source, Line: 2, Own: 2, Total: 2, Source: "step();"},
			{Name: "main", File: source, Line: 5, Own: 1, Total: 10, Source: "function main() { hot(); }"},
		},
	})
	Equal(t, "rows with --nodecount", len(listingOf(t, "--nodecount", "2", in).Functions), 2)

	Check(t, os.Chmod(in, 0o644))
	dir.Run("jitconv", "view", "--lines", "-o", "lines.txt", in)
	Contains(t, string(ReadFile(t, dir.Path("lines.txt"))), "70.0%  hot  "+source+":3  | sort();\n")
	info, err := os.Stat(dir.Path("lines.txt"))
	Check(t, err)
	Equal(t, "mode of a list with private source", info.Mode().Perm(), 0o600)
}

func TestListsMarkUncertainAndUnnamedCode(t *testing.T) {
	recording := deepRecording(t)
	top := NewDir(t).Run("jitconv", "view", "--format", "top", "--only-jit", recording)
	Contains(t, top, "20.0%  JS:later (100% uncertain)\n", "20.0%  [unnamed code]\n", "%  JS:hot\n")
	shares := map[string]float64{}
	for _, f := range listingOf(t, "--nodecount", "3", recording).Functions {
		shares[f.Name] = f.Uncertain
	}
	Equal(t, "shares", shares, map[string]float64{"JS:hot": 0, "JS:later": 1, "[unnamed code]": 0})
}

func TestTheGate(t *testing.T) {
	// Half of the time of work lies in each of two native functions.
	run := func(work, other int64) string {
		p := newProfile()
		caller := p.frame("work", "/p/app.js", 1)
		p.add(work/2, p.frame("memcpy", "", 0), caller)
		p.add(work/2, p.frame("qsort", "", 0), caller)
		p.add(other, p.frame("other", "/p/app.js", 9))
		return p.dir(t).Path("in.pb.gz")
	}
	for name, c := range map[string]struct {
		before, after, complaint string
	}{
		"at the limit":    {run(4000, 6000), run(4500, 6000), ""},
		"past the limit":  {run(4000, 6000), run(4502, 5000), "work has grown from 4000 to 4502, by 5.0% of the"},
		"within noise":    {run(40, 60), run(50, 60), ""},
		"faster":          {run(4000, 6000), run(2000, 6000), ""},
		"a new function":  {run(0, 1000), run(100, 1000), "work has grown from 0 to 100, by 10.0%"},
		"a lone function": {run(1000, 0), run(1120, 0), "work has grown from 1000 to 1120, by 12.0%"},
	} {
		var complaints strings.Builder
		gate := NewDir(t).Command("jitconv", "view", "--diff-base", c.before, "--fail-above", "5%", "--json", c.after)
		gate.Stderr = &complaints
		printed, _ := gate.Output() // the status is checked below
		var report listing
		Check(t, json.Unmarshal(printed, &report))
		failures := min(len(c.complaint), 1)
		Equal(t, name+": status", gate.ProcessState.ExitCode(), failures)
		Equal(t, name+": regressions", len(report.Regressions), failures)
		Contains(t, complaints.String(), c.complaint)
	}
	first := listingOf(t, "--only-jit", "--diff-base", run(100, 50), run(400, 50)).Functions[0]
	Equal(t, "a change", first, entry{
		Name: "work", File: "/p/app.js", Line: 1, Own: 400, Total: 400, OwnChange: &change{Before: 100, By: 300},
	})
}

// waitingProfile has a function that runs for 30 ms and waits for 20, and that calls a collector which does
// so for 10 and 40.
func waitingProfile(t *testing.T) string {
	p := newProfile()
	p.SampleType = []*pprof.ValueType{
		{Type: "offcpu-time", Unit: "nanoseconds"}, {Type: "wall-time", Unit: "nanoseconds"},
	}
	alloc, collector := p.frame("alloc", "/p/app.js", 1), p.frame("v8::internal::Heap::CollectGarbage", "", 0)
	add := func(waited, all int64, stack ...*pprof.Location) {
		p.Sample = append(p.Sample, &pprof.Sample{Location: stack, Value: []int64{waited * 1e6, all * 1e6}})
	}
	add(0, 30, alloc)
	add(20, 20, p.frame("[waiting for a processor]", "", 0), alloc)
	add(0, 10, collector, alloc)
	add(40, 40, p.frame("futex", "", 0), collector, alloc)
	return p.dir(t).Path("in.pb.gz")
}

// timesInTop returns what the terminal has for each function.
func timesInTop(t *testing.T, args ...string) map[string]times {
	milliseconds := func(nanoseconds int64) int { return int(math.Round(float64(nanoseconds) / 1e6)) }
	all := map[string]times{}
	for _, f := range listingOf(t, args...).Functions {
		all[f.Name] = times{milliseconds(f.Own), milliseconds(f.Total)}
	}
	return all
}

func testThePageAgreesWithTheTerminal(t *testing.T, b *browser) {
	// The page splits the time without an owner by category, and --only-jit by thread.
	isUnowned := func(name string, _ times) bool {
		return strings.HasPrefix(name, "[thread ") || strings.HasPrefix(name, "[waiting") ||
			name == "[runtime]" || name == "[native code]" || name == "[kernel]"
	}
	waiting := waitingProfile(t)
	for _, input := range []string{
		Fixture("node-inlined"), Fixture("ruby-yjit"), Fixture("released/0.3.0/java.out"),
		Fixture("released/0.4.0/gaps.out"), waiting,
	} {
		b.open(input)
		b.press("3")
		b.showAllFrames(false)
		got, want := b.timesInTable(""), timesInTop(t, "--only-jit", input)
		maps.DeleteFunc(got, isUnowned)
		maps.DeleteFunc(want, isUnowned)
		Equal(t, input+": the program's frames", got, want)
		if input == waiting {
			Equal(t, "waits", got, map[string]times{"alloc": {50, 100}, "[garbage collection]": {50, 50}})
			Contains(t, b.texts("#legend")[0], "garbage collection 10 ms · 10.0% (50.0% with its waits)")
		}
		b.showAllFrames(true)
		Equal(t, input+": all frames", b.timesInTable(""), timesInTop(t, "--nodecount", "500", input))
	}
}

func (b *browser) showAllFrames(wanted bool) {
	b.t.Helper()
	if evaluate[bool](b, `document.querySelector("#all").checked`) != wanted {
		b.click("#all", "")
	}
}
