package replay

import (
	"context"
	"fmt"
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/native/unwind"
	"github.com/jitconv/jitconv/jitconv/internal/recording/locate"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
	"github.com/jitconv/jitconv/jitconv/internal/recording/procs"
)

// A Site is an address on a stack, and the code that was there.
type Site struct {
	Addr uint64
	Mode perfdata.Mode
	// Caller is set if the address is one that a call returns to.
	Caller bool
	// isJIT spares each sample a look at the mapping's name.
	isJIT bool
	locate.Code
}

// Within returns an address in the instruction that was running in JIT code: for a
// caller that is the call, which comes before the address.
func (s *Site) Within() uint64 {
	if s.Caller && (s.Region == nil || s.Addr > s.Region.Addr) {
		return s.Addr - 1
	}
	return s.Addr
}

// A Frame is a site, and a visitor's note of its own work on it. Samples share a
// Frame for as long as nothing changes there. With a note of one word, it fills
// one line of the processor's cache.
type Frame[Note any] struct {
	Site
	Note Note

	// doubtFrom is the time from which its name is uncertain.
	doubtFrom uint64
	// rule is its unwind rule or noRule, once that has been looked up.
	rule *unwind.Rule
}

// A Sample is a sample with its addresses looked up. It is reused.
type Sample[Note any] struct {
	perfdata.Sample
	Symbols *locate.Symbols
	// Frames holds its stack, innermost first.
	Frames []*Frame[Note]
	// Rebuilt holds the end of Frames that is in user space, if the recording has
	// no such call chain, or a wrong one.
	Rebuilt []*Frame[Note]
	// Sizes holds the size of each frame in Rebuilt, or 0, if they were unwound.
	Sizes []uint64
	// Pointers holds the named JIT code that it refers to in other ways, unless
	// [AllFrames] are wanted.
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

const (
	// AllFrames are those on the stack.
	AllFrames Frames = iota
	// JITFrames leaves most of the others out of a ready call chain, and adds the
	// ends of branches as pointers.
	JITFrames
	// JITWords also adds all that another unwinder could find in a stack dump.
	JITWords
)

// Run makes the second pass. Call it once, within [files.Guard].
func Run[Note any](ctx context.Context, s *Session, visitor Visitor[Note], wanted Frames) error {
	r := &run[Note]{Session: s, ctx: ctx, visitor: visitor, wanted: wanted, pc: s.Recording.ProgramCounter()}
	if s.Machine != nil {
		r.modeBit = s.Machine.ModeBit
	}
	if s.CanUnwind() {
		r.cursor, r.link = unwind.NewCursor(s.Machine), slices.Index(s.Machine.ABI.Sampled, s.Machine.ABI.Link)
	}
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
	// pc and link are perf's numbers for those registers.
	pc, link int
	modeBit  uint64
	// cursor is nil if the machine's stacks cannot be unwound.
	cursor *unwind.Cursor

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
	if r.Only != nil && !slices.Contains(r.Only, s.Event) && !s.HasCounters() {
		return nil
	}
	if err := r.enterProcess(); err != nil {
		return err
	}
	if cookie, isDeferred := s.Cookie(); isDeferred {
		var chain perfdata.Record
		if offset, came := r.deferred[cookie]; came && r.Recording.At(&chain, offset) {
			s.Complete(&chain)
		}
	}
	now := s.Time
	if !perfdata.IsTime(now) {
		now = r.Window.Last
	}
	s.Symbols.Advance(now, r.changes.Add)
	r.lookUpStack()
	if r.wanted != AllFrames {
		r.lookUpPointers()
	}
	hasJIT := r.count()

	const slack = dump.Second / 1000
	r.latest = max(r.latest, now)
	if hasJIT && now+slack < r.latest {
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
		r.tallies[p] = &tally{uncertain: map[*locate.Source]int{}}
	}
	r.tally = r.tallies[p]
	s.Symbols, err = r.Finder.Find(r.ctx, p)
	return err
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
