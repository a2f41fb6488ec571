package cpython

import (
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/live"
	"github.com/jitconv/jitconv/jitconv/internal/remote"
)

// A thread is one of the kernel's. It has a PyThreadState in each interpreter that it has entered.
type thread struct {
	*interpreter
	tid uint64
	// states holds the addresses of the thread's states, newest first.
	states []uint64
	// newest holds, for each interpreter, the serial number up to which its states have been searched.
	newest map[uint64]uint64
	// searchedAll is when the last search from scratch was made.
	searchedAll uint64

	// r serves the current reading.
	r remote.Reader
	// depth is the number of frames in the last reading.
	depth int
}

// Read implements [live.ThreadReader].
func (t *thread) Read(m *live.Moment) live.Reading {
	// A new state only gets its thread's id once that thread runs, so an earlier search may have missed it.
	const betweenSearches = dump.Second / 50
	t.r = remote.Reader{Memory: m.Memory, Scratch: m.Scratch}
	t.findNewStates()
	reading := t.readStates()
	if len(reading.Frames) == 0 && m.Time > t.searchedAll+betweenSearches {
		t.states, t.searchedAll, t.r.Failed = t.states[:0], m.Time, false
		clear(t.newest)
		t.findNewStates()
		reading = t.readStates()
	}
	if t.r.Failed {
		return live.Reading{}
	}
	t.depth = len(reading.Frames)
	return reading
}

func (t *thread) readStates() live.Reading {
	reading := live.NewReading(t.depth)
	t.states = slices.DeleteFunc(t.states, func(state uint64) bool { return !t.isOwn(state) })
	for _, state := range t.states {
		t.addFrames(&reading, state)
	}
	return reading
}

// field reads a pointer or a size in the object at an address.
func (t *thread) field(object uint64, f fact) uint64 { return t.r.Pointer(object + t.at[f]) }

// findNewStates looks at the states that have been made since the last look. Each list starts with its newest.
func (t *thread) findNewStates() {
	const mostSteps = 1 << 15
	steps, found := 0, 0
	goesOn := func(next uint64) bool {
		steps++
		return next != 0 && t.r.Require(steps < mostSteps)
	}
	for in := t.field(t.runtime, runtimeInterpreters); goesOn(in); in = t.field(in, interpreterNext) {
		searched := t.newest[in]
		for state := t.field(in, interpreterThreads); goesOn(state); state = t.field(state, threadNext) {
			if !slices.Contains(t.states, state) && t.isOwn(state) {
				t.states = slices.Insert(t.states, found, state)
				found++
			}
			// The first old state has been looked at too, since a new interpreter may have an old one's address.
			serial := t.field(state, threadSerial)
			if serial <= searched {
				break
			}
			t.newest[in] = max(t.newest[in], serial)
		}
	}
}

// isOwn reports whether a state belongs to the thread. The state may have been freed, which fails no reading.
func (t *thread) isOwn(state uint64) bool {
	hadFailed := t.r.Failed
	defer func() { t.r.Failed = hadFailed }()
	if t.has(threadNativeID) {
		return t.field(state, threadNativeID) == t.tid
	}
	return slices.ContainsFunc(t.tidOffsets, func(offset uint64) bool {
		t.r.Failed = hadFailed
		return t.r.Number(t.field(state, threadHandle), remote.Field{Offset: offset, Size: 4}) == t.tid
	})
}
