package attribute

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/dump/open"
	"github.com/jitconv/jitconv/jitconv/internal/files"
)

// A finder finds the dumps and maps of processes.
type finder struct {
	session *Session
	options Options
	// inTrees holds the files under the directories that the user named.
	inTrees []string
	// opened has nil for a path that cannot be used.
	opened   map[string]*candidate
	order    []*candidate
	warnings []diag.Warning
}

// A candidate is an open file that may belong to some process.
type candidate struct {
	*open.File
	source *Source
	// aligned is set once untimed is known.
	aligned bool
	untimed error
}

func (f *finder) warn(kind diag.Kind, file, message string) {
	w := diag.NewWarning(kind, file, message)
	if !slices.Contains(f.warnings, w) {
		f.warnings = append(f.warnings, w)
	}
}

// open reads a file once, however many paths lead to it.
func (f *finder) open(ctx context.Context, path string) (*candidate, error) {
	if info, err := os.Stat(path); err == nil {
		for _, c := range f.order {
			if c.Content.Info != nil && os.SameFile(info, c.Content.Info) {
				return c, nil
			}
		}
	}
	d, err := open.Input(ctx, files.Input{Path: path}, dump.ReadOptions{})
	if err != nil {
		return nil, err
	}
	if err := d.CheckAddresses(); err != nil {
		d.Content.Close()
		return nil, err
	}
	c := &candidate{File: d}
	f.order = append(f.order, c)
	return c, nil
}

// try opens a path that was only guessed. It returns nil for all but a readable
// regular file.
func (f *finder) try(ctx context.Context, path string) *candidate {
	if c, tried := f.opened[path]; tried {
		return c
	}
	var c *candidate
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		if c, err = f.open(ctx, path); err != nil && ctx.Err() == nil {
			f.warn(diag.KindUnreadable, "", err.Error())
		}
	}
	f.opened[path] = c
	return c
}

// findSources adds p's own dumps and map to those that it inherited.
func (f *finder) findSources(ctx context.Context, p *Process) error {
	pids, root := p.knownPIDs(), ""
	if inner, alive := p.stillRunning(); alive {
		root = fmt.Sprintf("/proc/%d/root", p.PID)
		pids = slices.Compact(append(pids, inner))
	}
	found := f.findDumps(ctx, p, pids, root)
	if !slices.ContainsFunc(p.named, isMap) && p.inLineage(func(q *Process) bool { return q.mapsCode }) {
		if c := f.findMap(ctx, p, pids, root); c != nil {
			found = append(found, c)
		}
	}
	for _, c := range found {
		src, err := f.sourceOf(ctx, c, p)
		if err != nil {
			return err
		}
		if isMap(c) {
			p.perfMap = src
		} else if !slices.Contains(p.dumps, src) {
			p.dumps = append(p.dumps, src)
		}
	}
	return ctx.Err()
}

func isMap(c *candidate) bool { return c.Format == dump.PerfMap }

// findDumps returns the files that the user named for p, and its other dumps.
func (f *finder) findDumps(ctx context.Context, p *Process, pids []int, root string) []*candidate {
	found := slices.Clone(p.named)
	dumps := func() int { return len(found) - len(filter(found, isMap)) }
	add := func(places [][]string) bool {
		c := f.search(ctx, p, places, found)
		if c != nil {
			found = append(found, c)
		}
		return c != nil
	}
	for _, m := range p.markers {
		if dumps() >= len(p.markers) {
			break
		}
		places := f.placesOf(m.path(), root)
		if len(filter(p.markers, func(other marker) bool { return other.name() == m.name() })) > 1 {
			places = slices.Insert(places, 0, []string{m.path()}) // two JITs, which only the directories tell apart
		}
		earlier := p.missing
		p.missing = fmt.Sprintf("its dump %s was not found; copy it beside the recording, or give it with --symbols", m.path())
		if add(places) {
			p.missing = earlier
		}
	}
	if dumps() == 0 {
		add([][]string{f.treeFiles(pids, ".dump"), f.treeFiles(pids, ".elf")})
	}
	return found
}

func (f *finder) findMap(ctx context.Context, p *Process, pids []int, root string) *candidate {
	placesFor := func(pid int) [][]string { return f.placesOf(fmt.Sprintf("/tmp/perf-%d.map", pid), root) }
	for _, pid := range slices.Backward(pids) {
		if c := f.search(ctx, p, placesFor(pid), nil); c != nil {
			return c
		}
	}
	if p.formerParent == 0 {
		return nil
	}
	// Whether it was forked or also execed is unknown, so a misfit is no leftover.
	for _, path := range slices.Concat(placesFor(p.formerParent)...) {
		if c := f.try(ctx, path); c != nil && isMap(c) && p.holdsCodeOf(c) {
			return c
		}
	}
	return nil
}

func filter[E any](all []E, keep func(E) bool) (kept []E) {
	for _, e := range all {
		if keep(e) {
			kept = append(kept, e)
		}
	}
	return kept
}
