package replay

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/recording/locate"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
	"github.com/jitconv/jitconv/jitconv/internal/recording/procs"
)

// Run makes the second pass, for all the visitors at once. Call it once, within [files.Guard].
func Run(ctx context.Context, s *Session, visitors ...Visitor) error {
	var needs Needs
	for _, visitor := range visitors {
		needs |= visitor.Needs()
	}
	r := &run{ctx: ctx, session: s, visitors: visitors}
	r.frames = newFrameCache(ctx, s)
	r.stacks = newStackReader(r.frames, needs)
	err := s.Recording.WalkInTimeOrder(ctx, func(record *perfdata.Record) error {
		if record.Type == perfdata.RecordSample {
			return r.replaySample(record)
		}
		return r.replayOther(record)
	})
	if err == nil && len(s.tallies) == 0 && !s.selection.IsAll() {
		return s.errNoneSelected()
	}
	return err
}

// A run is the state of the second pass.
type run struct {
	ctx      context.Context
	session  *Session
	visitors []Visitor
	frames   *frameCache
	stacks   *stackReader

	sample Sample
	// tally is that of the sample's process.
	tally *tally
	// latest is the time of the latest sample so far.
	latest uint64
}

func (r *run) replaySample(record *perfdata.Record) error {
	session, s := r.session, &r.sample
	if !record.DecodeSample(&s.Sample) {
		session.warnOfMalformed(record)
		return nil
	}
	if session.Only != nil && !slices.Contains(session.Only, s.Event) && !s.HasCounters() {
		return nil
	}
	if !session.selects(&s.Sample) {
		return r.replayOther(record)
	}
	if err := r.enterProcess(); err != nil {
		return err
	}
	r.completeChain()
	now := s.Time
	if !perfdata.IsTime(now) {
		now = session.Window.Last
	}
	s.Symbols.Advance(now, r.frames.changes.Add)
	r.stacks.read(s)
	if s.Unwound != nil {
		session.ends.count(r.ctx, session, s)
	} else if s.Event.IsCompleted() {
		session.ends.countCompleted(r.ctx, session, s)
	} else if s.NeedsUnwinding() {
		session.notUnwound++
	}
	if s.Event == session.timeEvent {
		session.cpuTime += s.Period
	} else if s.Event.IsOffCPU() {
		session.waitingTime += s.Period
	}
	if gap := s.Gap(); gap != 0 && !s.Event.IsOffCPU() {
		session.gaps[gap] += time.Duration(s.Period)
		session.gapRecords++
	} else if hasJIT := r.tally.count(s, r.stacks); hasJIT {
		r.checkOrder(record, now)
	}
	r.latest = max(r.latest, now)
	for _, visitor := range r.visitors {
		if err := visitor.Sample(record, s); err != nil {
			return err
		}
	}
	return nil
}

// enterProcess finds the symbols and the tally of the sample's process.
func (r *run) enterProcess() (err error) {
	session, s := r.session, &r.sample
	if s.Symbols != nil && s.Symbols.Process.PID == s.PID {
		return nil
	}
	p := session.Processes.Running(s.PID)
	if session.tallies[p] == nil {
		session.tallies[p] = &tally{uncertain: map[*locate.Source]int{}}
	}
	r.tally = session.tallies[p]
	s.Symbols, err = session.Finder.Find(r.ctx, p)
	r.frames.symbols = s.Symbols
	return err
}

// completeChain adds the part of the sample's call chain that came in a later record.
func (r *run) completeChain() {
	cookie, isDeferred := r.sample.Cookie()
	if !isDeferred {
		return
	}
	var chain perfdata.Record
	if offset, came := r.session.deferred[cookie]; came && r.session.Recording.At(&chain, offset) {
		r.sample.Complete(&chain)
	}
}

func (r *run) checkOrder(record *perfdata.Record, now uint64) {
	const slack = dump.Second / 1000
	if now+slack < r.latest {
		r.session.Recording.Warnings.Add(diag.KindOutOfOrder, diag.At(record.Offset),
			"a JIT sample was written out of order, and is named for the code of a little later")
	}
}

func (r *run) replayOther(record *perfdata.Record) error {
	var change procs.Change
	if procs.Concerns(record.Type) {
		r.sample.Symbols = nil // its pid may change hands
		var whole bool
		if change, whole = r.session.Processes.Follow(record); !whole {
			r.session.warnOfMalformed(record)
			return nil
		}
	}
	if change.Code.Len() > 0 {
		r.frames.changes.Add(change.Code)
	}
	if change.Forked != nil {
		if err := r.session.Finder.Fork(r.ctx, change.Forked, r.frames.changes.Add); err != nil {
			return err
		}
	}
	for _, visitor := range r.visitors {
		if err := visitor.Other(record, change); err != nil {
			return err
		}
	}
	return nil
}

func (s *Session) warnOfMalformed(r *perfdata.Record) {
	if !s.Recording.Warnings.Again(diag.KindDamaged) {
		s.Recording.Warnings.Add(diag.KindDamaged, diag.At(r.Offset),
			fmt.Sprintf("a record of type %d is too short for its fields, and is left out", r.Type))
	}
}
