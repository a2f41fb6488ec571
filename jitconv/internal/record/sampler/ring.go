package sampler

import (
	"encoding/binary"
	"slices"
	"sync/atomic"

	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
)

// A ring is a buffer that the kernel adds records to, and that starts again at its end.
type ring struct {
	// data has a power of two for its length.
	data []byte
	// head is how many bytes the kernel has written, and tail how many it may write over.
	head, tail *atomic.Uint64
	// joined holds a record that wraps round the end.
	joined []byte
}

// peek returns the first record, or nil. It holds until [ring.drop].
func (r *ring) peek() []byte {
	const headerSize, sizeAt = 8, 6
	tail := r.tail.Load()
	available := r.head.Load() - tail
	if available < headerSize {
		return nil
	}
	// Records are multiples of 8 bytes, so a header never wraps.
	rest := r.data[tail&uint64(len(r.data)-1):]
	size := int(binary.NativeEndian.Uint16(rest[sizeAt:]))
	if size < headerSize || size%headerSize != 0 || uint64(size) > available {
		r.tail.Add(available) // nothing tells where the next record starts
		return nil
	}
	return r.bytesAt(tail, size, &r.joined)
}

// bytesAt returns the bytes at a position. It puts them together in joined if they wrap round the end.
func (r *ring) bytesAt(position uint64, size int, joined *[]byte) []byte {
	rest := r.data[position&uint64(len(r.data)-1):]
	if size <= len(rest) {
		return rest[:size]
	}
	*joined = append(append((*joined)[:0], rest...), r.data[:size-len(rest)]...)
	return *joined
}

// drop hands the room of the first record back to the kernel.
func (r *ring) drop(record []byte) { r.tail.Add(uint64(len(record))) }

// A merger reads the rings of all processors in time order.
type merger struct {
	header *perfdata.Header
	rings  []*ring
	// firsts holds the first record of each ring that has one.
	firsts []first
}

type first struct {
	perfdata.Record
	ring *ring
}

// drain visits the records from before a time that has passed. Later ones stay, since a
// record that must come before them may not be in its ring yet.
func (m *merger) drain(until uint64, visit func(*perfdata.Record) error) error {
	isDue := func(f *first) bool {
		data := f.ring.peek()
		return data != nil && m.header.Parse(&f.Record, data) && f.Time <= until
	}
	m.firsts = m.firsts[:0]
	for _, r := range m.rings {
		if f := (first{ring: r}); isDue(&f) {
			m.firsts = append(m.firsts, f)
		}
	}
	for len(m.firsts) > 0 {
		oldest := 0
		for i := range m.firsts {
			if m.firsts[i].Time < m.firsts[oldest].Time {
				oldest = i
			}
		}
		f := &m.firsts[oldest]
		if err := visit(&f.Record); err != nil {
			return err
		}
		f.ring.drop(f.Data)
		if !isDue(f) {
			m.firsts = slices.Delete(m.firsts, oldest, oldest+1)
		}
	}
	return nil
}
