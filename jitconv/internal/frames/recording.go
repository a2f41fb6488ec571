package frames

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/native"
	"github.com/jitconv/jitconv/jitconv/internal/native/prologue"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
	"github.com/jitconv/jitconv/jitconv/internal/recording/procs"
	"github.com/jitconv/jitconv/jitconv/internal/recording/replay"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// addRecording adds the functions that were on a sampled stack in user space.
func (all functions) addRecording(ctx context.Context, session *replay.Session) ([]diag.Warning, error) {
	if !session.CanUnwind() {
		return nil, errMachine(session.Recording.Content.Name)
	}
	c := &collector{ctx: ctx, session: session, all: all, jit: map[*dump.Region]*Function{}, native: map[nativeStart]*Function{}}
	if err := files.Guard(session.Verify, func() error { return replay.Run(ctx, session, c) }); err != nil {
		return nil, err
	}
	return append(session.Report().Warnings, native.Warnings(c.binaries)...), nil
}

// A collector finds the function of each frame, and keeps its largest size.
type collector struct {
	ctx      context.Context
	session  *replay.Session
	all      functions
	jit      map[*dump.Region]*Function
	native   map[nativeStart]*Function
	binaries []*native.Binary
	lines    dump.LineReader
	samples  int
	// notes holds one for each frame, at its number less one.
	notes []note
}

type nativeStart struct {
	binary *native.Binary
	addr   uint64
}

// A note is what is known of a frame.
type note struct {
	// function is nil if the frame is in none that is known.
	function *Function
	// measurable is set if unwinding gives its true size.
	measurable bool
}

// Needs implements [replay.Visitor].
func (c *collector) Needs() replay.Needs { return replay.AllFrames }

// Other implements [replay.Visitor].
func (c *collector) Other(*perfdata.Record, procs.Change) error { return nil }

// Sample implements [replay.Visitor].
func (c *collector) Sample(_ *perfdata.Record, s *replay.Sample) error {
	c.samples++
	for _, frame := range s.Frames {
		if frame.Number == 0 {
			measurable := s.Unwound != nil && c.isMeasurable(&frame.Site)
			c.notes = append(c.notes, note{c.functionAt(&frame.Site), measurable})
			frame.Number = uint32(len(c.notes))
		}
		if f := c.notes[frame.Number-1].function; f != nil && f.lastSample != c.samples {
			f.lastSample = c.samples
			f.Samples++
		}
	}
	if s.Unwound == nil {
		return nil
	}
	for _, level := range s.Unwound.Levels {
		if n := c.notes[level.Frame.Number-1]; n.function != nil && n.measurable && level.Size > 0 {
			n.function.raise(Size{level.Size, Measured})
		}
	}
	return nil
}

// isMeasurable rules out code that is only assumed to keep a frame pointer. If it does not,
// it would be charged with its callers' frames.
func (c *collector) isMeasurable(site *replay.Site) bool {
	rule := c.session.RuleAt(c.ctx, site)
	if rule == nil || !rule.Assumed {
		return rule != nil
	}
	return site.Caller && site.Region != nil && runtimes.IsFramed(site.Source.Name(site.Region).View())
}

func (c *collector) functionAt(site *replay.Site) (f *Function) {
	if site.Region != nil {
		if c.jit[site.Region] == nil {
			c.jit[site.Region] = c.all.addJIT(c.session.Machine, site.Source.Dump, site.Region, &c.lines)
		}
		return c.jit[site.Region]
	}
	binary, addr := c.session.Native(c.ctx, site)
	if binary == nil {
		return nil
	}
	if !slices.Contains(c.binaries, binary) {
		c.binaries = append(c.binaries, binary)
	}
	if binary.Machine() != c.session.Machine {
		return nil
	}
	if site.Caller {
		addr = binary.CallSite(addr)
	}
	binary.WithFunction(addr, func(code native.Function) {
		start := nativeStart{binary, code.Start}
		if c.native[start] == nil {
			c.native[start] = c.all.at(placeOf(binary, code))
			c.native[start].raise(sizeOfCode(c.session.Machine.ABI, code.Table, func() *prologue.Function { return code.Code }))
		}
		f = c.native[start]
	})
	return f
}

func placeOf(binary *native.Binary, code native.Function) Place {
	raw := native.WholeFunction(code.Name)
	place := Place{Name: native.Demangle(raw), raw: raw, binary: binary.Path}
	if raw == "" {
		place.Name = fmt.Sprintf("%s+%#x", filepath.Base(binary.Path), code.Start)
	}
	if lines := binary.Lines(code.Start); len(lines) > 0 {
		outermost := lines[len(lines)-1]
		place.File, place.Line = outermost.File, cmp.Or(outermost.Start, outermost.Line)
	}
	return place
}
