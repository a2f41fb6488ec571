package framing

import (
	"bytes"
	"fmt"

	"github.com/zeebo/xxh3"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
)

// skipDamage deals with what is no good record at offset, and returns where to
// go on.
func (s *scanner) skipDamage(offset int) (int, error) {
	var r Record
	if s.isFutureRecord(&r, offset) {
		if !s.b.Warnings.Again(diag.KindUnknownRecord) {
			s.b.Warnings.Add(diag.KindUnknownRecord, diag.At(offset), fmt.Sprintf("a record of unknown type %d is skipped", r.Type))
		}
		s.b.Records["unknown"]++
		if list := s.b.Options.OnRecord; list != nil {
			list(dump.Record{Offset: offset, Length: len(r.Data), Type: fmt.Sprintf("unknown-%d", r.Type), Time: r.Time})
		}
		return r.End(), nil
	}

	resumes := s.resumesAfter(&s.previous)
	if s.looksCut(offset) {
		resumes = s.resumesWithin(offset)
	}
	const stride = 4 << 20 // between looks at the context
	for from := offset + 1; from < len(s.data); from += stride {
		to := min(from+stride, len(s.data))
		if found := s.search(from, to, resumes); found < to {
			s.warnOfGap(offset, found)
			return found, nil
		}
		if err := s.b.Reached(to); err != nil {
			return 0, err
		}
	}
	s.warnOfTail(offset)
	return len(s.data), nil
}

// isFutureRecord reports whether the record at offset is well framed, and has
// a type that a later version of the format might define.
func (s *scanner) isFutureRecord(r *Record, offset int) bool {
	var next Record
	if !s.frame(r, offset) || s.known(r.Type) {
		return false
	}
	hasNext := s.frame(&next, r.End())
	neighbour := &s.previous
	if neighbour.Data == nil && hasNext {
		neighbour = &next
	}
	plausible := func(r *Record) bool { return !s.known(r.Type) && (r.Type < 1<<16 || near(r.Time, neighbour.Time)) }
	followed := r.End() == len(s.data) || s.read(&next, r.End()) || hasNext && plausible(&next)
	// A garbage length may span good records and still land on one.
	return plausible(r) && followed && s.search(offset+1, r.End(), s.resumesAfter(&s.previous)) == r.End()
}

func (s *scanner) warnOfTail(offset int) {
	tail := s.data[offset:]
	if len(tail) >= 8 && len(bytes.TrimLeft(tail, "\x00")) == 0 { // fewer may be the start of a record
		s.b.Warnings.Add(diag.KindTrailingZeros, diag.At(offset), fmt.Sprintf("%d bytes of zeros end the file, and are ignored", len(tail)))
		return
	}
	s.b.CutShort = true
	if s.frame(new(Record), offset) {
		s.b.Warnings.Add(diag.KindDamaged, s.place(offset), fmt.Sprintf("the last %d bytes are damaged, and are skipped", len(tail)))
		return
	}
	s.b.Warnings.Add(diag.KindCutShort, s.place(offset), fmt.Sprintf(
		"the dump is cut short: its last %d bytes are no whole record, and code logged from there on is missing; a runtime flushes its dump when it exits normally",
		len(tail)))
}

// near reports whether two times could be those of neighbouring records.
func near(a, b uint64) bool {
	const day = 24 * 60 * 60 * dump.Second
	return max(a, b)-min(a, b) <= day && (a == 0) == (b == 0)
}

// looksCut reports whether a record that belongs at offset runs past the end.
func (s *scanner) looksCut(offset int) bool {
	rest := s.data[offset:]
	return len(rest) >= HeaderSize && s.known(s.Order.U32(rest, 0)) && uint64(s.Order.U32(rest, 4)) > uint64(len(rest))
}

