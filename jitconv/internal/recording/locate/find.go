// Package locate finds the dumps and maps of a recording's processes, puts them on
// its clock, and answers what code a process had at an address.
// docs/attribution.md gives the rules.
package locate

import (
	"context"
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/recording/procs"
)

// A Finder gives each process of a recording its sources.
type Finder struct {
	shelf
	options Options
	window  *Window
	// OnUse is told of each source before it gives its first answer.
	OnUse func(*Source)

	all       []*Symbols
	byProcess map[*procs.Process]*Symbols
	// byPID has each process under all its known pids, and byMarker under the
	// names of its dumps.
	byPID    map[int][]*Symbols
	byMarker map[string][]*Symbols
	trees    trees
}

// NewFinder starts a search for the files of processes. Call [Finder.TakeHints] next.
func NewFinder(window *Window, processes []*procs.Process, options Options) *Finder {
	f := &Finder{
		shelf: newShelf(), options: options, window: window, trees: newTrees(),
		byProcess: map[*procs.Process]*Symbols{}, byPID: map[int][]*Symbols{}, byMarker: map[string][]*Symbols{},
	}
	for _, p := range processes {
		f.Of(p)
	}
	return f
}

// Of returns the symbols of p as they are, without a search.
func (f *Finder) Of(p *procs.Process) *Symbols {
	if s := f.byProcess[p]; s != nil {
		return s
	}
	s := newSymbols(p)
	f.byProcess[p] = s
	f.all = append(f.all, s)
	for _, pid := range s.knownPIDs() {
		f.byPID[pid] = append(f.byPID[pid], s)
	}
	for _, m := range s.markers {
		if known := f.byMarker[m.name()]; len(known) == 0 || known[len(known)-1] != s {
			f.byMarker[m.name()] = append(known, s)
		}
	}
	return s
}

// Warnings returns the problems of the files in use, and those of the search.
func (f *Finder) Warnings() (warnings []diag.Warning) {
	for _, src := range f.Sources() {
		warnings = append(warnings, src.Warnings.List()...)
	}
	return append(warnings, f.warnings...)
}

// mayJIT reports whether a process shows any sign of generated code, inherited or not.
func (f *Finder) mayJIT(s *Symbols) bool {
	return s.Process.InLineage(func(p *procs.Process) bool { return f.Of(p).hasOwnJIT() })
}

// Find returns the symbols of p, and searches for them the first time. That can
// wait for its first sample, so that the dumps of idle processes are never read.
func (f *Finder) Find(ctx context.Context, p *procs.Process) (*Symbols, error) {
	s := f.Of(p)
	if s.searched {
		return s, nil
	}
	s.searched = true
	if !f.mayJIT(s) && len(s.given) == 0 {
		return s, nil
	}
	if p.Parent != nil {
		parent, err := f.Find(ctx, p.Parent)
		if err != nil {
			return nil, err
		}
		s.perfMap = parent.perfMap
		if !s.split {
			s.dumps, s.absent = slices.Clone(parent.dumps), parent.absent
		}
	}
	return s, f.findOwn(ctx, s)
}

// Fork runs when child is forked. A child that will have a dump of its own keeps
// only the loads that its parent has made by now.
func (f *Finder) Fork(ctx context.Context, child *procs.Process, changed func(interval.Range)) error {
	s := f.Of(child)
	if child.Parent == nil || len(s.markers) == 0 {
		return nil
	}
	parent, err := f.Find(ctx, child.Parent)
	if err != nil {
		return err
	}
	parent.Advance(child.Start, changed)
	s.split = true
	for _, src := range parent.dumps {
		s.dumps = append(s.dumps, src.frozenAt(child.Start))
	}
	return nil
}

// findOwn adds a process's own dumps and map to those that it inherited.
func (f *Finder) findOwn(ctx context.Context, s *Symbols) error {
	q := &query{Finder: f, ctx: ctx, symbols: s, pids: s.knownPIDs()}
	if live := s.Process.Live(isMarker); live != nil {
		q.root = live.Root
		q.pids = slices.Compact(append(q.pids, live.InnerPID))
	}
	for _, src := range q.findAll() {
		if err := f.use(ctx, src, s); err != nil {
			return err
		}
		if src.isMap() {
			s.perfMap = src
		} else if !slices.Contains(s.dumps, src) {
			s.dumps = append(s.dumps, src)
		}
	}
	return ctx.Err()
}

// use readies a source for lookups, in the view that the recording allows.
func (f *Finder) use(ctx context.Context, src *Source, owner *Symbols) error {
	if src.inUse() {
		return nil
	}
	src.Owner = owner.Process
	if src.Format.Timed() && f.align(src, owner) == nil {
		src.useTimeline()
	} else if err := src.useTable(ctx, f.options); err != nil {
		return err
	}
	if src.untimed != nil {
		src.Warnings.Add(diag.KindClock, diag.Place{}, "its times cannot be used, so reused addresses may get the wrong name: "+src.untimed.Error())
	}
	if f.OnUse != nil {
		f.OnUse(src)
	}
	return nil
}
