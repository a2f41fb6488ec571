package jitconv_test

import (
	"bytes"
	"testing"

	pprof "github.com/google/pprof/profile"

	"github.com/jitconv/jitconv/jitconv"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

// foreignProfile returns another tool's profile with one sample, whose functions have no addresses.
func foreignProfile(t *testing.T, types []*pprof.ValueType, values []int64, stack ...*pprof.Function) jitconv.Input {
	p := &pprof.Profile{SampleType: types, Sample: []*pprof.Sample{{Value: values}}, Function: stack}
	for i, f := range stack {
		f.ID = uint64(i + 1)
		p.Location = append(p.Location, &pprof.Location{ID: f.ID, Line: []pprof.Line{{Function: f}}})
	}
	p.Sample[0].Location = p.Location
	var out bytes.Buffer
	Check(t, p.Write(&out))
	return fromBytes(out.Bytes())
}

func TestFoldedStacksOfAHeapHoldBytes(t *testing.T) {
	const heapProfile = "heap profile: 1001: 1016000 [1001: 1016000] @ heapprofile\n" +
		"1000: 16000 [1000: 16000] @ 0x1010\n1: 1000000 [1: 1000000] @ 0x2010\n"
	symbols := []jitconv.Symbols{{Path: NewDir(t).Write("perf-7.map", []byte("1000 100 small\n2000 100 large\n"))}}
	got := folded(t, fromBytes([]byte(heapProfile)), jitconv.ProfileOptions{Symbols: symbols})
	Equal(t, "gperftools", got, []string{"large 1000000", "small 16000"})

	types := []*pprof.ValueType{{Type: "samples", Unit: "count"}, {Type: "space", Unit: "bytes"}}
	in := foreignProfile(t, types, []int64{2, 4096}, &pprof.Function{Name: "f"})
	Equal(t, "with a count of samples", folded(t, in, jitconv.ProfileOptions{}), []string{"f 4096"})
}

func TestOnlyJITKeepsTheFunctionsOfAnotherProfiler(t *testing.T) {
	types := []*pprof.ValueType{{Type: "samples", Unit: "count"}}
	own := func(name, file string) []string {
		stack := []*pprof.Function{{Name: "memcpy"}, {Name: name, Filename: file}, {Name: "start_thread"}}
		return folded(t, foreignProfile(t, types, []int64{1}, stack...), jitconv.ProfileOptions{OnlyJIT: true})
	}
	for name, file := range map[string]string{
		"com/example/Shop.total": "", "com.example.Shop.total(int)": "", "Shop.total_[j]": "", "total": "Shop.java",
		"com/example/Shop$$Lambda$7.0x00007f01.run": "", "render": "file:///app/view.mjs",
		"parse": "/app/parse.py", "work (app.py:12)": "", "Array#each": "app.rb",
	} {
		Equal(t, name, own(name, file), []string{name + " 1"})
	}
	for name, file := range map[string]string{
		"main.main": "main.go", "net/http.Server.Serve": "server.go", "Parse.cold": "", "ZSTD_compress.part.0": "",
		"std::sort": "", "libjvm.so": "", "deflate": "deflate.c", "emit": "node:events",
	} {
		Equal(t, name, own(name, file), []string{"[native code] 1"})
	}
}