// search returns the first offset below to at which a good record starts that
// resumes accepts, or else to. Each offset costs constant time.
func (s *scanner) search(from, to int, resumes func(*Record) bool) int {
	low := 0 // where the only byte of a known type that may not be zero is
	if s.Order.Big {
		low = 3
	}
	r := new(Record)
	for offset := from; offset < min(to, len(s.data)-HeaderSize+1); offset++ {
		if int(s.data[offset+low]) < len(s.Types) && s.read(r, offset) && resumes(r) {
			return offset
		}
	}
	return to
}

// hasSequel reports whether a good record of about the same time follows r.
func (s *scanner) hasSequel(r *Record) bool {
	var next Record
	// One of an unknown type may lie between them.
	if s.frame(&next, r.End()) && !s.known(next.Type) && next.Time != 0 && near(r.Time, next.Time) {
		return s.read(&next, next.End()) && near(r.Time, next.Time)
	}
	return s.read(&next, r.End()) && near(r.Time, next.Time)
}

// resumesAfter accepts a record whose time is near a neighbour's.
func (s *scanner) resumesAfter(before *Record) func(*Record) bool {
	return func(r *Record) bool {
		return before.Data != nil && near(r.Time, before.Time) || before.Data == nil && r.End() == len(s.data) || s.hasSequel(r)
	}
}

// resumesWithin is stricter, for the inside of what may be a genuine record at
// outer. Its fields can look like a header: pid 1 is a type, a tid a length, and
// an address a time.
func (s *scanner) resumesWithin(outer int) func(*Record) bool {
	return func(r *Record) bool {
		isLast := r.End() == len(s.data) && r.Offset != outer+HeaderSize
		return s.hasSequel(r) || isLast && s.resumesAfter(&s.previous)(r)
	}
}

// repeats recognises records that were written twice, as when both sides of a
// fork flush one buffer. It indexes nothing until a record is suspect.
type repeats struct {
	data     []byte
	order    Order
	afterGap bool
	// unindexed holds the runs of good records that are not in seen yet.
	unindexed []run
	seen      map[uint64]int // from a record's hash to its offset
}

type run struct{ start, end int }

// repeatWindow is how far back a repeat is looked for, well above any buffer.
const repeatWindow = 32 << 20

func (p *repeats) note(r *Record) {
	if n := len(p.unindexed); n > 0 && p.unindexed[n-1].end == r.Offset {
		p.unindexed[n-1].end = r.End()
	} else {
		p.unindexed = append(p.unindexed, run{r.Offset, r.End()})
	}
}

// isRepeat reports whether r was seen before. latest is the latest time so far.
func (p *repeats) isRepeat(r *Record, latest uint64, unique bool) bool {
	if r.Time > latest {
		p.afterGap = false
	}
	if !p.afterGap && !(unique && r.Time < latest) {
		return false
	}
	p.index(r.Offset - repeatWindow)
	earlier, found := p.seen[xxh3.Hash(r.Data)]
	found = found && bytes.HasPrefix(p.data[earlier:], r.Data)
	p.afterGap = p.afterGap || found
	return found
}

// isRepeatedTail reports whether the bytes between two records are the end of an earlier one
// again. A buffer that is flushed twice seldom starts with a whole record.
func (p *repeats) isRepeatedTail(from int, next *Record) bool {
	tail := p.data[from:next.Offset]
	if bytes.HasSuffix(p.data[:from], tail) && len(bytes.Trim(tail, "\x00")) > 0 {
		return true
	}
	p.index(from - repeatWindow)
	earlier, found := p.seen[xxh3.Hash(next.Data)]
	return found && bytes.HasSuffix(p.data[:earlier], tail)
}

func (p *repeats) index(from int) {
	if p.seen == nil || len(p.seen) > repeatWindow/HeaderSize {
		p.seen = map[uint64]int{}
	}
	for _, run := range p.unindexed {
		for offset := run.start; offset < run.end; {
			end := min(offset+max(int(p.order.U32(p.data, offset+4)), HeaderSize), run.end)
			if offset >= from {
				p.seen[xxh3.Hash(p.data[offset:end])] = offset
			}
			offset = end
		}
	}
	p.unindexed = p.unindexed[:0]
}
