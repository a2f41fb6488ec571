package attribute

import (
	"context"
	"math"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/dump/open"
	"github.com/jitconv/jitconv/jitconv/internal/dump/resolve"
	"github.com/jitconv/jitconv/jitconv/internal/dump/timeline"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
)

// A Source is a file that names code, in the view that the recording allows.
type Source struct {
	*open.File
	// Owner is the first process that was found to use it.
	Owner *Process

	// One of cursor and table is set.
	cursor *timeline.Cursor
	table  *resolve.Table
	// untimed is why a dump has a table.
	untimed error
	// trustedUntil is the time after which loads may be missing.
	trustedUntil uint64
	reused       *interval.Set
	footprint    *footprint
}

// symbols are the sources of a process.
type symbols struct {
	attached bool
	// dumps also holds ELF files.
	dumps   []*Source
	perfMap *Source
	// named holds the files that the user gave for it.
	named []*candidate
	// missing says why a dump that it mapped is not among them.
	missing string
	// split is set if the process does not share its parent's later loads.
	split bool
}

func (f *finder) sourceOf(ctx context.Context, c *candidate, p *Process) (*Source, error) {
	if c.source != nil {
		return c.source, nil
	}
	src := &Source{File: c.File, Owner: p, trustedUntil: math.MaxUint64}
	if c.Format.Timed() {
		src.untimed = f.align(c, p)
	}
	if c.Format.Timed() && src.untimed == nil {
		if src.cursor = timeline.New(c.Dump); c.CutShort {
			src.trustedUntil = c.Last
		}
	} else {
		var err error
		if src.table, err = f.options.PlainTable(ctx, c.Dump); err != nil {
			return nil, err
		}
		if src.untimed != nil {
			c.Warnings.Add(diag.KindClock, diag.Place{}, "its times cannot be used, so reused addresses may get the wrong name: "+src.untimed.Error())
		}
	}
	c.source = src
	f.session.generated.addAll(c.Regions)
	return src, nil
}

// at returns the code that the source has at addr now, or nil.
func (src *Source) at(addr uint64) *dump.Region {
	if src.cursor != nil {
		return src.cursor.Loaded(addr)
	}
	if symbol, _ := src.table.Around(addr); symbol != nil {
		return src.table.Region(symbol)
	}
	return nil
}

// spanAt returns the addresses around addr for which at gives the same.
func (src *Source) spanAt(addr uint64) interval.Range {
	if src.cursor != nil {
		return src.cursor.LoadedSpan(addr)
	}
	_, span := src.table.Around(addr)
	return span
}

// wasReused reports whether a table had to choose between names at addr.
func (src *Source) wasReused(region *dump.Region, addr uint64) bool {
	if src.ELF != nil {
		_, overlapped := resolve.SplitMarks(src.Name(region).View())
		return overlapped && src.ELF.Note.Stats.OverwrittenBytes > 0
	}
	if src.table.Stats.OverwrittenBytes == 0 {
		return false
	}
	if src.reused == nil {
		src.reused = resolve.Reused(src.Dump)
	}
	return src.reused.Contains(addr)
}

// sources yields all that may name code in p.
func (p *Process) sources(yield func(*Source) bool) {
	for _, src := range p.dumps {
		if !yield(src) {
			return
		}
	}
	if p.perfMap != nil {
		yield(p.perfMap)
	}
}

// attach finds the sources of p. That waits for its first sample, so that the
// dumps of idle processes are never read.
func (s *Session) attach(ctx context.Context, p *Process) error {
	if p.attached {
		return nil
	}
	p.attached = true
	if !p.mayJIT() && len(p.named) == 0 {
		return nil
	}
	if parent := p.parent; parent != nil {
		if err := s.attach(ctx, parent); err != nil {
			return err
		}
		if p.perfMap = parent.perfMap; !p.split {
			p.dumps, p.missing = append(p.dumps, parent.dumps...), parent.missing
		}
	}
	return s.finder.findSources(ctx, p)
}

// splitFromParent runs at a fork. A child that will have a dump of its own keeps
// only the loads that its parent has made by now.
func (s *Session) splitFromParent(ctx context.Context, child *Process) error {
	parent := child.parent
	if parent == nil || len(child.markers) == 0 {
		return nil
	}
	if err := s.prepare(ctx, parent, child.start); err != nil {
		return err
	}
	child.split = true
	for _, src := range parent.dumps {
		if src.cursor != nil {
			frozen := *src
			if frozen.cursor = src.cursor.Frozen(); child.start <= src.trustedUntil {
				frozen.trustedUntil = math.MaxUint64
			}
			src = &frozen
		}
		child.dumps = append(child.dumps, src)
	}
	return nil
}

// prepare readies p for lookups at the given time.
func (s *Session) prepare(ctx context.Context, p *Process, time uint64) error {
	if err := s.attach(ctx, p); err != nil {
		return err
	}
	for _, src := range p.dumps {
		if src.cursor != nil {
			src.cursor.Advance(time, s.changes.Add)
		}
	}
	return nil
}
