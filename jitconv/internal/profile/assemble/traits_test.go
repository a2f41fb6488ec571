package assemble_test

import (
	"testing"

	"github.com/jitconv/jitconv/jitconv/internal/dump"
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
