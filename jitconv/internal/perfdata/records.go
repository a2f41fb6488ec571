package perfdata

import (
	"context"
	"errors"
	"fmt"
	"sort"

	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/model"
	"github.com/jitconv/jitconv/jitconv/internal/radix"
)

// Record types. Those below firstUserRecord come from the kernel.
const (
	RecordMmap          = 1
	RecordComm          = 3
	RecordExit          = 4
	RecordFork          = 7
	RecordSample        = 9
	RecordMmap2         = 10
	RecordDeferredChain = 22

	firstUserRecord     = 64
	recordAttr          = 64
	recordTracingData   = 66
	recordBuildID       = 67
	recordFinishedRound = 68
	recordAuxTraceInfo  = 70
	recordAuxTrace      = 71
	RecordTimeConv      = 79
	recordFeature       = 80
	recordCompressed    = 81
	recordCompressed2   = 83
)

// The processor modes that a record can come from.
const (
	ModeKernel = 1
	ModeUser   = 2
	modeMask   = 7
)

const recordHeaderSize = 8

// A Record is one record of a recording.
type Record struct {
	Type   uint32
	Offset int
	// Data is the whole record, header included.
	Data []byte
	// Time is 0 for a record that has none.
	Time uint64

	event *Event
}

func (r *Record) misc() uint16 { return u16(r.Data, 4) }

// Mode returns the processor mode that r came from.
func (r *Record) Mode() int { return int(r.misc() & modeMask) }

func (r *Record) body() cursor { return cursor{rest: r.Data[recordHeaderSize:]} }

// frame returns the record at offset, if data holds all of it.
func frame(data []byte, offset int) (r Record, whole bool) {
	rest := data[offset:]
	if len(rest) < recordHeaderSize {
		return r, false
	}
	kind, size := u32(rest, 0), int(u16(rest, 6))
	if kind == recordTracingData && size >= 12 && len(rest) >= 12 {
		size += int(u32(rest, 8)) // its data follows it
	}
	if size < recordHeaderSize || size > len(rest) {
		return r, false
	}
	return Record{Type: kind, Offset: offset, Data: rest[:size]}, true
}

// At reads the record at an offset that [File.Walk] has given into r.
func (f *File) At(r *Record, offset int) bool {
	var whole bool
	if *r, whole = frame(f.Input.Data[:f.end], offset); whole && r.Type < firstUserRecord {
		r.event = f.eventOf(r)
		r.Time = r.event.timeOf(r)
	}
	return whole
}

// Walk visits the whole records in file order. The record is reused.
func (f *File) Walk(ctx context.Context, visit func(*Record) error) error {
	const checkEvery = 4 << 20
	var r Record
	for offset, nextCheck := f.start, 0; offset < f.end; offset += len(r.Data) {
		if offset >= nextCheck {
			if err := ctx.Err(); err != nil {
				return err
			}
			// Time order looks back by up to two rounds.
			const lookBack = 16 << 20
			f.Input.Passed(max(offset-lookBack, 0), 0)
			nextCheck = offset + checkEvery
		}
		if !f.At(&r, offset) {
			f.Warnings.Add(model.KindCutShort, model.At(offset),
				fmt.Sprintf("the recording's last %d bytes are no whole records, and are left out", f.end-offset))
			f.end = offset
			break
		}
		if r.Type >= firstUserRecord {
			if err := f.check(r); err != nil {
				return files.Describe(f.Input.Name, err)
			}
			if isHeaderRecord(r.Type) {
				continue
			}
		}
		if err := visit(&r); err != nil {
			return err
		}
	}
	return nil
}

// check refuses or absorbs a record that perf itself wrote, the first time it is seen.
func (f *File) check(r Record) error {
	switch {
	case r.Type == recordAuxTraceInfo || r.Type == recordAuxTrace:
		return errTrace
	case r.Type == recordCompressed || r.Type == recordCompressed2:
		return errors.New("it has compressed records, but its header does not say so")
	case r.Offset <= f.checked:
		return nil
	}
	f.checked = r.Offset
	return f.absorb(r)
}

// maxPending bounds the records that wait to be sorted. A round has a few
// thousand; only a recording without rounds gets here.
const maxPending = 1 << 20

// WalkInTimeOrder visits the records in the order in which perf handles them.
//
// perf record drains one processor's buffer after another, and marks the end of
// each round. No record is older than the newest one of two rounds before, so at
// each mark all up to the newest of the previous round can be sorted and let go.
// Records without a time are visited at once.
func (f *File) WalkInTimeOrder(ctx context.Context, visit func(*Record) error) error {
	var (
		pending         []radix.Item
		sorter          radix.Sorter
		due             Record
		newest, settled uint64
	)
	release := func(count func() int) error {
		sorter.Sort(pending)
		n := count()
		for _, item := range pending[:n] {
			if !f.At(&due, int(item.Value)) {
				continue // the file has changed, which its guard reports
			}
			if err := visit(&due); err != nil {
				return err
			}
		}
		pending = append(pending[:0], pending[n:]...)
		return nil
	}

	err := f.Walk(ctx, func(r *Record) error {
		if r.Time != 0 && r.Time != ^uint64(0) {
			pending, newest = append(pending, radix.Item{Key: r.Time, Value: uint64(r.Offset)}), max(newest, r.Time)
			if len(pending) < maxPending {
				return nil
			}
			return release(func() int { return maxPending / 2 })
		}
		if r.Type == recordFinishedRound {
			err := release(func() int { return sort.Search(len(pending), func(i int) bool { return pending[i].Key > settled }) })
			if settled = newest; err != nil {
				return err
			}
		}
		return visit(r)
	})
	if err != nil {
		return err
	}
	return release(func() int { return len(pending) })
}
