package held

import (
	"bytes"
	"io"
	"sync"

	"github.com/jitconv/jitconv/jitconv/internal/live"
	"github.com/jitconv/jitconv/jitconv/internal/native/unwind"
	"github.com/jitconv/jitconv/jitconv/internal/record/proc"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
	"github.com/jitconv/jitconv/jitconv/internal/recording/procs"
	"github.com/jitconv/jitconv/jitconv/internal/remote"
)

// A process is one whose heap is read.
type process struct {
	*procs.Process
	reader live.HeapReader
	// hasOwnIDs is set if the process lives in another pid namespace.
	hasOwnIDs bool
	// threads holds a *thread for each tid.
	threads sync.Map
}

// A thread is read by one goroutine at a time.
type thread struct {
	sync.Mutex
	reader live.ThreadReader
	habit  remote.Habit
}

func newProcess(p *procs.Process, reader live.HeapReader) *process {
	return &process{Process: p, reader: reader, hasOwnIDs: procs.LiveOf(p.PID).InnerPID != p.PID}
}

func (p *process) thread(tid int) *thread {
	known, isKnown := p.threads.Load(tid)
	if !isKnown {
		ownID := tid
		if p.hasOwnIDs {
			ownID = procs.LiveOf(tid).InnerPID
		}
		known, _ = p.threads.LoadOrStore(tid, &thread{reader: p.reader.Follow(ownID)})
	}
	return known.(*thread)
}

// A workspace is the memory that one goroutine needs for reading.
type workspace struct {
	source  timedMemory
	memory  remote.Prefetcher
	scratch [32 << 10]byte
}

// hasRunOn reports whether the top of a thread's stack has changed since its sample. Without privilege, the pinned
// thread does not always get the processor at once, and times alone cannot tell that from a slow switch.
func (w *workspace) hasRunOn(memory io.ReaderAt, sample *perfdata.Sample, sp uint64) bool {
	const compared = 2 << 10
	if sample.Mode != perfdata.ModeUser { // a system call may write its results there
		return false
	}
	then := sample.Stack[:min(len(sample.Stack), compared)]
	now := w.scratch[:len(then)]
	_, err := memory.ReadAt(now, int64(sp))
	return err != nil || !bytes.Equal(now, then)
}

// A timedMemory is that of a process, and notes when its last read has ended.
type timedMemory struct {
	process  remote.Process
	lastRead uint64
}

func (m *timedMemory) noteRead() { m.lastRead = proc.Now() }

// ReadAt implements [remote.Memory].
func (m *timedMemory) ReadAt(into []byte, addr int64) (int, error) {
	defer m.noteRead()
	return m.process.ReadAt(into, addr)
}

// ReadPieces implements [remote.Memory].
func (m *timedMemory) ReadPieces(pieces []remote.Piece) int {
	defer m.noteRead()
	return m.process.ReadPieces(pieces)
}

// read reads a thread's frames. It never waits for another goroutine, since the thread may be waiting too.
func (p *process) read(at perfdata.Origin, cursor *unwind.Cursor, w *workspace) live.Reading {
	t := p.thread(at.TID)
	if !t.TryLock() {
		return live.Reading{}
	}
	defer t.Unlock()
	w.source.process = remote.Process(at.TID)
	w.memory.Start(&w.source, t.habit)
	reading := t.reader.Read(&live.Moment{Memory: &w.memory, Scratch: w.scratch[:0], Cursor: cursor, Time: at.Time})
	t.habit = w.memory.Habit(t.habit)
	return reading
}

// ReadBlocked reads the frames of a thread now. The caller must find out whether the thread has stayed blocked.
func (r *Reads) ReadBlocked(at perfdata.Origin, cursor *unwind.Cursor) live.Reading {
	if p := r.watched[at.PID]; p != nil {
		return p.read(at, cursor, new(workspace))
	}
	return live.Reading{}
}
