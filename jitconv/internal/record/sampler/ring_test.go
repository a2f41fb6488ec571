package sampler

import (
	"bytes"
	"encoding/binary"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"

	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

func headerWithIDs(t T, ids ...uint64) *perfdata.Header {
	h := perfdata.NewHeader("test")
	Check(t, h.AddEvent("cpu-clock", perfdata.Attr{Type: software, Frequency: 999}.Bytes(), ids))
	return h
}

// sampleRecord lays a sample out as the kernel does for such an event.
func sampleRecord(id uint64, tid int, time uint64, chain ...uint64) []byte {
	const inUser, ip, period = 2, 0x1000, 1
	words := append([]uint64{id, ip, uint64(tid)<<32 | uint64(tid), time, period, uint64(len(chain))}, chain...)
	record := binary.NativeEndian.AppendUint32(nil, uint32(perfdata.RecordSample))
	record = binary.NativeEndian.AppendUint16(record, inUser)
	record = binary.NativeEndian.AppendUint16(record, uint16(8+8*len(words)))
	for _, word := range words {
		record = binary.NativeEndian.AppendUint64(record, word)
	}
	return record
}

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
		m := &merger{header: headerWithIDs(t, 1)}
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
			record := sampleRecord(1, 7, now, rapid.SliceOfN(rapid.Uint64(), 0, 25).Draw(t, "chain")...)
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
	r, good := ringAt(256, 0), sampleRecord(1, 7, 1)
	r.put(make([]byte, 16))
	Equal(t, "the damaged record", r.peek(), nil)
	r.put(good)
	Equal(t, "the next", r.peek(), good)
}

func TestAThreadWithTwoEqualEventsCountsOnce(t *testing.T) {
	const inherited, opened, onOtherCPU = 1, 2, 3
	h, d, event := headerWithIDs(t, inherited, opened, onOtherCPU), newDoubles(), new(openedEvent)
	d.add(inherited, event, 0)
	d.add(opened, event, 0)
	d.add(onOtherCPU, event, 1)
	var kept []uint64
	visit := d.without(func(r *perfdata.Record) error {
		kept = append(kept, r.Time)
		return nil
	})
	for _, data := range [][]byte{
		sampleRecord(inherited, 7, 1), sampleRecord(opened, 7, 2), sampleRecord(onOtherCPU, 7, 3),
		sampleRecord(opened, 8, 4), sampleRecord(inherited, 7, 5),
	} {
		var r perfdata.Record
		h.Parse(&r, data)
		Check(t, visit(&r))
	}
	Equal(t, "times", kept, []uint64{1, 3, 4, 5})
}
