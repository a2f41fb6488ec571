package held

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jitconv/jitconv/jitconv/internal/arch"
	"github.com/jitconv/jitconv/jitconv/internal/live"
	"github.com/jitconv/jitconv/jitconv/internal/native/unwind"
	"github.com/jitconv/jitconv/jitconv/internal/record/proc"
	"github.com/jitconv/jitconv/jitconv/internal/record/sampler"
	"github.com/jitconv/jitconv/jitconv/internal/remote"
)

// A pinned is the thread that reads on one processor.
type pinned struct {
	tap        *sampler.Tap
	tid        int
	isStopping atomic.Bool
	stopped    chan struct{}
	// lastTurn is when the thread last had a sample.
	lastTurn uint64

	cursor    *unwind.Cursor
	workspace workspace
}

// idleAfter is the time without samples after which a processor counts as idle.
const idleAfter = uint64(100 * time.Millisecond)

// A turn is the time for which a pinned thread has had its processor, after a sample of some thread.
type turn struct {
	tid        int
	start, end uint64
	// ready is when the pinned thread began to wait for the sample.
	ready uint64
	// lastRead is when the turn has last read the process's memory. The thread must be held only up to then.
	lastRead uint64
	// process is nil if nothing was read.
	process *process
	reading live.Reading
}

// startPinned returns once the thread may be signalled. processes holds a *process for each pid.
func startPinned(tap *sampler.Tap, processes *sync.Map, finished chan<- turn) *pinned {
	p := &pinned{tap: tap, stopped: make(chan struct{}), cursor: unwind.NewCursor(arch.Host(), proc.StackAddress())}
	ready := make(chan struct{})
	go func() {
		defer close(p.stopped)
		runtime.LockOSThread() // the thread ends with the goroutine, and its settings with it
		p.tid = proc.ThreadID()
		prepareThread(tap.CPU)
		close(ready)
		for !p.isStopping.Load() {
			ready := proc.Now()
			awaitSignal(ready >= p.lastTurn+idleAfter)
			p.takeTurn(ready, processes, finished)
		}
	}()
	<-ready
	return p
}

func (p *pinned) takeTurn(ready uint64, processes *sync.Map, finished chan<- turn) {
	start := proc.Now()
	sample := p.tap.Newest()
	if sample == nil {
		return
	}
	p.lastTurn = start
	t := turn{tid: sample.TID, ready: ready, start: start, lastRead: start}
	watched, isWatched := processes.Load(sample.PID)
	canRead := isWatched && p.cursor.StartAt(sample.Register, sample.Stack)
	if canRead && !p.workspace.hasRunOn(remote.Process(sample.TID), sample, p.cursor.SP()) {
		t.process = watched.(*process)
		t.reading = t.process.read(sample.Origin(), p.cursor, &p.workspace)
		t.lastRead = max(start, p.workspace.source.lastRead)
	}
	t.end = proc.Now()
	select {
	case finished <- t:
	default: // the sink is far behind, and the sample goes without its frames
	}
}

func (p *pinned) stop() {
	p.isStopping.Store(true)
	signalThread(p.tid)
	<-p.stopped
}
