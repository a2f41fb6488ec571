package perfdata

import (
	"cmp"
	"context"
	"math"
	"sort"

	"github.com/jitconv/jitconv/jitconv/internal/bulk"
	"github.com/jitconv/jitconv/jitconv/internal/files"
)

// WalkInTimeOrder visits the records in the order in which perf handles them.
// The recording must have been walked before. Another goroutine sorts ahead.
func (f *File) WalkInTimeOrder(ctx context.Context, visit func(*Record) error) error {
	const batchesAhead = 4
	sorting, stop := context.WithCancel(ctx)
	sorted, free := make(chan *batch, batchesAhead), make(chan *batch, batchesAhead)
	for range batchesAhead {
		free <- new(batch)
	}
	var visitErr, sortErr error
	bulk.Both(true, func() {
		defer stop()
		visitErr = f.visitBatches(sorted, free, visit)
	}, func() {
		defer close(sorted)
		sortErr = (&roundSorter{ctx: sorting, sorted: sorted, free: free, current: <-free, scan: f.Content.Scan(0)}).run(f)
	})
	f.Content.Scan(0).Passed(f.end)
	return cmp.Or(visitErr, sortErr)
}

// A batch is the offsets of records, in the order in which to visit them.
type batch struct {
	offsets []int
	// passed is an offset before which no record is in a later batch.
	passed int
}

func (f *File) visitBatches(sorted <-chan *batch, free chan<- *batch, visit func(*Record) error) error {
	var r Record
	for b := range sorted {
		for _, offset := range b.offsets {
			if !f.At(&r, offset) {
				continue // the file has changed, which its guard reports
			}
			if err := visit(&r); err != nil {
				return err
			}
		}
		b.offsets = b.offsets[:0]
		free <- b
	}
	return nil
}

// A roundSorter puts records in time order.
//
// perf record drains one processor's buffer after another, and marks the end of
// each round. No record is older than the newest one of two rounds before, so at
// each mark all up to the newest of the previous round can be sorted and let go.
// Records without a time go at once.
type roundSorter struct {
	ctx     context.Context
	sorted  chan<- *batch
	free    <-chan *batch
	current *batch
	scan    *files.Scan
	// sent is how far the file had been read when the last batch was sent.
	sent int

	pending         []bulk.Item
	sorter          bulk.Sorter
	newest, settled uint64
}

const (
	// maxPending bounds the records that wait to be sorted. A round has a few
	// thousand; only a recording without rounds gets there.
	maxPending = 1 << 20
	batchBytes = 512 << 10
)

func (s *roundSorter) run(f *File) error {
	err := f.walk(s.ctx, func(int) {}, func(r *Record) error {
		if r.Time != 0 && r.Time != math.MaxUint64 {
			s.pending, s.newest = append(s.pending, bulk.Item{Key: r.Time, Value: uint64(r.Offset)}), max(s.newest, r.Time)
			if len(s.pending) < maxPending {
				return nil
			}
			s.release(math.MaxUint64, maxPending/2)
			return s.send(r.Offset)
		}
		if r.Type == recordFinishedRound {
			s.release(s.settled, maxPending)
			s.settled = s.newest
		}
		s.current.offsets = append(s.current.offsets, r.Offset)
		if r.Offset-s.sent < batchBytes {
			return nil
		}
		return s.send(r.Offset)
	})
	if err == nil {
		s.release(math.MaxUint64, maxPending)
		s.sorted <- s.current
	}
	return err
}

// release moves the oldest records, up to a time and a count, to the batch.
func (s *roundSorter) release(until uint64, most int) {
	s.sorter.Sort(s.pending)
	n := sort.Search(min(len(s.pending), most), func(i int) bool { return s.pending[i].Key > until })
	for _, item := range s.pending[:n] {
		s.current.offsets = append(s.current.offsets, int(item.Value))
	}
	s.pending = append(s.pending[:0], s.pending[n:]...)
}

// send hands the batch over, once the file has been read up to offset.
func (s *roundSorter) send(offset int) error {
	s.sent, s.current.passed = offset, offset
	for _, item := range s.pending {
		s.current.passed = min(s.current.passed, int(item.Value))
	}
	s.sorted <- s.current // which has room for all batches
	select {
	case s.current = <-s.free:
		s.scan.Passed(s.current.passed) // here, since the visitor's goroutine is the busier one
		return nil
	case <-s.ctx.Done():
		return s.ctx.Err()
	}
}
