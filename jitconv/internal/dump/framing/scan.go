// Package framing splits a binary dump into records, and finds the good ones
// after damage. OProfile dumps and jitdumps frame their records alike: a
// 32-bit type, a 32-bit length and a 64-bit time.
package framing

import (
	"fmt"
	"math"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
)

// HeaderSize is the size of the fields that every record starts with.
const HeaderSize = 16

// A Record is one framed record.
type Record struct {
	Offset int
	Type   uint32
	// Time is in nanoseconds.
	Time uint64
	// Data is the whole record, header included.
	Data []byte
}

// End returns the offset just past r.
func (r *Record) End() int { return r.Offset + len(r.Data) }

// A Format describes the records of one kind of dump.
type Format struct {
	Order Order
	// Types names the known record types, by number.
	Types []string
	// Own names the types that jitconv has added. The lowest byte of each is 0.
	Own map[uint32]string
	// Close is the type that a writer ends its dump with.
	Close uint32
	// Unit is the length of a unit of time in nanoseconds.
	Unit uint64
	// Unique is set if no two genuine records have the same bytes.
	Unique bool
	// Agrees reports, in about constant time, whether the inner lengths of a
	// record of a known type agree with its size.
	Agrees func(kind uint32, record []byte) bool
	// Describe returns the address, size and name in a record, as far as it
	// has them. The record may be cut short anywhere after its header.
	Describe func(kind uint32, record []byte) (addr, size uint64, name dump.Text)
}

type scanner struct {
	*Format
	b       *dump.Builder
	data    []byte
	visit   func(*Record)
	counts  []int
	repeats repeats
	// previous is the last good record, and has no Data before the first.
	previous Record
}

// Scan calls visit for each good record from offset start on. It counts the
// records and their times in b, and warns of what it skips.
func Scan(b *dump.Builder, f *Format, start int, visit func(*Record)) error {
	s := &scanner{Format: f, b: b, data: b.Data, visit: visit, counts: make([]int, len(f.Types))}
	s.repeats = repeats{data: b.Data, order: f.Order}
	if err := s.scan(start); err != nil {
		return err
	}
	for kind, count := range s.counts {
		if count > 0 {
			b.Records[f.Types[kind]] = count
		}
	}
	return nil
}

func (s *scanner) scan(offset int) error {
	// A record is only accepted once the next has been looked at: if that is
	// bad, this one may be a torn stump that runs into good records.
	current, next := new(Record), new(Record)
	good := s.read(current, offset)
	for offset < len(s.data) {
		if err := s.b.Reached(offset); err != nil {
			return err
		}
		if !good {
			var err error
			if offset, err = s.skipDamage(offset); err != nil {
				return err
			}
			good = s.read(current, offset)
			continue
		}
		end := current.End()
		good = s.read(next, end)
		if !good && end < len(s.data) {
			if inner := s.search(offset+1, end, s.resumesWithin(offset)); inner < end {
				s.warnOfGap(offset, inner)
				offset, good = inner, s.read(current, inner)
				continue
			}
		}
		s.accept(current)
		offset, current, next = end, next, current
	}
	return nil
}

// frame reads the record at offset into r, if its length fits the file.
func (s *scanner) frame(r *Record, offset int) bool {
	rest := s.data[offset:]
	if len(rest) < HeaderSize {
		return false
	}
	size := uint64(s.Order.U32(rest, 4))
	if size < HeaderSize || size > uint64(len(rest)) {
		return false
	}
	r.Offset, r.Type, r.Time, r.Data = offset, s.Order.U32(rest, 0), s.Order.U64(rest, 8), rest[:size]
	if s.Unit != 1 {
		const latest = math.MaxUint64 / dump.Second // a constant spares a division
		r.Time = min(r.Time, latest) * s.Unit
	}
	return true
}

func (s *scanner) known(kind uint32) bool { return s.nameOf(kind) != "" }

func (s *scanner) nameOf(kind uint32) string {
	if uint64(kind) < uint64(len(s.Types)) {
		return s.Types[kind]
	}
	return s.Own[kind]
}

// read is frame for a record of a known type whose lengths agree.
func (s *scanner) read(r *Record, offset int) bool {
	return s.frame(r, offset) && s.known(r.Type) && s.Agrees(r.Type, r.Data)
}

// Good reports whether a good record starts at offset in data.
func (f *Format) Good(data []byte, offset int) bool {
	s := scanner{Format: f, data: data}
	return offset <= len(data) && s.read(new(Record), offset)
}

func (s *scanner) accept(r *Record) {
	b := s.b
	first := s.previous.Data == nil
	if !first && s.repeats.isRepeat(r, b.Last, s.Unique) {
		b.Warnings.Add(diag.KindRepeated, s.place(r.Offset), "a record repeats an earlier one byte for byte, and is left out")
		return
	}
	s.repeats.note(r)
	if !first && s.previous.Type == s.Close {
		b.Warnings.Add(diag.KindAfterClose, s.place(r.Offset),
			"records follow the closing record, as when forked processes share a dump; they are kept")
	}
	if first {
		b.First = r.Time
	}
	if b.Opened == 0 {
		b.Opened = r.Time
	}
	b.First, b.Last = min(b.First, r.Time), max(b.Last, r.Time)
	if uint64(r.Type) < uint64(len(s.counts)) {
		s.counts[r.Type]++
	} else {
		b.Records[s.Own[r.Type]]++
	}
	s.previous.Type, s.previous.Time, s.previous.Data = r.Type, r.Time, r.Data // copying all of r would stall
	if list := b.Options.OnRecord; list != nil {
		addr, size, name := s.Describe(r.Type, r.Data)
		list(dump.Record{Offset: r.Offset, Length: len(r.Data), Type: s.nameOf(r.Type), Time: r.Time, Addr: addr, Size: size, Name: name})
	}
	s.visit(r)
}

// place returns offset, with the name in the record there if one can be read.
func (s *scanner) place(offset int) diag.Place {
	at := diag.At(offset)
	if rest := s.data[offset:]; len(rest) >= HeaderSize && s.Order.U32(rest, 4) >= HeaderSize {
		const longest = 4096
		_, _, name := s.Describe(s.Order.U32(rest, 0), rest[:min(len(rest), longest)])
		at = at.In(name.View())
	}
	return at
}

func (s *scanner) warnOfGap(from, to int) {
	s.repeats.afterGap = true
	if next := new(Record); s.frame(next, to) && s.repeats.isRepeatedTail(from, next) {
		s.b.Warnings.Add(diag.KindRepeated, s.place(from), "some bytes repeat the end of a record, and are left out")
		return
	}
	if !s.b.Warnings.Again(diag.KindDamaged) {
		s.b.Warnings.Add(diag.KindDamaged, s.place(from),
			fmt.Sprintf("%d damaged bytes are skipped; good records resume at offset %d", to-from, to))
	}
}
