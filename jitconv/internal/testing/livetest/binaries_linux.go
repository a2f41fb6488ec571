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
	// generated holds the executable memory that belongs to no file.
	generated []interval.Entry[live.Place]
}

type mapping struct {
	interval.Range
	offset uint64
	path   string
	binary *native.Binary
}

// binariesOf takes the path of a list in the format of /proc/PID/maps.
func binariesOf(t testing.TB, pid int, list string, machine *arch.Machine) *binaries {
	const sharedMemory = "/dev/zero"
	files := native.NewBinaries("", native.Kernel{})
	t.Cleanup(func() { testenv.Check(t, files.Close()) })
	b := &binaries{machine: machine}
	for line := range strings.Lines(string(testenv.ReadFile(t, list))) {
		var m mapping
		var access, skip string
		_, err := fmt.Sscanf(line, "%x-%x %s %x %s %s %s", &m.Lo, &m.Hi, &access, &m.offset, &skip, &skip, &m.path)
		if isFile := err == nil && filepath.IsAbs(m.path) && m.path != sharedMemory; isFile {
			m.binary = files.Open(t.Context(), native.File{Path: m.path}, pid)
			b.mappings = append(b.mappings, m)
		} else if (m.path == "" || m.path == sharedMemory) && strings.Contains(access, "x") {
			place := live.Place{IsGenerated: true, IsShared: m.path == sharedMemory}
			b.generated = append(b.generated, interval.Entry[live.Place]{Range: m.Range, Value: place})
		}
	}
	return b
}

// describe tells a capture of a runtime's binary, and of where code lies.
func (b *binaries) describe(t testing.TB, r *live.Runtime, c *Capture) {
	for _, m := range b.mappings {
		own, isLoaded := m.binary.Address(m.offset)
		if !isLoaded || len(m.binary.Exports(r.Signature)) == 0 {
			continue
		}
		// A runtime may map a part of its code again, but only the loader maps the file's start.
		if m.offset == 0 {
			c.Symbols, c.Base, c.Untabled = m.binary.Symbols(r.Prefixes...), m.Lo-own, m.binary.Untabled()
		}
		c.Code = append(c.Code, interval.Entry[live.Place]{Range: m.Range, Value: live.Place{InBinary: own}})
	}
	if c.Symbols == nil {
		t.Fatalf("no binary of the program exports %s", r.Signature)
	}
	c.Code = append(c.Code, b.generated...)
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
