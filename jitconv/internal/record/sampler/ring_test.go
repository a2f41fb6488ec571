package sampler

import (
	"bytes"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"

	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
	"github.com/jitconv/jitconv/jitconv/internal/testing/dumptest"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

func ringAt(size int, position uint64) *ring {
	r := &ring{data: make([]byte, size), head: new(atomic.Uint64), tail: new(atomic.Uint64)}
	r.head.Store(position)
	r.tail.Store(position)
	return r
}

// put writes as the kernel does, and reports whether there was room.
func (r *ring) put(record []byte) bool {
	head, size := r.head.Load(), uint64(len(r.data))
	if head-r.tail.Load()+uint64(len(record)) > size {
		return false
	}
	for i, b := range record {
		r.data[(head+uint64(i))%size] = b
	}
	r.head.Add(uint64(len(record)))
	return true
}

func TestRecordsComeWholeAndInOrderWhereverTheyWrap(t *testing.T) {
	Property(t, 200, func(t *rapid.T) {
		m := &merger{header: dumptest.SamplersHeader(t, 1)}
		for range 3 {
			m.rings = append(m.rings, ringAt(256, 8*rapid.Uint64().Draw(t, "position")))
		}
		var written, read [][]byte
		drain := func(until uint64) {
			Check(t, m.drain(until, func(r *perfdata.Record) error {
				Equal(t, "is due", r.Time <= until, true)
				read = append(read, bytes.Clone(r.Data))
				return nil
			}))
		}
		const last = 60
		for now := uint64(1); now <= last; now++ {
			record := dumptest.SamplersRecord(1, 7, now, rapid.SliceOfN(rapid.Uint64(), 0, 25).Draw(t, "chain")...)
			if rapid.SampledFrom(m.rings).Draw(t, "ring").put(record) {
				written = append(written, record)
			} else {
				drain(rapid.Uint64Range(0, now).Draw(t, "until"))
			}
		}
		drain(last)
		Equal(t, "records", read, written)
	})
}

func TestARingRecoversFromARecordWithoutASize(t *testing.T) {
	r, good := ringAt(256, 0), dumptest.SamplersRecord(1, 7, 1)
	r.put(make([]byte, 16))
	Equal(t, "the damaged record", r.peek(), nil)
	r.put(good)
	Equal(t, "the next", r.peek(), good)
}

func TestAThreadWithTwoEqualEventsCountsOnce(t *testing.T) {
	const inherited, opened, onOtherCPU = 1, 2, 3
	h, d, event := dumptest.SamplersHeader(t, inherited, opened, onOtherCPU), newDoubles(), new(openedEvent)
	d.add(inherited, event, 0)
	d.add(opened, event, 0)
	d.add(onOtherCPU, event, 1)
	var kept []uint64
	visit := d.without(func(r *perfdata.Record) error {
		kept = append(kept, r.Time)
		return nil
	})
	for _, data := range [][]byte{
		dumptest.SamplersRecord(inherited, 7, 1), dumptest.SamplersRecord(opened, 7, 2), dumptest.SamplersRecord(onOtherCPU, 7, 3),
		dumptest.SamplersRecord(opened, 8, 4), dumptest.SamplersRecord(inherited, 7, 5),
	} {
		var r perfdata.Record
		h.Parse(&r, data)
		Check(t, visit(&r))
	}
	Equal(t, "times", kept, []uint64{1, 3, 4, 5})
}
