// Package locate finds the dumps and maps of a recording's processes, puts them on
// its clock, and answers what code a process had at an address.
// docs/attribution.md gives the rules.
package locate

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/recording/procs"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// A Finder gives each process of a recording its sources.
type Finder struct {
	// Files holds those that it has opened.
	Files   *Shelf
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
	// beside holds the files in the recording's directory.
	beside func() trees
}

// NewFinder starts a search for the files of processes. Call [Finder.TakeHints] next.
func NewFinder(window *Window, processes []*procs.Process, options Options) *Finder {
	f := &Finder{
		Files: newShelf(options), options: options, window: window, trees: newTrees(),
		byProcess: map[*procs.Process]*Symbols{}, byPID: map[int][]*Symbols{}, byMarker: map[string][]*Symbols{},
	}
	f.beside = sync.OnceValue(f.listBeside)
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
	s := newSymbols(p, &f.window.Notes)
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
	for _, src := range f.Files.InUse() {
		for _, w := range src.Warnings.List() {
			// If samples depend on what is cut off, the report says so.
			warnings = append(warnings, w.NoteIf(w.Kind == diag.KindCutShort))
		}
	}
	return append(warnings, f.Files.warnings...)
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
		s.maps = parent.maps
		if !s.split {
			s.dumps, s.absent = slices.Clip(parent.dumps), parent.absent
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
	q := &query{finder: f, ctx: ctx, symbols: s, pids: s.knownPIDs()}
	if live := s.Process.Live(IsMarker); live != nil {
		q.live, s.running = live, true
		q.pids = slices.Compact(append(q.pids, live.InnerPID))
	}
	var maps []*Source
	inherited := s.dumps
	for _, src := range f.withoutSpareMaps(q.joinLogs(q.findAll()), s) {
		q.checkOwner(src)
		if err := f.use(ctx, src, s); err != nil && (src.named || ctx.Err() != nil) {
			return f.Files.ShowError(err)
		} else if err != nil {
			f.Files.warn(diag.KindUnreadable, "", err.Error())
			continue
		}
		if src.isMap() {
			src.taken, maps = f.window.timeOfMap(src), append(maps, src)
		} else if !slices.Contains(inherited, src) {
			s.dumps = append(s.dumps, src)
		}
	}
	s.index = newDumpIndex(s.dumps)
	if len(maps) > 0 {
		parents := s.maps.current()
		// A parent's map goes on after the fork, so it only holds for a child if its entries last.
		if s.maps = newMapSeries(maps); maps[0].keepsCode() {
			s.maps.inherited = filter(parents, (*Source).keepsCode)
		}
	}
	return ctx.Err()
}

// withoutSpareMaps keeps only the last of a process's maps, unless they are snapshots.
func (f *Finder) withoutSpareMaps(found []*Source, s *Symbols) []*Source {
	maps := filter(found, (*Source).isMap)
	if len(maps) < 2 || slices.ContainsFunc(maps, (*Source).isSnapshot) {
		return found
	}
	last := maps[len(maps)-1]
	f.warnOfSpares(maps, last, s)
	return filter(found, func(src *Source) bool { return !src.isMap() || src == last })
}

// warnOfSpares warns of each fitting file other than the file that is used.
func (f *Finder) warnOfSpares(fitting []*Source, used *Source, s *Symbols) {
	message := fmt.Sprintf("not used, although it fits: %s has %s", s.Process, used.Path)
	for _, spare := range filter(fitting, func(src *Source) bool { return src != used }) {
		f.Files.warn(diag.KindUnusedSymbols, spare.Path, message)
	}
}

// use readies a source for lookups, in the view that the recording allows.
func (f *Finder) use(ctx context.Context, src *Source, owner *Symbols) error {
	if src.inUse() {
		return nil
	}
	src.Owner, src.isOfJVM = owner.Process, runtimes.HasJVM(owner.Process.Programs())
	if src.Format.Timed() {
		f.align(src, owner)
	}
	if src.Format.Timed() && src.untimed == nil {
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
