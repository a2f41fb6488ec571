package replay

import (
	"cmp"
	"context"
	"fmt"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/recording/locate"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
	"github.com/jitconv/jitconv/jitconv/internal/recording/procs"
)

// A Site is an address on a stack, and the code that was there.
type Site struct {
	perfdata.Address
	// Caller is set if the address is one that a call returns to.
	Caller bool
	locate.Code
}

// A Frame is a site, and a visitor's note of its own work on it. Samples share a
// Frame for as long as nothing changes there.
type Frame[Note any] struct {
	Site
	Note Note
}

// A Sample is a sample with its addresses looked up. It is reused.
type Sample[Note any] struct {
	perfdata.Sample
	Symbols *locate.Symbols
	// Frames holds its stack, innermost first.
	Frames []*Frame[Note]
	// Pointers holds, for [JITFrames], the named JIT code that it refers to in
	// other ways: from its branch stack, its registers and its stack dump.
	Pointers []*Frame[Note]
}

// A Visitor gets the records of a recording in time order.
type Visitor[Note any] interface {
	Sample(r *perfdata.Record, s *Sample[Note]) error
	// Other gets every whole record that is no sample.
	Other(r *perfdata.Record, change procs.Change) error
}

// Frames says which frames a visitor needs.
type Frames int

// With JITFrames, most of the others are left out of a sample.
const (
	AllFrames Frames = iota
	JITFrames
)

// Run makes the second pass. Call it once, within [files.Guard].
func Run[Note any](ctx context.Context, s *Session, visitor Visitor[Note], wanted Frames) error {
	r := &run[Note]{Session: s, ctx: ctx, visitor: visitor, wanted: wanted, pc: s.Recording.ProgramCounter()}
	return s.Recording.WalkInTimeOrder(ctx, func(record *perfdata.Record) error {
		if record.Type == perfdata.RecordSample {
			return r.replaySample(record)
		}
		return r.replayOther(record)
	})
}

// A run is the state of the second pass.
type run[Note any] struct {
	*Session
	ctx     context.Context
	visitor Visitor[Note]
	wanted  Frames
	pc      int

	sample Sample[Note]
	// tally is that of the sample's process.
	tally *tally
	// latest is the time of the latest sample so far.
	latest uint64

	cache     frameCache[Note]
	stretches []perfdata.Stretch
	words     []uint64
}

func (r *run[Note]) replaySample(record *perfdata.Record) error {
	s := &r.sample
	if !record.DecodeSample(&s.Sample) {
		r.warnOfMalformed(record)
		return nil
	}
	if err := r.enterProcess(); err != nil {
		return err
	}
	s.Symbols.Advance(s.Time, r.changes.Add)
	r.lookUpStack()
	innermost := innermostJIT(s.Frames)
	if r.wanted == JITFrames {
		innermost = cmp.Or(innermost, r.lookUpPointers())
	}
	r.tally.count(innermost, s.Time)

	const slack = dump.Second / 1000
	r.latest = max(r.latest, s.Time)
	if innermost != nil && s.Time+slack < r.latest {
		r.Recording.Warnings.Add(diag.KindOutOfOrder, diag.At(record.Offset),
			"a JIT sample was written out of order, and is named for the code of a little later")
	}
	return r.visitor.Sample(record, s)
}

// enterProcess finds the symbols and the tally of the sample's process.
func (r *run[Note]) enterProcess() (err error) {
	s := &r.sample
	if s.Symbols != nil && s.Symbols.Process.PID == s.PID {
		return nil
	}
	p := r.Processes.Running(s.PID)
	if r.tallies[p] == nil {
		r.tallies[p] = new(tally)
	}
	r.tally = r.tallies[p]
	s.Symbols, err = r.Finder.Find(r.ctx, p)
	return err
}

func innermostJIT[Note any](frames []*Frame[Note]) *Site {
	for _, f := range frames {
		if f.Mode == perfdata.ModeUser && f.IsJIT() {
			return &f.Site
		}
	}
	return nil
}

func (r *run[Note]) replayOther(record *perfdata.Record) error {
	if !procs.Concerns(record.Type) {
		return r.visitor.Other(record, procs.Change{})
	}
	r.sample.Symbols = nil // its pid may change hands
	change, whole := r.Processes.Follow(record)
	if !whole {
		r.warnOfMalformed(record)
		return nil
	}
	if change.Code.Len() > 0 {
		r.changes.Add(change.Code)
	}
	if change.Forked != nil {
		if err := r.Finder.Fork(r.ctx, change.Forked, r.changes.Add); err != nil {
			return err
		}
	}
	return r.visitor.Other(record, change)
}

func (s *Session) warnOfMalformed(r *perfdata.Record) {
	if !s.Recording.Warnings.Again(diag.KindDamaged) {
		s.Recording.Warnings.Add(diag.KindDamaged, diag.At(r.Offset), fmt.Sprintf("a record of type %d is too short for its fields, and is left out", r.Type))
	}
}
