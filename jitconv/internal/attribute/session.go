// Package attribute answers what ran at an address, in a process, at a time. It
// follows the processes of a recording, finds their dumps and maps, and keeps
// count of what it could and could not name. docs/attribution.md gives the rules.
package attribute

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/jitconv/jitconv/jitconv/internal/bulk"
	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/dump/resolve"
	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
)

// A Hint is a file or a directory that the user named.
type Hint struct {
	Path string
	// PID is the process that a file is for, or 0 to work that out.
	PID int
}

// Options say where symbols are, beyond the usual places.
type Options struct {
	Symbols []Hint
	// Table gives the options for a dump whose times cannot be used.
	Table func(*dump.Dump) (resolve.Options, error)
}

// PlainTable resolves a dump without marks, since frames carry raw names.
func (o Options) PlainTable(ctx context.Context, d *dump.Dump) (*resolve.Table, error) {
	options, err := o.Table(d)
	if err != nil {
		return nil, diag.InFile(d.Path, err)
	}
	options.PlainNames = true
	return resolve.Resolve(ctx, d, options)
}

// A Session is a recording, and the symbols of its processes.
type Session struct {
	Recording *perfdata.File
	Window

	machine
	finder finder
	cache  frameCache
	words  []uint64
}

// Open makes the first pass over a recording, and takes it over.
func Open(ctx context.Context, recording *perfdata.File, options Options) (*Session, error) {
	s := &Session{Recording: recording, Window: Window{recording: recording}, machine: machine{born: map[birth]*Process{}, generated: newFootprint()}}
	s.finder = finder{session: s, options: options, opened: map[string]*candidate{}}
	err := files.Guard(s.Verify, func() error {
		if err := s.survey(ctx); err != nil {
			return err
		}
		return s.finder.takeHints(ctx)
	})
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Inputs returns the files that have been opened so far.
func (s *Session) Inputs() []*files.Content {
	inputs := []*files.Content{s.Recording.Content}
	for _, c := range s.finder.order {
		inputs = append(inputs, c.Content)
	}
	return inputs
}

// Sources returns the dumps, maps and ELF files that have been used so far.
func (s *Session) Sources() (sources []*Source) {
	for _, c := range s.finder.order {
		if c.source != nil {
			sources = append(sources, c.source)
		}
	}
	return sources
}

// Perm returns the widest permissions for a file made from all that was used.
func (s *Session) Perm() fs.FileMode {
	perm := s.Recording.Content.Perm()
	for _, src := range s.Sources() {
		perm &= src.Content.Perm()
	}
	return perm | 0o400
}

// Verify returns an error if any input has shrunk. It is for [files.Guard].
func (s *Session) Verify() error { return files.VerifyAll(s.Inputs()) }

// Close releases the recording and the dumps.
func (s *Session) Close() error {
	var errs []error
	for _, in := range s.Inputs() {
		errs = append(errs, in.Close())
	}
	return errors.Join(errs...)
}

// survey learns the span of the samples and the history of each process.
func (s *Session) survey(ctx context.Context) error {
	var sideband []bulk.Item
	err := s.Recording.Walk(ctx, func(r *perfdata.Record) error {
		if s.Window.note(r); isSideband(r.Type) {
			sideband = append(sideband, bulk.Item{Key: r.Time, Value: uint64(r.Offset)})
		} else if r.Type == perfdata.RecordDeferredChain && !s.Recording.Warnings.Again(diag.KindCallChains) {
			s.Recording.Warnings.Add(diag.KindCallChains, diag.At(r.Offset),
				"deferred call chains are not read, so JIT callers in them stay unnamed; record with plain -g")
		}
		return nil
	})
	if err != nil {
		return err
	}
	new(bulk.Sorter).Sort(sideband)
	s.rewind(true)
	var r perfdata.Record
	for _, item := range sideband {
		if s.Recording.At(&r, int(item.Value)) {
			s.apply(&r)
		}
	}
	return nil
}

// A Sample is a sample with its addresses looked up. It is reused.
type Sample struct {
	perfdata.Sample
	Process *Process
	// Frames holds the addresses that the recording has ready, innermost first.
	Frames []*Frame

	// jit is the frame that the sample is counted under.
	jit *Frame
}

// A Visitor gets the records of a recording in time order.
type Visitor interface {
	Sample(r *perfdata.Record, s *Sample) error
	// Other gets every whole record that is no sample.
	Other(r *perfdata.Record, change Change) error
}

// Frames says which frames a visitor needs.
type Frames int

// With JITFrames, most of the others are left out of a sample.
const (
	AllFrames Frames = iota
	JITFrames
)

// Replay makes the second pass. Call it once, within [files.Guard].
func (s *Session) Replay(ctx context.Context, visitor Visitor, wanted Frames) error {
	s.rewind(false)
	var (
		sample Sample
		stack  []perfdata.Stretch
		latest uint64
		pc     = s.Recording.ProgramCounter()
	)
	return s.Recording.WalkInTimeOrder(ctx, func(r *perfdata.Record) error {
		if r.Type != perfdata.RecordSample {
			sample.Process = nil // its pid may change hands
			return s.replayOther(ctx, r, visitor)
		}
		if !r.DecodeSample(&sample.Sample) {
			s.warnOfMalformed(r)
			return nil
		}
		if sample.Process == nil || sample.Process.PID != sample.PID {
			sample.Process = s.process(sample.PID)
		}
		p := sample.Process
		if err := s.prepare(ctx, p, sample.Time); err != nil {
			return err
		}
		stack = sample.AppendStack(stack[:0], pc)
		s.lookUpStack(&sample, stack, wanted)
		if err := visitor.Sample(r, &sample); err != nil {
			return err
		}

		const slack = dump.Second / 1000
		if latest = max(latest, sample.Time); sample.jit != nil && sample.Time+slack < latest {
			s.Recording.Warnings.Add(diag.KindOutOfOrder, diag.At(r.Offset),
				"a JIT sample was written out of order, and is named for the code of a little later")
		}
		p.tally.count(&sample)
		return nil
	})
}

func (s *Session) replayOther(ctx context.Context, r *perfdata.Record, visitor Visitor) error {
	if !isSideband(r.Type) {
		return visitor.Other(r, Change{})
	}
	change, whole := s.apply(r)
	if !whole {
		s.warnOfMalformed(r)
		return nil
	}
	if child := change.Forked; child != nil {
		if err := s.splitFromParent(ctx, child); err != nil {
			return err
		}
	}
	return visitor.Other(r, change)
}

func (s *Session) warnOfMalformed(r *perfdata.Record) {
	if !s.Recording.Warnings.Again(diag.KindDamaged) {
		s.Recording.Warnings.Add(diag.KindDamaged, diag.At(r.Offset), fmt.Sprintf("a record of type %d is too short for its fields, and is left out", r.Type))
	}
}

// ThreadName returns the current name of a thread.
func (s *Session) ThreadName(tid int) string {
	if comm := s.comms[tid]; comm != "" {
		return comm
	}
	if tid == 0 {
		return "swapper"
	}
	return fmt.Sprintf(":%d", tid)
}
