package livetest

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jitconv/jitconv/jitconv/internal/arch"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/live"
	"github.com/jitconv/jitconv/jitconv/internal/native"
	"github.com/jitconv/jitconv/jitconv/internal/native/unwind"
	"github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

// binaries holds the files that a process has mapped.
type binaries struct {
	machine  *arch.Machine
	mappings []mapping
}

type mapping struct {
	interval.Range
	offset uint64
	path   string
	binary *native.Binary
}

func binariesOf(t testing.TB, pid int, machine *arch.Machine) *binaries {
	files := native.NewBinaries("", native.Kernel{})
	t.Cleanup(func() { testenv.Check(t, files.Close()) })
	b := &binaries{machine: machine}
	for line := range strings.Lines(string(testenv.ReadFile(t, fmt.Sprintf("/proc/%d/maps", pid)))) {
		var m mapping
		var skip string
		_, err := fmt.Sscanf(line, "%x-%x %s %x %s %s %s", &m.Lo, &m.Hi, &skip, &m.offset, &skip, &skip, &m.path)
		if isFile := err == nil && filepath.IsAbs(m.path); isFile {
			m.binary = files.Open(t.Context(), native.File{Path: m.path}, pid)
			b.mappings = append(b.mappings, m)
		}
	}
	return b
}

// find returns the exports and the base of a runtime's binary.
func (b *binaries) find(t testing.TB, r *live.Runtime) (live.Symbols, uint64) {
	for _, m := range b.mappings {
		if own, isLoaded := m.binary.Address(m.offset); isLoaded && len(m.binary.Exports(r.Signature)) > 0 {
			return m.binary.Exports(r.Prefixes...), m.Lo - own
		}
	}
	t.Fatalf("no binary of the program exports %s", r.Signature)
	return nil, 0
}

// step moves a cursor past a native frame. Code outside all binaries is taken to have a frame record.
func (b *binaries) step(c *unwind.Cursor) Step {
	step := Step{PC: c.PC(), SP: c.SP(), Binary: "[anonymous]"}
	rule, isReturn := unwind.ForRecord(b.machine, b.machine.ABI.Record), !c.Interrupted
	for _, m := range b.mappings {
		if !m.Contains(step.PC) {
			continue
		}
		addr := m.binary.AddressIn(m.Lo, m.offset, step.PC, isReturn)
		if rule = m.binary.RuleAt(addr, isReturn); isReturn {
			addr = m.binary.CallSite(addr)
		}
		step.Function, step.Binary = m.binary.Name(addr), filepath.Base(m.path)
	}
	step.End = c.Step(rule)
	step.Caller, step.Interrupted = registersOf(c), c.Interrupted
	return step
}
