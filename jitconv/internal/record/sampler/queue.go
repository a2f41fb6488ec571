package sampler

import (
	"sync/atomic"

	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
)

// A queue is a sink that hands its records to another sink, on a goroutine of its own. That sink may
// have to read a large binary before it can unwind a stack, which takes longer than a ring lasts.
type queue struct {
	header *perfdata.Header
	// filled and free hold the batches on their way to the other sink, and back.
	filled, free chan *batch
	current      *batch
	done         chan struct{}
	failure      atomic.Pointer[error]
}

// A batch is whole records, and the time of the round that they end, or 0.
type batch struct {
	records []byte
	until   uint64
}

const batchSize, batches = 1 << 20, 48

func newQueue(header *perfdata.Header, to Sink) *queue {
	q := &queue{header: header, current: new(batch), done: make(chan struct{})}
	q.filled, q.free = make(chan *batch, batches), make(chan *batch, batches+2)
	go func() {
		defer close(q.done)
		for b := range q.filled {
			if err := q.deliver(b, to); err != nil {
				q.failure.CompareAndSwap(nil, &err)
			}
			q.free <- b
		}
	}()
	return q
}

func (q *queue) deliver(b *batch, to Sink) error {
	var r perfdata.Record
	for rest := b.records; q.failure.Load() == nil && q.header.Parse(&r, rest); rest = rest[len(r.Data):] {
		if err := to.Record(&r); err != nil {
			return err
		}
	}
	if b.until == 0 || q.failure.Load() != nil {
		return nil
	}
	return to.Round(b.until)
}

// Record implements [Sink].
func (q *queue) Record(r *perfdata.Record) error {
	q.current.records = r.AppendTrimmed(q.current.records)
	if len(q.current.records) < batchSize {
		return nil
	}
	return q.Round(0)
}

// Round implements [Sink].
func (q *queue) Round(until uint64) error {
	q.current.until = until
	// Short rounds must not use up the batches while the other sink is busy, so they join the next.
	if len(q.filled) > 0 && len(q.current.records) < batchSize {
		return q.err()
	}
	q.filled <- q.current
	select {
	case q.current = <-q.free:
		*q.current = batch{records: q.current.records[:0]}
	default:
		q.current = new(batch)
	}
	return q.err()
}

func (q *queue) err() error {
	if failure := q.failure.Load(); failure != nil {
		return *failure
	}
	return nil
}

// close returns once all has been handed over.
func (q *queue) close() error {
	q.filled <- q.current
	close(q.filled)
	<-q.done
	return q.err()
}
