// Package procs follows the processes of a recording, and their memory over time.
//
// A recording is read twice. The first pass learns each process's whole life, and
// the second knows its memory at each sample. Both meet the same Process values.
package procs

import (
	"cmp"
	"fmt"
	"iter"
	"math"
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
)

// A Tracker follows the records that tell of tasks and mappings.
type Tracker struct {
	// All holds the processes in order of birth.
	All    []*Process
	Kernel *Memory
	// KeepExited keeps the memory of a process that has ended, for samples that come later.
	KeepExited bool

	born    map[birth]*Process
	running map[int]*Process
	comms   map[int]string // by thread
	isLive  bool
}

// A birth is a pid, and the offset of the record that began the process.
type birth struct{ pid, offset int }

// beforeRecording is the offset for a process that was already running.
const beforeRecording = -1

// Survey makes the first pass, over records that [Concerns] accepts, in time
// order. It leaves the tracker ready for [Tracker.Follow].
func Survey(records iter.Seq[*perfdata.Record]) *Tracker {
	t := &Tracker{born: map[birth]*Process{}}
	t.rewind()
	for r := range records {
		if change, _ := t.apply(r); change.Mapped != nil {
			t.Running(change.Mapped.PID).remember(change.Mapped, r.Time)
		}
	}
	t.linkFamilies()
	t.rewind()
	return t
}

// NewLiveTracker returns one for a single pass, which forgets each process as it ends.
func NewLiveTracker() *Tracker {
	t := &Tracker{isLive: true}
	t.rewind()
	return t
}

func (t *Tracker) rewind() {
	t.running, t.comms, t.Kernel = map[int]*Process{}, map[int]string{}, newMemory()
}

// linkFamilies works out once what would otherwise take a walk over each family.
func (t *Tracker) linkFamilies() {
	for _, p := range t.All {
		p.LastExit = cmp.Or(p.End, math.MaxUint64)
		p.donor = p.Parent
		if p.donor != nil && !p.donor.MapsCode && len(p.donor.Files) == 0 {
			p.donor = p.donor.donor
		}
	}
	for _, p := range slices.Backward(t.All) {
		if p.Parent != nil {
			p.Parent.LastExit = max(p.Parent.LastExit, p.LastExit)
		}
	}
}

// Concerns reports whether records of a type tell of tasks or mappings.
func Concerns(kind uint32) bool {
	switch kind {
	case perfdata.RecordMmap, perfdata.RecordMmap2, perfdata.RecordComm, perfdata.RecordFork, perfdata.RecordExit, perfdata.RecordKernelSymbol:
		return true
	}
	return false
}

// A Change is what a record did. Its fields may all be zero.
type Change struct {
	// Mapped is a new mapping in user space.
	Mapped *perfdata.Mapping
	// Forked is a new process that took over a pid.
	Forked *Process
	// Code is the addresses at which other code may run from now on.
	Code interval.Range
}

// Follow takes the next record of the second pass, and reports whether it is whole.
func (t *Tracker) Follow(r *perfdata.Record) (change Change, whole bool) {
	change, whole = t.apply(r)
	if m := change.Mapped; m != nil && t.Running(m.PID).Memory.put(m, r.Time) {
		change.Code = m.Range
	}
	if m := change.Mapped; m != nil && t.isLive && !m.MayHoldJIT() {
		t.Running(m.PID).remember(m, r.Time)
	}
	return change, whole
}

// apply does what both passes have in common.
func (t *Tracker) apply(r *perfdata.Record) (change Change, whole bool) {
	if r.Type == perfdata.RecordMmap || r.Type == perfdata.RecordMmap2 {
		mapping, whole := r.DecodeMapping()
		if whole && r.Mode() == perfdata.ModeKernel {
			t.Kernel.code.Put(mapping.Range, mapping)
			change.Code = mapping.Range
		} else if whole && r.Mode() == perfdata.ModeUser && mapping.Len() > 0 {
			change.Mapped = mapping
		}
		return change, whole
	}
	if r.Type == perfdata.RecordKernelSymbol {
		mapping, whole := r.DecodeKernelSymbol()
		if whole && mapping.Function != "" {
			t.Kernel.code.Put(mapping.Range, mapping)
		} else if whole {
			t.Kernel.code.Remove(mapping.Range)
		}
		return Change{Code: mapping.Range}, whole
	}
	task, whole := r.DecodeTask()
	switch {
	case !whole:
	case r.Type == perfdata.RecordComm:
		t.rename(task, r)
	case r.Type == perfdata.RecordFork:
		change.Forked = t.fork(task, r)
	default:
		p := t.Running(task.PID)
		if p.endThread(task.TID, r.Time) && !t.KeepExited {
			p.Memory = newMemory()
		}
		if t.isLive {
			delete(t.comms, task.TID)
		}
		if t.isLive && p.Exited {
			delete(t.running, p.PID)
		}
	}
	return change, whole
}

// Running returns what runs in pid now.
func (t *Tracker) Running(pid int) *Process {
	if p := t.running[pid]; p != nil {
		return p
	}
	return t.begin(birth{pid, beforeRecording}, 0, nil)
}

func (t *Tracker) begin(b birth, time uint64, parent *Process) *Process {
	p := t.born[b]
	if t.isLive {
		p = newProcess(b.pid, time, parent)
		p.donor = parent
	} else if p == nil {
		p = newProcess(b.pid, time, parent)
		t.born[b] = p
		t.All = append(t.All, p)
	}
	p.start()
	t.running[b.pid] = p
	return p
}

func (t *Tracker) rename(task perfdata.Task, r *perfdata.Record) {
	if task.Fresh {
		if old := t.running[task.PID]; old != nil && !old.Exited {
			old.End = r.Time
		}
		t.begin(birth{task.PID, r.Offset}, r.Time, nil)
	}
	p := t.Running(task.PID)
	p.threads[task.TID] = true
	t.comms[task.TID] = task.Comm
	describesRunning := p.Start == 0 && r.Time == 0
	if task.TID == task.PID && (p.Comm == "" || describesRunning) {
		p.Comm = task.Comm
	}
	if task.TID == task.PID {
		p.Title = task.Comm
	}
}

// fork starts a thread or a process, and returns the latter.
func (t *Tracker) fork(task perfdata.Task, r *perfdata.Record) *Process {
	t.comms[task.TID] = t.comms[task.ParentTID]
	if task.PID == task.ParentPID || task.PID != task.TID {
		t.Running(task.PID).threads[task.TID] = true
		return nil
	}
	if task.Fresh || r.Time == 0 { // perf made it up for a process that was running
		p := t.begin(birth{task.PID, r.Offset}, 0, nil)
		p.FormerParent = task.ParentPID
		return p
	}
	p := t.begin(birth{task.PID, r.Offset}, r.Time, t.Running(task.ParentPID))
	p.Comm, p.Title = p.Parent.Comm, cmp.Or(p.Title, t.comms[task.TID])
	return p
}

// ThreadName returns the current name of a thread.
func (t *Tracker) ThreadName(tid int) string {
	if comm := t.comms[tid]; comm != "" {
		return comm
	}
	if tid == 0 {
		return "swapper"
	}
	return fmt.Sprintf(":%d", tid)
}
