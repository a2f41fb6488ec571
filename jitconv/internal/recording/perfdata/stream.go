package perfdata

import (
	"bufio"
	"cmp"
	"io"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
)

// A Stream reads a recording in pipe mode while it is being made.
type Stream struct {
	*Header
	in *bufio.Reader
	// used is the size of the record that Next has last returned.
	used int
}

// NewStream returns once all the events of the recording are known.
func NewStream(name string, r io.Reader) (*Stream, error) {
	const largestRecords = 1 << 20
	s := &Stream{Header: NewHeader(name), in: bufio.NewReaderSize(r, largestRecords), used: pipeHeaderSize}
	if start, err := s.in.Peek(pipeHeaderSize); err != nil || !Detect(start) {
		return nil, cmp.Or(err, errHeader)
	}
	for {
		r, err := s.peek()
		if err != nil {
			return nil, err
		}
		if !isHeaderRecord(r.Type) {
			break
		}
		if err := s.absorb(r); err != nil {
			return nil, err
		}
		s.used = len(r.Data)
	}
	if len(s.Events) == 0 {
		return nil, errHeader
	}
	s.nameEvents()
	return s, nil
}

// peek returns the next record, and leaves it in the buffer.
func (s *Stream) peek() (Record, error) {
	_, _ = s.in.Discard(s.used) // which is in the buffer
	s.used = 0
	head, err := s.in.Peek(recordHeaderSize)
	if err != nil {
		return Record{}, err
	}
	data, err := s.in.Peek(int(u16(head, 6)))
	if err == nil && len(data) >= 12 && u32(data, 0) == recordTracingData {
		data, err = s.in.Peek(len(data) + int(u32(data, 8))) // its data follows it
	}
	if err != nil {
		return Record{}, err
	}
	r, whole := frame(data, 0)
	if !whole {
		return r, diag.Errorf(diag.ErrDamaged, "a record is damaged")
	}
	return r, nil
}

// Next reads a record, which holds until the next call. It returns [io.EOF] at the end.
func (s *Stream) Next(r *Record) error {
	next, err := s.peek()
	if err == nil {
		s.used = len(next.Data)
		s.Parse(r, next.Data)
	}
	return err
}
