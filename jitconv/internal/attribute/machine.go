package attribute

import (
	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
)

// A machine follows the processes of a recording. It runs twice over the same
// records and meets the same Process values: first to learn their histories, and
// then to know their memory at each sample.
type machine struct {
	learning bool
	// all is in order of birth.
	all  []*Process
	born map[birth]*Process
	// generated covers all anonymous code, and all that any source names.
	generated *footprint

	running map[int]*Process
	comms   map[int]string // by thread
	kernel  *addressSpace
	// changes covers all processes, whose addresses rarely coincide.
	changes interval.Changes
}

// A birth is a pid, and the offset of the record that began the process: -1 if
// it was already running.
type birth struct{ pid, offset int }

func (m *machine) rewind(learning bool) {
	m.learning = learning
	m.running, m.comms, m.kernel = map[int]*Process{}, map[int]string{}, interval.NewTree[*perfdata.Mapping]()
}

// process returns what runs in pid now.
func (m *machine) process(pid int) *Process {
	if p := m.running[pid]; p != nil {
		return p
	}
	return m.begin(birth{pid, -1}, 0, nil)
}

func (m *machine) begin(b birth, time uint64, parent *Process) *Process {
	p := m.born[b]
	if p == nil {
		p = newProcess(b.pid, time, parent)
		m.born[b], m.all = p, append(m.all, p)
	}
	p.reset()
	m.running[b.pid] = p
	return p
}

// A Change is what a record did to a process's memory. Both fields may be nil.
type Change struct {
	// Mapped is a new mapping in user space.
	Mapped *perfdata.Mapping
	// Forked is a new process that took over a pid.
	Forked *Process
}

func isSideband(kind uint32) bool {
	switch kind {
	case perfdata.RecordMmap, perfdata.RecordMmap2, perfdata.RecordComm, perfdata.RecordFork, perfdata.RecordExit:
		return true
	}
	return false
}

// apply takes a record that isSideband, and reports whether it is whole.
func (m *machine) apply(r *perfdata.Record) (change Change, whole bool) {
	if r.Type == perfdata.RecordMmap || r.Type == perfdata.RecordMmap2 {
		mapping, whole := r.DecodeMapping()
		if whole && r.Mode() == perfdata.ModeKernel {
			m.kernel.Put(mapping.Range, mapping)
			m.changes.Add(mapping.Range)
		} else if whole && r.Mode() == perfdata.ModeUser && mapping.Len() > 0 {
			p := m.process(mapping.PID)
			if change.Mapped = mapping; m.learning {
				if p.remember(mapping, r.Time); mapping.Executable && mapping.Anonymous() {
					m.generated.add(mapping.Range)
				}
			} else if p.mapMemory(mapping, r.Time) {
				m.changes.Add(mapping.Range)
			}
		}
		return change, whole
	}

	task, whole := r.DecodeTask()
	switch {
	case !whole:
	case r.Type == perfdata.RecordComm:
		m.rename(task, r)
	case r.Type == perfdata.RecordFork:
		change.Forked = m.fork(task, r)
	default:
		p := m.process(task.PID)
		if delete(p.threads, task.TID); len(p.threads) == 0 && !p.exited {
			p.exited, p.end = true, r.Time
			p.space = interval.NewTree[*perfdata.Mapping]()
		}
	}
	return change, whole
}

func (m *machine) rename(task perfdata.Task, r *perfdata.Record) {
	if old := m.running[task.PID]; task.Fresh {
		if old != nil && !old.exited {
			old.end = r.Time
		}
		m.begin(birth{task.PID, r.Offset}, r.Time, nil)
	}
	p := m.process(task.PID)
	p.threads[task.TID], m.comms[task.TID] = true, task.Comm
	if task.TID == task.PID && (p.Comm == "" || p.start == 0 && r.Time == 0) {
		p.Comm = task.Comm
	}
}

// fork starts a thread or a process, and returns the latter.
func (m *machine) fork(task perfdata.Task, r *perfdata.Record) *Process {
	m.comms[task.TID] = m.comms[task.ParentTID]
	if task.PID == task.ParentPID || task.PID != task.TID {
		m.process(task.PID).threads[task.TID] = true
		return nil
	}
	if task.Fresh || r.Time == 0 { // perf made it up for a process that was running
		p := m.begin(birth{task.PID, r.Offset}, 0, nil)
		p.formerParent = task.ParentPID
		return p
	}
	p := m.begin(birth{task.PID, r.Offset}, r.Time, m.process(task.ParentPID))
	p.Comm = p.parent.Comm
	return p
}
