package store

import (
	"maps"
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/record/proc"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
)

// detached holds the names of the processes that run on unrecorded, by pid.
//
// At the exec of a setuid, setcap or unreadable program, the kernel removes a process's events. It then writes
// the same record as for an exit, or none at all if the events were still waiting for that exec.
type detached map[int]string

// note takes a record that tells of a task.
func (d detached) note(r *perfdata.Record) {
	switch task, _ := r.DecodeTask(); {
	case task.PID != task.TID || r.Time == 0:
	case r.Type == perfdata.RecordExit:
		if status, exists := proc.StatusOf(task.PID); exists && !status.Exiting {
			d[task.PID] = status.Name
		}
	case r.Type == perfdata.RecordFork, task.Fresh:
		// The pid is recorded after all. An exec in another thread ends the main thread too.
		delete(d, task.PID)
	}
}

// names returns each name once.
func (d detached) names() []string { return slices.Compact(slices.Sorted(maps.Values(d))) }
