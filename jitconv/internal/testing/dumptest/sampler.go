package dumptest

import (
	"encoding/binary"

	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
	"github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

// SamplersHeader returns the header of cpu-clock as jitconv's sampler opens it, with some ids.
func SamplersHeader(t testenv.T, ids ...uint64) *perfdata.Header {
	const software = 1
	h := perfdata.NewHeader("test")
	testenv.Check(t, h.AddEvent("cpu-clock", perfdata.Attr{Type: software, Frequency: 999}.Bytes(), ids))
	return h
}

// SamplersRecord lays a sample out as the kernel does for that event.
func SamplersRecord(id uint64, tid int, time uint64, chain ...uint64) []byte {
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
