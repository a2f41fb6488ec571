package locate

import (
	"path"
	"slices"
	"strings"

	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
	"github.com/jitconv/jitconv/jitconv/internal/recording/procs"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// Symbols are the sources of one process.
type Symbols struct {
	Process *procs.Process
	// notes say which advice fits the recording.
	notes *perfdata.Notes

	// dumps also holds ELF files.
	dumps  []*Source
	maps   *mapSeries
	index  *dumpIndex
	absent absence

	markers []marker
	// given holds the files that the user named for it.
	given    []*Source
	searched bool
	// running is set if the process still ran at the search.
	running bool
	// split is set if the process does not share its parent's later loads.
	split bool
}

// A marker is a mapping of a dump, which a runtime makes to get its path recorded.
type marker procs.MappedFile

func (m marker) path() string { return strings.TrimSuffix(m.Path, " (deleted)") }
func (m marker) name() string { return path.Base(m.path()) }

// IsMarker reports whether a mapped file is a dump.
func IsMarker(f procs.MappedFile) bool { return runtimes.IsJitdumpName(marker(f).name()) }

func newSymbols(p *procs.Process, notes *perfdata.Notes) *Symbols {
	s := &Symbols{Process: p, notes: notes}
	seen := map[string]bool{}
	for _, f := range p.Files {
		if IsMarker(f) && !seen[f.Path] {
			seen[f.Path] = true
			s.markers = append(s.markers, marker(f))
		}
	}
	return s
}

// Sources yields all the files that may name code in the process.
func (s *Symbols) Sources(yield func(*Source) bool) {
	all := s.dumps
	if s.maps != nil {
		all = slices.Concat(all, s.maps.all, s.maps.inherited)
	}
	slices.Values(all)(yield)
}

// Advance moves the sources to a time, and tells changed where answers may differ.
func (s *Symbols) Advance(time uint64, changed func(interval.Range)) {
	s.maps.advance(time, changed)
	if s.index != nil {
		s.index.advance(time, changed)
		return
	}
	for _, src := range s.dumps {
		if src.cursor != nil {
			src.cursor.Advance(time, changed)
		}
	}
}

func (s *Symbols) hasOwnJIT() bool { return s.Process.MapsCode || len(s.markers) > 0 }

// knownPIDs returns the process's pid, and those that it has in its own namespace
// as far as its dumps' names tell.
func (s *Symbols) knownPIDs() []int {
	pids := []int{s.Process.PID}
	for _, m := range s.markers {
		if pid := runtimes.PIDInName(m.name()); pid != 0 && !slices.Contains(pids, pid) {
			pids = append(pids, pid)
		}
	}
	return pids
}
