package locate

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
	"github.com/jitconv/jitconv/jitconv/internal/recording/procs"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// trees holds the paths under the directories that the user named.
type trees struct {
	byName map[string][]string
	byPID  map[int][]string
}

func newTrees() trees { return trees{map[string][]string{}, map[int][]string{}} }

func (t trees) add(path string) {
	name, pid := open.PlainName(path), runtimes.PIDInName(path)
	t.byName[name] = append(t.byName[name], path)
	t.byPID[pid] = append(t.byPID[pid], path)
}

// A query is the search for one process's files.
type query struct {
	finder  *Finder
	ctx     context.Context
	symbols *Symbols
	pids    []int
	// live is set if the process still runs.
	live *procs.Live

	found []*Source
	taken map[*Source]bool
}

// Peers are paths that are equally likely to hold a file.
type peers []string

// findAll returns the files that the user named for the process, and its others.
func (q *query) findAll() []*Source {
	q.taken = map[*Source]bool{}
	q.take(q.symbols.given...)
	hasMap := slices.ContainsFunc(q.found, (*Source).isMap)
	q.findDumps()
	if !hasMap && q.symbols.Process.InLineage(func(p *procs.Process) bool { return p.MapsCode }) {
		q.findMap()
	}
	q.findSnapshots()
	return q.found
}

func (q *query) try(path string) (*Source, error) { return q.finder.Files.try(q.ctx, path) }

func (q *query) fits(src *Source) bool { return q.finder.checkFit(src, q.symbols) == nil }

func (q *query) take(sources ...*Source) {
	for _, src := range sources {
		if !q.taken[src] {
			q.found = append(q.found, src)
		}
		q.taken[src] = true
	}
}

// checkOwner says whose a file is, if someone else could have put it there to be found.
func (q *query) checkOwner(src *Source) {
	info := src.Content.Info
	if src.named || info == nil {
		return
	}
	owner := files.Owner(info)
	ranTheProcess := q.live != nil && q.live.UID == owner
	recording := q.finder.window.recording.Content.Info
	madeTheRecording := recording != nil && files.Owner(recording) == owner
	if files.IsTrusted(owner) || ranTheProcess || madeTheRecording {
		return
	}
	if slices.ContainsFunc(q.symbols.markers, func(m marker) bool { return m.Inode == files.IDOf(info).Inode }) {
		return // the process has mapped this very file
	}
	message := fmt.Sprintf("it belongs to %s; if that is who ran %s, all is well", files.UserName(owner), q.symbols.Process)
	q.finder.Files.warn(diag.KindOwner, src.Path, message)
}

func (q *query) findDumps() {
	markers := q.symbols.markers
	namesakes := map[string]int{}
	for _, m := range markers {
		namesakes[m.name()]++
	}
	dumps := len(filter(q.found, func(src *Source) bool { return !src.isMap() && !src.isV8Log() }))
	for _, m := range markers {
		if dumps >= len(markers) {
			break
		}
		places := q.placesOf(m.path())
		if namesakes[m.name()] > 1 { // two JITs, which only the directories tell apart
			places = slices.Insert(places, 0, peers{m.path()})
		}
		if q.search(places, m.path()) {
			dumps++
		}
	}
	if dumps > 0 {
		return
	}
	inTrees := []peers{q.finder.trees.named(q.pids, ".dump"), q.finder.trees.named(q.pids, ".elf")}
	found := q.search(inTrees, q.symbols.absent.recorded)
	isAmbiguous := q.symbols.absent.rivals != nil
	if !found && !isAmbiguous && q.symbols.Process.MapsCode {
		found = q.findUnmarkedDump()
	}
	if found {
		q.symbols.absent = absence{}
	}
}

// findUnmarkedDump looks for a dump that the process has written, but not mapped under that
// name. Nothing says that there is one, so a misfit is no leftover.
func (q *query) findUnmarkedDump() (found bool) {
	return slices.ContainsFunc(q.pids, func(pid int) bool {
		return q.takeFirst(q.placesOf(fmt.Sprintf("/tmp/jit-%d.dump", pid)), q.fits)
	})
}

// takeFirst takes the first file that holds code of the process and that accept approves of.
func (q *query) takeFirst(places []peers, accept func(*Source) bool) (found bool) {
	for _, path := range slices.Concat(places...) {
		if src, _ := q.try(path); src != nil && holdsCodeOf(q.symbols.Process, src) && accept(src) {
			q.take(src)
			return true
		}
	}
	return false
}

// findSnapshots adds the further maps of a JVM, such as perf-7.before.map.
func (q *query) findSnapshots() {
	paths := q.finder.trees.named(q.pids, ".map")
	// Listing the directory is slow where perf inject has left a file for every function.
	hasDump := slices.ContainsFunc(q.found, func(src *Source) bool { return !src.isMap() })
	if !hasDump || runtimes.MayHaveSnapshots(q.symbols.Process.Programs()) {
		paths = slices.Concat(paths, q.finder.beside().named(q.pids, ".map"))
	}
	for _, path := range paths {
		if open.PlainName(path) == fmt.Sprintf("perf-%d.map", runtimes.PIDInName(path)) {
			continue // which the search has dealt with
		}
		if src, _ := q.try(path); src != nil && src.isSnapshot() && q.fits(src) {
			q.take(src)
		}
	}
}

