package attribute

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/dump/open"
	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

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
	places := [][]string{filter(f.inTrees, func(path string) bool { return open.PlainName(path) == name })}

	// Beside the recording, alone or with some of the directories it was in.
	beside := "."
	if recording := f.session.Recording.Content; recording.Info != nil {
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
		return strings.HasSuffix(open.PlainName(path), suffix) && slices.Contains(pids, runtimes.PIDInName(path))
	})
}

// search returns the file, other than those in taken, that fits p in the first
// place that has one. Where several fit, it picks none. One without code is the
// last resort: it may be a copy that was made too early.
func (f *finder) search(ctx context.Context, p *Process, places [][]string, taken []*candidate) (empty *candidate) {
	for _, place := range places {
		var fitting []*candidate
		for _, path := range place {
			c := f.try(ctx, path)
			if c == nil || slices.Contains(taken, c) {
				continue
			}
			if err := f.checkFit(c, p); err != nil {
				f.skipLeftover(c, p, err)
			} else if len(c.Regions) == 0 {
				empty = cmp.Or(empty, c)
			} else {
				fitting = append(fitting, c)
			}
		}
		if len(fitting) > 0 {
			return f.theOne(p, fitting)
		}
	}
	return empty
}

// skipLeftover warns of a file that does not fit p, unless it is another's.
func (f *finder) skipLeftover(c *candidate, p *Process, why error) {
	if slices.ContainsFunc(f.claimants(c), func(q *Process) bool { return f.checkFit(c, q) == nil }) {
		return
	}
	f.warn(diag.KindLeftover, c.Path, fmt.Sprintf("skipped as a leftover of another run: %v; --symbols %d=%s uses it anyway", why, p.PID, c.Path))
	if p.missing != "" && !isMap(c) {
		p.missing = fmt.Sprintf("only %s was found, which is from another run; give this run's dump with --symbols", c.Path)
	}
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
	f.warn(diag.KindAmbiguous, "", fmt.Sprintf("pid %d (%s): %s", p.PID, p.Comm, p.missing))
	return nil
}
