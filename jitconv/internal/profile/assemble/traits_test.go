package assemble_test

import (
	"testing"

	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/dump/resolve"
	"github.com/jitconv/jitconv/jitconv/internal/profile/assemble"
	"github.com/jitconv/jitconv/jitconv/internal/recording/locate"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
	"github.com/jitconv/jitconv/jitconv/internal/testing/dumptest"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

// By their names, the sample's functions would be a stub, a function of V8's, a stub and one of Python's.
func TestTraitsInADumpOverruleNames(t *testing.T) {
	const pid, heap = 70001, 0x7f00_0000_0000
	r := dumptest.NewRecording()
	r.Map(dumptest.Second, pid, heap, 1<<20, "//anon")
	r.Sample(3*dumptest.Second, pid, heap+4, heap+0x14, heap+0x24)
	var options assemble.Options
	options.Symbols = []locate.Hint{{Path: Fixture("released/0.4.0/traits/jit-70001.dump")}}

	got := map[string]dump.Traits{}
	for _, f := range buildFrom(t, r.Bytes(), options).Profile.Functions() {
		got[f.Name] = f.Traits()
	}
	Equal(t, "traits", got, map[string]dump.Traits{
		"Interpreter":  {Runtime: "PHP", Tier: runtimes.Optimised},
		"JS:*f a.js:1": {Runtime: "PHP", Tier: runtimes.Interpreted},
		"Builtin:Call": {Runtime: "JVM"},
		"py::f:a.py":   {Runtime: "JVM", IsStub: true},
	})
}

func TestOnlyAJVMsInterpreterIsTheJVMs(t *testing.T) {
	const pid, heap = 70002, 0x7f00_0000_0000
	for binary, isJVM := range map[string]bool{"/no/such/libjvm.so": true, "/no/such/emulator": false} {
		r := dumptest.NewRecording()
		r.Map(dumptest.Second, pid, 0x1000, 0x1000, binary)
		r.Map(dumptest.Second, pid, heap, 1<<20, "//anon")
		r.Sample(3*dumptest.Second, pid, heap+4)
		perfMap := NewDir(t).Write("perf-70002.map", []byte("7f0000000000 10 Interpreter\n"))
		var options assemble.Options
		options.Symbols, options.Table = []locate.Hint{{Path: perfMap}}, resolve.Request{}.For

		result := buildFrom(t, r.Bytes(), options)
		Equal(t, binary+": is a stub", result.Profile.Functions()[0].Traits().IsStub, isJVM)
		Equal(t, binary+": counts as unnamed", result.Report.Processes[0].Unnamed == 1, isJVM)
	}
}
