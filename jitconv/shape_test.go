package jitconv_test

import (
	"errors"
	"io"
	"regexp"
	"slices"
	"testing"

	pprof "github.com/google/pprof/profile"

	"github.com/jitconv/jitconv/jitconv"
	"github.com/jitconv/jitconv/jitconv/internal/testing/dumptest"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

// nodeAtWork returns a recording of five samples, in which the program's functions are
// mixed with a builtin and native code.
func nodeAtWork(t *testing.T) jitconv.Input {
	const main, walk, builtin, visit, native = heap + 8, heap + 0x18, heap + 0x28, heap + 0x38, 0x50_0008
	s := newScene(t)
	s.Map(second, vm, 0x50_0000, 0x1000, "/gone/node")
	for i, name := range []string{"JS:~main /p/a.js:1:14", "JS:*walkTree /p/a.js:5:18", "Builtin:ArrayForEach", "JS:^visit /p/a.js:9:15"} {
		s.dump.Load(2*second, heap+0x10*uint64(i), 0x10, name)
	}
	s.Sample(3*second, vm, visit, builtin, walk, main, native)
	s.Sample(4*second, vm, native, builtin, walk, visit, walk, main, native)
	s.Sample(5*second, vm, main, native)
	s.Sample(6*second, vm, builtin, native)
	s.Thread(7*second, vm, vm+5, "collector", native)
	return fromPath(s.write())
}

func TestShapes(t *testing.T) {
	for name, c := range map[string]struct {
		options jitconv.ProfileOptions
		want    []string
	}{
		"from the outermost match": {jitconv.ProfileOptions{From: regexp.MustCompile("^JS:walk")}, []string{
			"node;JS:walkTree;Builtin:ArrayForEach;JS:visit 1",
			"node;JS:walkTree;JS:visit;JS:walkTree;Builtin:ArrayForEach;[node] 1",
		}},
		"only JIT": {jitconv.ProfileOptions{OnlyJIT: true}, []string{
			"collector;[thread collector] 1",
			"node;JS:main 1",
			"node;JS:main;JS:walkTree;JS:visit 1",
			"node;JS:main;JS:walkTree;JS:visit;JS:walkTree 1",
			"node;[thread node] 1",
		}},
		"only JIT, from a builtin": {jitconv.ProfileOptions{OnlyJIT: true, From: regexp.MustCompile("ForEach")}, []string{
			"node;JS:visit 1",
			"node;[thread node] 2",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			recording := nodeAtWork(t)
			c.options.MergeVersions = true
			Equal(t, "stacks of the recording", folded(t, recording, c.options), c.want)
			plain, _ := makeProfile(t, recording, jitconv.ProfileOptions{})
			Equal(t, "stacks of its profile", folded(t, fromBytes(encodeProfile(t, plain)), c.options), c.want)
		})
	}
}

func TestOnlyJITKeepsTheTotals(t *testing.T) {
	p, _ := makeProfile(t, nodeAtWork(t), jitconv.ProfileOptions{OnlyJIT: true})
	var samples, time int64
	for _, sample := range p.Sample {
		samples, time = samples+sample.Value[0], time+sample.Value[1]
	}
	Equal(t, "samples and time", []int64{samples, time}, []int64{5, 5 * dumptest.Period})
}

func TestFromSuggestsNearNames(t *testing.T) {
	options := jitconv.ProfileOptions{MergeVersions: true, From: regexp.MustCompile("wlakTree")}
	_, err := jitconv.Profile(t.Context(), nodeAtWork(t), jitconv.Output{Writer: io.Discard}, options)
	Fails(t, err, `matches "wlakTree"`, "the nearest are JS:walkTree, ")
	Equal(t, "is ErrNoSymbols", errors.Is(err, jitconv.ErrNoSymbols), true)
}

func TestFromSuggestsOnlyPrintableNamesOnStacks(t *testing.T) {
	p := rawProfile(0x10, 0x20)
	p.Function = []*pprof.Function{{ID: 1, Name: "red\x1b[31m"}, {ID: 2, Name: "unsampled"}}
	p.Location[0].Line, p.Location[1].Line = []pprof.Line{{Function: p.Function[0]}}, []pprof.Line{{Function: p.Function[1]}}
	p.Sample = p.Sample[:1]
	options := jitconv.ProfileOptions{From: regexp.MustCompile("unsampled")}
	_, err := jitconv.Profile(t.Context(), fromBytes(encodeProfile(t, p)), jitconv.Output{Writer: io.Discard}, options)
	Fails(t, err, `the nearest are red\x1b[31m`)
}

func TestFromAnInlinedFunction(t *testing.T) {
	p := rawProfile(0x10)
	for i, name := range []string{"inner", "middle", "outer"} {
		p.Function = append(p.Function, &pprof.Function{ID: uint64(i + 1), Name: name})
		p.Location[0].Line = append(p.Location[0].Line, pprof.Line{Function: p.Function[i]})
	}
	Equal(t, "stacks", folded(t, fromBytes(encodeProfile(t, p)), jitconv.ProfileOptions{From: regexp.MustCompile("middle")}), []string{"middle;inner 1"})
}

func TestMergingKeepsDifferentFunctionsApart(t *testing.T) {
	in := sampledOnce(t,
		"JS:~ /p/a.js:1:9", "JS:* /p/a.js:1:9", "JS:* /p/a.js:1:40", "JS:* /p/a.js:2:9", "JS:* /p/b.js:2:9",
		"JS:~get size /p/a.js:4:7", "JS:*get size /p/a.js:4:7", "JS:*get size /p/a.js:8:7",
		"JS:~only /p/a.js:9:1", "JS:^only /p/a.js:9:1", "JS:*only /p/a.js:9:1",
	)
	// jitconv view merges again what jitconv pprof has merged.
	for _, pass := range []string{"merged once", "merged twice", "merged three times"} {
		p, _ := makeProfile(t, in, jitconv.ProfileOptions{MergeVersions: true, SourceMaps: true})
		Equal(t, pass, flatCounts(p), map[string]int{
			"JS:(anonymous) a:1:9": 2, "JS:(anonymous) a:1:40": 1, "JS:(anonymous) a:2:9": 1, "JS:(anonymous) b:2:9": 1,
			"JS:get size:4:7": 2, "JS:get size:8:7": 1,
			"JS:only": 3,
		})
		in = fromBytes(encodeProfile(t, p))
	}
}

func TestMainBinaryIsTheProgram(t *testing.T) {
	s := newScene(t)
	// The loader has the first sample, and a shell without JIT code has the most.
	s.Exec(second, child, "sh")
	s.Map(second, child, 0x40_0000, 0x1000, "/gone/sh")
	s.Exec(2*second, vm, "node")
	s.Map(2*second, vm, 0x50_0000, 0x1000, "/gone/node")
	s.Map(2*second, vm, 0x60_0000, 0x1000, "/gone/ld-linux-x86-64.so.2")
	s.Map(2*second, vm, heap, 1<<20, "//anon")
	s.Map(2*second, vm, 0x9000, 0x1000, "/gone/"+dumpName)
	s.Sample(3*second, vm, 0x60_0008)
	for i := range uint64(3) {
		s.Sample(4*second+i, child, 0x40_0008)
	}
	s.dump.Load(5*second, heap, 0x10, "f")
	s.Sample(6*second, vm, heap)
	p, _ := makeProfile(t, fromPath(s.write()), jitconv.ProfileOptions{})
	Equal(t, "main binary", p.Mapping[0].File, "/gone/node")
	Equal(t, "samples", flatCounts(p), map[string]int{"f": 1})
	if !slices.ContainsFunc(p.Location, func(l *pprof.Location) bool { return l.Address == 0x40_0008 && l.Mapping.File == "/gone/sh" }) {
		t.Errorf("the shell's frame has lost its file:\n%s", p)
	}
}

func TestProcessHasTheNameThatItGaveItself(t *testing.T) {
	s := newScene(t)
	s.dump.Load(2*second, heap, 0x10, "f")
	s.Rename(3*second, vm, "my-server")
	s.Thread(4*second, vm, vm+5, "worker", heap) // which does not name the process
	_, report := makeProfile(t, fromPath(s.write()), jitconv.ProfileOptions{})
	Equal(t, "name", report.Processes[0].Comm, "my-server")
}
