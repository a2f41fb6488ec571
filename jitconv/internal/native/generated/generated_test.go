package generated_test

import (
	"encoding/binary"
	"testing"

	"github.com/jitconv/jitconv/jitconv/internal/arch"
	"github.com/jitconv/jitconv/jitconv/internal/native/generated"
	"github.com/jitconv/jitconv/jitconv/internal/native/unwind"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

func TestATrampolineIsLeftFromEachInstruction(t *testing.T) {
	const top, returnTo, callersFP, garbage = 0x7000, 0x401234, 0x7100, 0xbad
	m := arch.Named("x86-64")
	rule := generated.RuleAt(m, generated.Function{Runtime: runtimes.OfFunction("py::f:a.py")}, 0, false)
	for what, at := range map[string]struct {
		stack []uint64
		fp    uint64
	}{
		"at its start or its return": {[]uint64{returnTo}, callersFP},
		"after sub":                  {[]uint64{garbage, returnTo}, callersFP},
		"after push":                 {[]uint64{callersFP, returnTo}, callersFP},
		"after mov":                  {[]uint64{callersFP, returnTo}, top - 16},
	} {
		stack, err := binary.Append(nil, binary.LittleEndian, at.stack)
		Check(t, err)
		c := unwind.NewCursor(m, 0)
		c.Set(m.ABI.PC, 0x9000)
		c.Set(m.ABI.SP, top-uint64(len(stack)))
		c.Set(m.ABI.FP, at.fp)
		c.Start(stack)
		Equal(t, what, c.Step(rule), unwind.More)
		fp, _ := c.Get(m.ABI.FP)
		Equal(t, what, []uint64{c.PC(), c.SP(), fp}, []uint64{returnTo, top, callersFP})
	}
}
