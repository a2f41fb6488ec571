package files

import (
	"os"
	"sync/atomic"
)

// A writeBehind lets the kernel copy on one core while the caller encodes on
// another. Small files are written directly.
type writeBehind struct {
	file    *os.File
	written int
	queue   chan block
	free    chan []byte
	stopped chan struct{}
	failure atomic.Pointer[error]
}

type block struct {
	data   []byte
	offset int64
}

const (
	behindFrom  = 2 << 20
	blockSize   = 256 << 10
	queueLength = 8
)

func (w *writeBehind) writeAt(b []byte, offset int64) error {
	w.written += len(b)
	if w.written < behindFrom {
		w.write(block{b, offset})
		return w.err()
	}
	if w.queue == nil {
		w.start()
	}
	for len(b) > 0 {
		n := min(len(b), blockSize)
		w.queue <- block{append((<-w.free)[:0], b[:n]...), offset}
		b, offset = b[n:], offset+int64(n)
	}
	return w.err()
}

func (w *writeBehind) start() {
	w.queue, w.free, w.stopped = make(chan block, queueLength), make(chan []byte, queueLength), make(chan struct{})
	for range queueLength {
		w.free <- make([]byte, 0, blockSize)
	}
	go func() {
		defer close(w.stopped)
		for b := range w.queue {
			w.write(b)
			w.free <- b.data
		}
	}()
}

func (w *writeBehind) write(b block) {
	if w.err() != nil {
		return
	}
	if _, err := w.file.WriteAt(b.data, b.offset); err != nil {
		w.failure.Store(&err)
	}
}

func (w *writeBehind) err() error {
	if failure := w.failure.Load(); failure != nil {
		return *failure
	}
	return nil
}

// wait finishes the queued writes. Writing may go on afterwards.
func (w *writeBehind) wait() error {
	if w.queue != nil {
		close(w.queue)
		<-w.stopped
		w.queue, w.free, w.written = nil, nil, 0
	}
	return w.err()
}
