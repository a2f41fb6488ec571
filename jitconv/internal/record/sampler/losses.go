package sampler

import (
	"encoding/binary"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
)

// The kernel only writes of a loss along with the next record in the same ring, which may never come.
// So the sampler asks the events for their own counts, whenever a ring may have overflowed.

// mayHaveOverflowed reports whether some ring is so full that the kernel may have dropped records.
func (b *buffers) mayHaveOverflowed() bool {
	isHalfFull := func(r *ring) bool { return r.head.Load()-r.tail.Load() > uint64(len(r.data)/2) }
	return slices.ContainsFunc(b.rings, isHalfFull)
}

// tellOfLosses gives a sink a record for what the events have lost since the last call, if they have lost anything.
func (s *kernelSource) tellOfLosses(now uint64, to Sink) error {
	var lost uint64
	for _, e := range s.allEvents() {
		lost += e.lost()
	}
	if lost <= s.lost {
		return nil
	}
	var r perfdata.Record
	s.header.Parse(&r, s.header.Loss(lost-s.lost, now))
	s.lost = lost
	return to.Record(&r)
}

// lost returns how many of an event's records the kernel has dropped, or 0 if the kernel does not count them.
func (e *openedEvent) lost() (sum uint64) {
	var valueAndLost [16]byte
	for _, descriptor := range e.descriptors {
		if n, _ := unix.Read(descriptor, valueAndLost[:]); n == len(valueAndLost) {
			sum += binary.NativeEndian.Uint64(valueAndLost[8:])
		}
	}
	return sum
}
