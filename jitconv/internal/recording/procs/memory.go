package procs

import (
	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
)

// A Memory is an address space at the current time of a pass.
type Memory struct {
	code *interval.Tree[*perfdata.Mapping]
	// filed holds when a real file was last mapped at each address.
	filed *interval.Tree[uint64]
}

func newMemory() *Memory {
	return &Memory{interval.NewTree[*perfdata.Mapping](), interval.NewTree[uint64]()}
}

func (m *Memory) clone() *Memory { return &Memory{m.code.Clone(), m.filed.Clone()} }

// put applies a mapping, and reports whether it may change what code is there.
func (m *Memory) put(mapping *perfdata.Mapping, time uint64) bool {
	if mapping.Executable {
		m.code.Put(mapping.Range, mapping)
	} else if _, shadows := m.code.Overlap(mapping.Range); shadows {
		m.code.Remove(mapping.Range)
	} else if mapping.Anonymous() {
		return false // most mappings are heap
	}
	if !mapping.MayHoldJIT() {
		m.filed.Put(mapping.Range, time)
	}
	return true
}

// At returns the executable mapping at addr, or nil.
func (m *Memory) At(addr uint64) *perfdata.Mapping {
	entry, _ := m.code.At(addr)
	return entry.Value
}

// Span returns the addresses around addr for which At gives the same.
func (m *Memory) Span(addr uint64) interval.Range { return m.code.Span(addr) }

// FiledAt returns when a real file was last mapped at addr, or 0.
func (m *Memory) FiledAt(addr uint64) uint64 {
	entry, _ := m.filed.At(addr)
	return entry.Value
}

// FiledSpan returns the addresses around addr for which FiledAt gives the same.
func (m *Memory) FiledSpan(addr uint64) interval.Range { return m.filed.Span(addr) }
