package procs

import (
	"cmp"
	"fmt"
	"iter"
	"path"
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// A Process is one program's time in one pid: from a fork or an exec to the next
// exec, or to its exit.
type Process struct {
	PID int
	// Comm is the name that it started with, and Title the last that it gave itself.
	Comm, Title string
	// Start and End are 0 where the recording lacks them.
	Start, End uint64
	// Birth is when the oldest process started that this process is a copy of, or 0.
	Birth uint64
	// LastExit is when it and all its descendants had ended: the greatest time if never.
	LastExit uint64
	// Parent is set if the process began as a copy of another.
	Parent *Process
	// FormerParent is the pid of the parent of a process that was already running.
	FormerParent int
	// Files holds the real files that it ever mapped itself.
	Files []MappedFile
	// MapsCode is set if it ever mapped anonymous, executable memory itself.
	MapsCode bool

	// Memory and Exited are its state at the current time of a pass.
	Memory *Memory
	Exited bool

	threads          map[int]bool
	anonymous, filed *interval.Set
	// donor is its nearest ancestor that mapped anything.
	donor *Process
}

// A MappedFile is a mapping of a real file, and when it was made.
type MappedFile struct {
	*perfdata.Mapping
	Time uint64
}

func newProcess(pid int, start uint64, parent *Process) *Process {
	p := &Process{PID: pid, Start: start, Birth: start, Parent: parent, anonymous: interval.NewSet(), filed: interval.NewSet()}
	if parent != nil {
		p.Birth = parent.Birth
	}
	return p
}

// start puts p at the start of its life.
func (p *Process) start() {
	p.threads, p.Exited = map[int]bool{p.PID: true}, false
	if p.Parent != nil {
		p.Memory = p.Parent.Memory.clone()
	} else {
		p.Memory = newMemory()
	}
}

// endThread reports whether that was the last one.
func (p *Process) endThread(tid int, time uint64) bool {
	delete(p.threads, tid)
	if len(p.threads) > 0 || p.Exited {
		return false
	}
	p.Exited, p.End = true, time
	return true
}

// remember adds a mapping to what is known of p's whole life.
func (p *Process) remember(m *perfdata.Mapping, time uint64) {
	if !m.Anonymous() {
		p.Files = append(p.Files, MappedFile{m, time})
	}
	if !m.MayHoldJIT() {
		p.filed.Add(m.Range)
	} else if m.Executable {
		p.MapsCode = true
		p.anonymous.Add(m.Range)
	}
}

// Lineage yields p, and then the processes whose mappings it began with.
func (p *Process) Lineage(yield func(*Process) bool) {
	for p != nil && yield(p) {
		p = p.donor
	}
}

// InLineage reports whether test holds for any of p's lineage.
func (p *Process) InLineage(test func(*Process) bool) bool {
	for q := range p.Lineage {
		if test(q) {
			return true
		}
	}
	return false
}

// AnonymousCode yields the anonymous, executable memory that p ever mapped itself.
func (p *Process) AnonymousCode() iter.Seq[interval.Range] { return p.anonymous.All() }

// EverAnonymous reports whether p ever had anonymous, executable memory at addr.
func (p *Process) EverAnonymous(addr uint64) bool {
	return p.InLineage(func(q *Process) bool { return q.anonymous.Contains(addr) })
}

// EverFiled reports whether p ever had a real file at addr.
func (p *Process) EverFiled(addr uint64) bool {
	return p.InLineage(func(q *Process) bool { return q.filed.Contains(addr) })
}

// Occupied returns a range that overlaps r and ever held code or a file in p.
func (p *Process) Occupied(r interval.Range) (by interval.Range, found bool) {
	for q := range p.Lineage {
		for _, set := range [...]*interval.Set{q.anonymous, q.filed} {
			if by, found = set.Overlap(r); found {
				return by, true
			}
		}
	}
	return by, false
}

// IsBinary reports whether a mapping holds the code of an executable or a library.
func IsBinary(m *perfdata.Mapping) bool {
	return m.Executable && !m.Anonymous() && path.IsAbs(m.Path) && !runtimes.IsJitdumpName(path.Base(m.Path))
}

// Program returns the mapping of p's executable, or nil. An exec maps it first.
func (p *Process) Program() (program *perfdata.Mapping) {
	isCode := func(f MappedFile) bool { return IsBinary(f.Mapping) }
	for q := range p.Lineage {
		if i := slices.IndexFunc(q.Files, isCode); i >= 0 {
			program = q.Files[i].Mapping
		}
	}
	return program
}

// Runtime returns the runtime that p's files tell of, or nil.
func (p *Process) Runtime() *runtimes.Runtime { return runtimes.OfPrograms(p.Programs()) }

// Programs returns the base names of p's executable, and then of all its files of code.
// A process may call itself anything, so p's own name only stands in for an unknown executable.
func (p *Process) Programs() []string {
	programs := []string{p.Comm}
	if executable := p.Program(); executable != nil {
		programs[0] = path.Base(executable.Path)
	}
	for q := range p.Lineage {
		for _, f := range q.Files {
			if f.Executable {
				programs = append(programs, path.Base(f.Path))
			}
		}
	}
	return programs
}

// Name returns what p calls itself.
func (p *Process) Name() string { return cmp.Or(p.Title, p.Comm) }

// String returns what messages call p.
func (p *Process) String() string { return fmt.Sprintf("pid %d (%s)", p.PID, p.Name()) }
