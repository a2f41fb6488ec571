package attribute

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/input"
	"github.com/jitconv/jitconv/jitconv/internal/model"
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
	warnings []model.Warning
}

// A candidate is an open file that may belong to some process.
type candidate struct {
	*input.Dump
	source *Source
	// aligned is set once untimed is known.
	aligned bool
	untimed error
}

func (f *finder) warn(kind model.Kind, file, message string) {
	w := model.Warning{Kind: kind, File: file, Message: message, Count: 1}
	if !slices.Contains(f.warnings, w) {
		f.warnings = append(f.warnings, w)
	}
}

// open reads a file once, however many paths lead to it.
func (f *finder) open(ctx context.Context, path string) (*candidate, error) {
	if info, err := os.Stat(path); err == nil {
		for _, c := range f.order {
			if c.File.Info != nil && os.SameFile(info, c.File.Info) {
				return c, nil
			}
		}
	}
	dump, err := input.Open(ctx, files.Source{Path: path}, model.ReadOptions{})
	if err != nil {
		return nil, err
	}
	if err := dump.CheckAddresses(); err != nil {
		dump.File.Close()
		return nil, err
	}
	c := &candidate{Dump: dump}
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
			f.warn(model.KindUnreadable, "", err.Error())
		}
	}
	f.opened[path] = c
	return c
}

// findSources adds p's own dumps and map to those that it inherited.
func (f *finder) findSources(ctx context.Context, p *Process) error {
	isMap := func(c *candidate) bool { return c.Format == model.PerfMap }
	found := slices.Clone(p.named)
	dumps := func() int { return len(found) - len(filter(found, isMap)) }
	pids, root := p.knownPIDs(), ""
	if inner, alive := p.stillRunning(); alive {
		root = fmt.Sprintf("/proc/%d/root", p.PID)
		pids = slices.Compact(append(pids, inner))
	}
	add := func(c *candidate) {
		if c != nil && !slices.Contains(found, c) {
			found = append(found, c)
		}
	}

	for _, m := range p.markers {
		if dumps() >= len(p.markers) {
			break
		}
		p.missing = fmt.Sprintf("its dump %s was not found; copy it beside the recording, or give it with --symbols", m.path())
		if c := f.search(ctx, p, f.placesOf(m.path(), root)); c != nil {
			add(c)
			p.missing = ""
		}
	}
	if dumps() == 0 {
		add(f.search(ctx, p, [][]string{f.treeFiles(pids, ".dump"), f.treeFiles(pids, ".elf")}))
	}
	for _, pid := range slices.Backward(pids) {
		if !slices.ContainsFunc(found, isMap) && p.inLineage(func(q *Process) bool { return q.mapsCode }) {
			add(f.search(ctx, p, f.placesOf(fmt.Sprintf("/tmp/perf-%d.map", pid), root)))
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

// placesOf lists where a file that a process wrote at recorded may be now, best
// place first. root is the process's own root, if it still runs.
func (f *finder) placesOf(recorded, root string) [][]string {
	name := filepath.Base(recorded)
	variants := func(path string) []string {
		paths := []string{path}
		for _, suffix := range files.CompressionSuffixes() {
			paths = append(paths, path+suffix)
		}
		return paths
	}
	places := [][]string{filter(f.inTrees, func(path string) bool { return input.PlainName(path) == name })}

	// Beside the recording, alone or with some of the directories it was in.
	beside := "."
	if recording := f.session.Recording.Input; recording.Info != nil {
		beside = filepath.Dir(recording.Name)
	}
	var copies []string
	parts := strings.Split(strings.TrimPrefix(filepath.Clean("/"+recorded), "/"), "/")
	for i := range slices.Backward(parts) {
		copies = append(copies, variants(filepath.Join(beside, filepath.Join(parts[i:]...)))...)
	}
	places = append(places, copies, variants(recorded))
	if root != "" {
		places = append(places, []string{filepath.Join(root, filepath.Clean("/"+recorded))})
	}
	return append(places, variants(filepath.Join("/tmp", name)))
}

// treeFiles returns the files in the user's trees that are named for one of pids.
func (f *finder) treeFiles(pids []int, suffix string) []string {
	return filter(f.inTrees, func(path string) bool {
		return strings.HasSuffix(input.PlainName(path), suffix) && slices.Contains(pids, input.PIDInName(path))
	})
}

// search returns the file that fits p in the first place that has one. Where
// several fit, it picks none.
func (f *finder) search(ctx context.Context, p *Process, places [][]string) *candidate {
	for _, place := range places {
		var fitting []*candidate
		for _, path := range place {
			c := f.try(ctx, path)
			if c == nil {
				continue
			}
			if err := f.checkFit(c, p); err == nil {
				fitting = append(fitting, c)
			} else if !slices.ContainsFunc(f.claimants(c), func(q *Process) bool { return f.checkFit(c, q) == nil }) {
				f.warn(model.KindLeftover, c.Path, fmt.Sprintf("skipped as a leftover of another run: %v; --symbols %d=%s uses it anyway", err, p.PID, c.Path))
			}
		}
		if len(fitting) > 0 {
			return f.theOne(p, fitting)
		}
	}
	return nil
}

// theOne returns the only one of files that all fit p, not counting copies.
func (f *finder) theOne(p *Process, fitting []*candidate) *candidate {
	if !slices.ContainsFunc(fitting[1:], func(c *candidate) bool { return !bytes.Equal(c.Data, fitting[0].Data) }) {
		return fitting[0]
	}
	var choices []string
	for _, c := range fitting {
		choices = append(choices, fmt.Sprintf("--symbols %d=%s", p.PID, c.Path))
	}
	p.missing = "several files fit it; choose one with " + strings.Join(choices, " or ")
	f.warn(model.KindAmbiguous, "", fmt.Sprintf("pid %d (%s): %s", p.PID, p.Comm, p.missing))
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
