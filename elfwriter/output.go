package elfwriter

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"io"
	"sync"

	"github.com/zeebo/xxh3"
)

const (
	// buildIDSize is the only length that every version of perf handles.
	buildIDSize = 20
	// chunkSize is small enough for a chunk to stay in the cache until written.
	chunkSize = 128 << 10
)

// An output hashes what it writes, and keeps its first error.
type output struct {
	ctx  context.Context
	w    io.WriterAt
	hash *xxh3.Hasher
	err  error
}

func (o *output) fail(err error) { o.err = cmp.Or(o.err, err) }

// digest adds b and its place to the build id.
func (o *output) digest(b []byte, offset uint64) {
	var place [16]byte
	binary.LittleEndian.PutUint64(place[:], offset)
	binary.LittleEndian.PutUint64(place[8:], uint64(len(b)))
	o.hash.Write(place[:])
	o.hash.Write(b)
}

func (o *output) write(b []byte, offset uint64) {
	o.fail(o.ctx.Err())
	if o.err != nil || len(b) == 0 {
		return
	}
	o.digest(b, offset)
	_, o.err = o.w.WriteAt(b, int64(offset))
}

// buildID stretches the 128-bit hash to the length of a build id.
func (o *output) buildID() []byte {
	sum := o.hash.Sum128().Bytes()
	stretched := sha256.Sum256(sum[:])
	return stretched[:buildIDSize]
}

// A stream fills one part of the file from front to back. Callers append to
// buf, and call spill now and then.
type stream struct {
	out    *output
	buf    []byte
	offset uint64 // of buf
	pooled *chunk
}

type chunk [2 * chunkSize]byte

var chunks = sync.Pool{New: func() any { return new(chunk) }}

func (o *output) streamAt(offset uint64) *stream {
	c := chunks.Get().(*chunk)
	return &stream{out: o, buf: c[:0], offset: offset, pooled: c}
}

func (s *stream) position() uint64 { return s.offset + uint64(len(s.buf)) }

func (s *stream) spill() {
	if len(s.buf) >= chunkSize {
		s.flush()
	}
}

func (s *stream) flush() {
	s.out.write(s.buf, s.offset)
	s.offset, s.buf = s.position(), s.buf[:0]
}

// close flushes the stream, and returns the offset of its end.
func (s *stream) close() uint64 {
	s.flush()
	chunks.Put(s.pooled)
	return s.offset
}

// copy appends b, however long it is, in bounded memory.
func (s *stream) copy(b []byte) {
	for len(b) > 0 && s.out.err == nil {
		n := min(len(b), chunkSize)
		s.buf, b = append(s.buf, b[:n]...), b[n:]
		s.spill()
	}
}

// skipTo moves forward, leaving a hole if the distance is worth one.
func (s *stream) skipTo(offset uint64) {
	if gap := offset - s.position(); gap < pageSize {
		s.buf = append(s.buf, make([]byte, gap)...)
		return
	}
	s.flush()
	s.offset = offset
}
