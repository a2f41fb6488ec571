// Package held reads an interpreter's frames from the heap while the sampled thread is held.
//
// A thread of jitconv's is pinned to each processor, and each sample there wakes it. It takes the processor
// from the sampled thread, and so finds the heap as the sample has left it. The sampled thread is neither
// stopped nor signalled: it only waits for its turn. Its stack and the switch records show whether it has.
//
//	sampled thread   ── sample ─ out ┄┄┄┄┄┄┄┄┄┄┄┄┄┄┄┄ in ──
//	pinned thread                    start ─ read ─ end
package held

import (
	"runtime"
	"sync"

	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/live"
	"github.com/jitconv/jitconv/jitconv/internal/record/proc"
	"github.com/jitconv/jitconv/jitconv/internal/record/sampler"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
	"github.com/jitconv/jitconv/jitconv/internal/recording/procs"
)

// Reads does the held reads of a recording. It is a sink that delays the records until the reads can be judged,
// and then hands them to another sink. Its methods are for that other sink to call.
//
// Until an interpreter is watched, there are no threads, no signals and no delay.
type Reads struct {
	// Taps must be set before a process is watched.
	Taps []*sampler.Tap

	to   sampler.Sink
	warn func(format string, args ...any)

	// pinned is nil until the first process is watched.
	pinned []*pinned
	// processes holds a *process for each pid in watched. The pinned threads read it.
	processes sync.Map
	watched   map[int]*process
	// opened is when the taps were opened, or 0 while they are closed. They are needed at least until needed.
	opened, needed uint64
	// finished brings the turns of the pinned threads.
	finished chan turn

	delay
}

// New returns reads that watch no process yet.
func New(to sampler.Sink, warn func(format string, args ...any)) *Reads {
	return &Reads{to: to, warn: warn, watched: map[int]*process{}, delay: newDelay()}
}

// Watch has the heap of a process read at each of its samples, until the process ends.
func (r *Reads) Watch(p *procs.Process, reader live.HeapReader) {
	if r.opened == 0 {
		r.openTaps()
	}
	r.watched[p.PID] = newProcess(p, reader)
	r.processes.Store(p.PID, r.watched[p.PID])
}

// NeedsSwitches reports whether reads are under way, which are judged by the records of context switches.
func (r *Reads) NeedsSwitches() bool { return r.opened != 0 }

func (r *Reads) openTaps() {
	if r.pinned == nil {
		const turnsInFlight = 1 << 14
		r.finished = make(chan turn, turnsInFlight)
		runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + len(r.Taps)) // so that no pinned thread waits for Go's scheduler
		for _, tap := range r.Taps {
			r.pinned = append(r.pinned, startPinned(tap, &r.processes, r.finished))
		}
	}
	for _, p := range r.pinned {
		if err := p.tap.Open(p.tid); err != nil {
			r.warn("interpreted functions will have no names on processor %d: %v", p.tap.CPU, err)
		}
	}
	r.opened = proc.Now()
}

func (r *Reads) closeTaps() {
	for _, tap := range r.Taps {
		tap.Close()
	}
	r.opened = 0
}

// forgetEnded stops watching the processes that have ended. The taps stay open for a while after the last,
// since a script may start one interpreter after another.
func (r *Reads) forgetEnded() {
	if len(r.watched) > 0 {
		r.needed = r.now + dump.Second
	} else if r.opened != 0 && r.now > r.needed {
		r.closeTaps()
	}
	for pid, p := range r.watched {
		if p.Exited || p.End != 0 {
			delete(r.watched, pid)
			r.processes.Delete(pid)
		}
	}
}

func (r *Reads) forgetThread(at perfdata.Origin) {
	if p := r.watched[at.PID]; p != nil {
		p.threads.Delete(at.TID)
	}
}

// Close hands over the records that are left, and ends the pinned threads.
func (r *Reads) Close() error {
	err := r.flush()
	if r.opened != 0 {
		r.closeTaps()
	}
	for _, p := range r.pinned {
		p.stop()
	}
	if r.pinned != nil {
		runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) - len(r.Taps))
	}
	return err
}