// listBeside returns the maps in the recording's directory.
func (f *Finder) listBeside() trees {
	beside := newTrees()
	entries, _ := files.ReadDir(f.window.Dir()) // one that cannot be listed has none
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), "perf-") && open.LooksLikeInput(entry.Name()) {
			beside.add(filepath.Join(f.window.Dir(), entry.Name()))
		}
	}
	return beside
}

func (q *query) findMap() {
	placesFor := func(pid int) []peers { return q.placesOf(fmt.Sprintf("/tmp/perf-%d.map", pid)) }
	for _, pid := range slices.Backward(q.pids) {
		if q.search(placesFor(pid), "") {
			return
		}
	}
	// Whether the process was forked or also execed is unknown, so a misfit is no leftover.
	if parent := q.symbols.Process.FormerParent; parent != 0 {
		q.takeFirst(placesFor(parent), (*Source).isMap)
	}
}

// placesOf lists where a file that the process wrote at recorded may be now, best
// place first.
func (q *query) placesOf(recorded string) []peers {
	name, rooted := filepath.Base(recorded), filepath.Clean("/"+recorded)

	// Beside the recording, alone or with some of the directories it was in.
	var copies peers
	parts := strings.Split(strings.TrimPrefix(rooted, "/"), "/")
	for i := range slices.Backward(parts) {
		copies = append(copies, withCompressed(filepath.Join(q.finder.window.Dir(), filepath.Join(parts[i:]...)))...)
	}
	places := []peers{q.finder.trees.byName[name], copies, withCompressed(recorded)}
	if q.finder.options.IsAnothers != nil { // the user's files may be for another recording
		places[0], places[1] = places[1], places[0]
	}
	if q.live != nil {
		places = append(places, peers{filepath.Join(q.live.Root, rooted)})
	}
	return append(places, withCompressed(filepath.Join("/tmp", name)))
}

func withCompressed(path string) peers {
	paths := peers{path}
	for _, suffix := range files.CompressionSuffixes() {
		paths = append(paths, path+suffix)
	}
	return paths
}

// named returns the files that are named for one of pids.
func (t trees) named(pids []int, suffix string) (paths peers) {
	for _, pid := range pids {
		paths = append(paths, filter(t.byPID[pid], func(path string) bool { return strings.HasSuffix(open.PlainName(path), suffix) })...)
	}
	return paths
}

// search takes the file that fits in the first place that has one. Where several
// fit, it takes none. One without code is the last resort: it may be a copy that
// was made too early. If a recorded dump is not found, search notes its absence.
func (q *query) search(places []peers, recorded string) (found bool) {
	absent := absence{recorded: recorded}
	var empty *Source
	for _, paths := range places {
		var fitting []*Source
		for _, path := range paths {
			src, err := q.try(path)
			absent.unreadable = cmp.Or(absent.unreadable, err)
			if src == nil || q.taken[src] {
				continue
			}
			switch misfit := q.finder.checkFit(src, q.symbols); {
			case misfit == nil && len(src.Regions) == 0:
				empty = cmp.Or(empty, src)
			case misfit == nil:
				fitting = append(fitting, src)
			case !q.finder.fitsAnother(src):
				absent.leftover = src
				q.finder.Files.warn(diag.KindLeftover, src.Path, fmt.Sprintf("skipped as a leftover of another run: %v; --symbols %d=%s uses it anyway",
					misfit, q.symbols.Process.PID, src.Path))
			}
		}
		if len(fitting) > 0 {
			chosen := q.finder.choose(q.symbols, fitting)
			q.take(chosen...)
			return len(chosen) > 0
		}
	}
	if empty != nil {
		q.take(empty)
		return true
	}
	hasCause := absent.leftover != nil || absent.unreadable != nil
	isNews := hasCause || q.symbols.absent.recorded != recorded
	if recorded != "" && isNews {
		q.symbols.absent = absent
	}
	return false
}

// fitsAnother reports whether a file fits any process that its name points to.
func (f *Finder) fitsAnother(src *Source) bool {
	return slices.ContainsFunc(f.claimants(src), func(s *Symbols) bool { return f.checkFit(src, s) == nil })
}

// choose returns the only one of files that all fit a process, not counting copies.
// Its snapshots all count.
func (f *Finder) choose(s *Symbols, fitting []*Source) []*Source {
	differs := func(src *Source) bool { return !bytes.Equal(src.Data, fitting[0].Data) }
	switch {
	case areSnapshotsOf(s, fitting):
		return fitting
	case !slices.ContainsFunc(fitting[1:], differs):
		return fitting[:1]
	}
	s.absent.rivals = fitting
	f.Files.warn(diag.KindAmbiguous, "", fmt.Sprintf("%s: %s", s.Process, s.absent.explain(s.Process.PID).Text))
	return nil
}

// areSnapshotsOf reports whether files are all snapshots under a process's own pid.
// Those under a pid in a container may be from several containers.
func areSnapshotsOf(s *Symbols, sources []*Source) bool {
	return !slices.ContainsFunc(sources, func(src *Source) bool { return !src.isMap() || src.PID != s.Process.PID || !src.isSnapshot() })
}
