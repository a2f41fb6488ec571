// Package dump is what every input format is read into: regions of code, and
// their source lines.
package dump

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jitconv/jitconv/elfwriter"
	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
)

// A Format is a kind of input.
type Format string

// The formats that can be read into a [Dump].
const (
	Jitdump  Format = "jitdump"
	OProfile Format = "oprofile"
	V8Log    Format = "v8log"
	PerfMap  Format = "perfmap"
	ELF      Format = "elf"
)

// Timed reports whether the format says when code was loaded.
func (f Format) Timed() bool { return f == Jitdump || f == OProfile || f == V8Log }

// Second is one second in the unit of all times here.
const Second = 1_000_000_000

// FormatTime returns a time in seconds, with no more decimals than it needs.
func FormatTime(t uint64) string {
	return strings.TrimSuffix(strings.TrimRight(fmt.Sprintf("%d.%09d", t/Second, t%Second), "0"), ".")
}

// A Region is one version of a function at one address. It holds offsets into
// [Dump.Data] and no pointers, so millions cost the collector nothing.
type Region struct {
	Addr, Size uint64
	// Time is when it was loaded.
	Time   uint64
	NameAt uint64
	// CodeAt is 0 if the dump lacks the code.
	CodeAt  uint64
	NameLen uint32
	// Detail is the reader's key to its lines and unwind data, or 0 for none.
	Detail uint32
}

// Range returns the region's addresses.
func (r *Region) Range() interval.Range { return interval.Range{Lo: r.Addr, Hi: r.Addr + r.Size} }

// An Unload frees the code that starts at Addr.
type Unload struct {
	Addr, Time uint64
	// After is the number of regions recorded before it.
	After int
	// Spare marks no unload, but a load that gave no region. The unload that
	// is meant for that load must not free another.
	Spare bool
}

// A Move says that region From became region To.
type Move struct {
	From, To int
}

// Details decodes the parts of a dump that are only read on demand.
type Details interface {
	// AppendLines appends the rows of r as the dump has them. A row before
	// the code has an offset that wrapped around.
	AppendLines(dst []Line, r *Region) []Line
	// Frames returns the .eh_frame of r, or nil.
	Frames(r *Region) []byte
}

// A Dump is an input that has been read. It is not safe for concurrent use.
type Dump struct {
	Path   string
	Format Format
	Target elfwriter.Target
	// PID is 0 if neither the content nor the name gives it.
	PID int
	// Data is the file's content, often mapped. Code and [Text] point into it.
	Data []byte
	// Names holds those that Data does not spell out. Offsets go on in it from the end of Data.
	Names []byte

	// Regions come in the order in which they count. None is empty, and all
	// fit the target's address space.
	Regions []Region
	Unloads []Unload
	Moves   []Move
	Details Details
	// HasInlined is set if any row may be in an inlined call.
	HasInlined bool
	// IsObserved is set if jitconv has written it, from what it saw in a runtime's memory.
	IsObserved bool

	// First and Last are the earliest and the latest record time.
	First, Last uint64
	// Opened is the first time in the file that is not 0.
	Opened uint64
	// Ticks is set if the dump says that its times are CPU cycles.
	Ticks bool
	// OwnClock is set if its times count from a start that it does not give.
	OwnClock bool
	// CutShort is set if the dump ends within a record.
	CutShort bool
	// Records counts the whole records by type.
	Records map[string]int
	// Unusable counts the loads that gave no region.
	Unusable int
	Warnings *diag.Warnings
}

// Name returns the name of r. A region without one is named for its address.
func (d *Dump) Name(r *Region) Text {
	if r.NameLen == 0 {
		return Text(fmt.Sprintf("unnamed_%#x", r.Addr))
	}
	if end := uint64(len(d.Data)); r.NameAt >= end {
		return Borrow(d.Names[r.NameAt-end:][:r.NameLen])
	}
	return Borrow(d.Data[r.NameAt : r.NameAt+uint64(r.NameLen)])
}

// Code returns the bytes of part, which lies in r, or nil if the dump has none.
func (d *Dump) Code(r *Region, part interval.Range) []byte {
	if r.CodeAt == 0 {
		return nil
	}
	return d.Data[r.CodeAt+(part.Lo-r.Addr):][:part.Len()]
}

// Frames returns the .eh_frame of r, or nil.
func (d *Dump) Frames(r *Region) []byte {
	if r.Detail == 0 {
		return nil
	}
	return d.Details.Frames(r)
}

// A Clock converts a dump's times to those of another clock, and keeps their
// order. nil stands for the dump's own.
type Clock func(uint64) uint64

// Time converts one time.
func (c Clock) Time(t uint64) uint64 {
	if c == nil {
		return t
	}
	return c(t)
}

// On returns the dump with its times on a clock. d stays as it is.
func (d *Dump) On(clock Clock) *Dump {
	if clock == nil {
		return d
	}
	converted := *d
	converted.Regions, converted.Unloads = slices.Clone(d.Regions), slices.Clone(d.Unloads)
	for i := range d.Regions {
		converted.Regions[i].Time = clock(d.Regions[i].Time)
	}
	for i := range d.Unloads {
		converted.Unloads[i].Time = clock(d.Unloads[i].Time)
	}
	converted.First, converted.Last, converted.Opened = clock(d.First), clock(d.Last), clock(d.Opened)
	converted.Ticks = false
	return &converted
}
