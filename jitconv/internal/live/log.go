package live

import (
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
)

// A Dump stores what a Log is told.
type Dump interface {
	Load(*dump.Observed)
	// Lose says that code which was loaded is no longer certain after a time.
	Lose(code *dump.Observed, after uint64)
}

// A Log takes the code of one process, with the times at which its name is certain.
type Log struct {
	// Now returns the time on the samples' clock, and Start is a time before the first sample.
	Now   func() uint64
	Start uint64
	// Unread counts the frames that have got a mark since they could not be read.
	Unread int

	dump  Dump
	marks map[string]uint64
	// bytecodeSize is that of all [Code] which has been logged.
	bytecodeSize uint64
}

// NewLog returns a log that writes to a dump.
func NewLog(to Dump, now func() uint64, start uint64) *Log {
	return &Log{Now: now, Start: start, dump: to, marks: map[string]uint64{}}
}

// Load logs code that the reader has confirmed by its own means. A [Judge] can do that for it.
func (l *Log) Load(code *dump.Observed) { l.dump.Load(code) }

// Lose says that code which has been loaded is no longer certain after a time.
func (l *Log) Lose(code *dump.Observed, after uint64) { l.dump.Lose(code, after) }

// Mark returns a return address that has a name in the dump, for a frame that stands for missing ones.
func (l *Log) Mark(name string, time uint64) uint64 { return l.MarkAs(name, dump.Traits{}, time) }

// MarkAs is Mark for a frame of which more is known, such as that its function could not be read.
func (l *Log) MarkAs(name string, traits dump.Traits, time uint64) uint64 {
	const first, size = 0x2000, 2 // no program maps anything so low
	if traits.IsUnread {
		l.Unread++
	}
	addr, exists := l.marks[name]
	if !exists {
		addr = first + size*uint64(len(l.marks))
		l.marks[name] = addr
		l.Load(&dump.Observed{Range: interval.Range{Lo: addr, Hi: addr + size}, Name: name, Traits: traits, Time: time})
	}
	return addr + 1
}
