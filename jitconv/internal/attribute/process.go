package attribute

import (
	"path"
	"slices"
	"strings"

	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// A Process is one program's time in one pid: from a fork or an exec to the next
// exec, or to its exit.
type Process struct {
	PID int
	// Comm is the name that it started with.
	Comm string

	history
	state
	symbols
	tally tally
}

// history is what the first pass learns of a process's whole life.
type history struct {
	// start and end are 0 where the recording lacks them.
	start, end uint64
	// parent is set if the process began as a copy of another.
	parent *Process
	// formerParent is the pid of the parent of a process that was already running.
	formerParent int
	markers      []marker
	// These hold all that it ever mapped itself.
	anonymous, realFiles *interval.Set
	programs             []*perfdata.Mapping
	mapsCode             bool // anonymous and executable
}

// A marker is a mapping of a dump, which a runtime makes to get its path recorded.
type marker struct {
	*perfdata.Mapping
	time uint64
}

type addressSpace = interval.Tree[*perfdata.Mapping]

// state is a process at the current time of a pass.
type state struct {
	space *addressSpace
	// filed holds when a real file was last mapped at each address.
	filed   *interval.Tree[uint64]
	threads map[int]bool
	exited  bool
}

func newProcess(pid int, start uint64, parent *Process) *Process {
	return &Process{PID: pid, history: history{start: start, parent: parent, anonymous: interval.NewSet(), realFiles: interval.NewSet()}}
}

// reset puts p at the start of its life.
func (p *Process) reset() {
	p.state = state{threads: map[int]bool{p.PID: true}}
	if p.parent != nil && p.parent.space != nil {
		p.space, p.filed = p.parent.space.Clone(), p.parent.filed.Clone()
	} else {
		p.space, p.filed = interval.NewTree[*perfdata.Mapping](), interval.NewTree[uint64]()
	}
}

// mapMemory applies a mapping, and reports whether it may change an answer.
func (p *Process) mapMemory(m *perfdata.Mapping, time uint64) bool {
	if m.Executable {
		p.space.Put(m.Range, m)
	} else if _, shadows := p.space.Overlap(m.Range); shadows {
		p.space.Remove(m.Range)
	} else if m.Anonymous() {
		return false // most mappings are heap
	}
	if !m.Anonymous() {
		p.filed.Put(m.Range, time)
	}
	return true
}

// remember adds a mapping to the history.
func (p *Process) remember(m *perfdata.Mapping, time uint64) {
	switch {
	case m.Anonymous():
		if m.Executable {
			p.anonymous.Add(m.Range)
			p.mapsCode = true
		}
		return
	case runtimes.IsJitdumpName(marker{Mapping: m}.name()):
		if !slices.ContainsFunc(p.markers, func(known marker) bool { return known.Path == m.Path }) {
			p.markers = append(p.markers, marker{m, time})
		}
	case m.Executable:
		p.programs = append(p.programs, m)
	}
	p.realFiles.Add(m.Range)
}

func (m marker) path() string { return strings.TrimSuffix(m.Path, " (deleted)") }
func (m marker) name() string { return path.Base(m.path()) }

// lineage yields p, and then the processes whose memory it began with.
func (p *Process) lineage(yield func(*Process) bool) {
	for ; p != nil && yield(p); p = p.parent {
	}
}

// inLineage reports whether test holds for any of p's lineage.
func (p *Process) inLineage(test func(*Process) bool) bool {
	for q := range p.lineage {
		if test(q) {
			return true
		}
	}
	return false
}

func (p *Process) hasOwnJIT() bool { return p.mapsCode || len(p.markers) > 0 }

// mayJIT reports whether p shows any sign of generated code, inherited or not.
func (p *Process) mayJIT() bool { return p.inLineage((*Process).hasOwnJIT) }

// knownPIDs returns p's pid, and those that it has in its own namespace as far
// as its dumps' names tell.
func (p *Process) knownPIDs() []int {
	pids := []int{p.PID}
	for _, m := range p.markers {
		if pid := runtimes.PIDInName(m.name()); pid != 0 && !slices.Contains(pids, pid) {
			pids = append(pids, pid)
		}
	}
	return pids
}

// Occupied returns a range that overlaps r and ever held code or a file in p.
func (p *Process) Occupied(r interval.Range) (by interval.Range, found bool) {
	for q := range p.lineage {
		for _, set := range [...]*interval.Set{q.anonymous, q.realFiles} {
			if by, found = set.Overlap(r); found {
				return by, true
			}
		}
	}
	return by, false
}
