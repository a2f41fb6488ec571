package timeline

import (
	"sort"

	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
)

// A Cursor replays the loads of a dump. It only moves forward.
type Cursor struct {
	// loads is in time order. Those before next have happened, and those
	// before horizon will have within the grace period.
	loads         []dump.Region
	next, horizon int
	now           uint64
	// live holds indexes of loads. Each overlays only the bytes it covers.
	live *interval.Tree[uint32]
}

// NewCursor returns a cursor before the first load of a jitdump.
func NewCursor(d *dump.Dump) *Cursor {
	return &Cursor{loads: d.Regions, live: interval.NewTree[uint32]()}
}

// Frozen returns a copy of c that has the loads up to now, and never gets more.
func (c *Cursor) Frozen() *Cursor {
	frozen := *c
	frozen.loads, frozen.horizon, frozen.live = c.loads[:c.next], c.next, c.live.Clone()
	return &frozen
}

// Advance moves to time t, unless that is in the past. It calls changed for the
// addresses at which a load may have changed an answer.
func (c *Cursor) Advance(t uint64, changed func(interval.Range)) {
	c.now = max(c.now, t)
	if due := c.until(c.next, c.now); due > c.next {
		c.apply(due, changed)
	}
	c.horizon = max(c.horizon, c.next)
	for end := c.until(c.horizon, max(c.now, c.now+Grace)); c.horizon < end; c.horizon++ {
		changed(c.loads[c.horizon].Range())
	}
}

// NextChange returns the time at which an answer may next change.
func (c *Cursor) NextChange() (t uint64, more bool) {
	if c.next == len(c.loads) {
		return 0, false
	}
	t = c.loads[c.next].Time
	if c.horizon < len(c.loads) {
		t = min(t, c.loads[c.horizon].Time-Grace)
	}
	return t, true
}

// until returns the first index from i on whose load comes after t.
func (c *Cursor) until(i int, t uint64) int {
	if i == len(c.loads) || c.loads[i].Time > t { // as it is for most samples
		return i
	}
	return i + sort.Search(len(c.loads)-i, func(k int) bool { return c.loads[i+k].Time > t })
}

// apply performs the loads before index due. A long stretch, such as the hours
// before a recording began, is mostly code that is overwritten again. Going
// backwards skips that code.
func (c *Cursor) apply(due int, changed func(interval.Range)) {
	const longStretch = 256
	put := func(r interval.Range, load int) {
		c.live.Put(r, uint32(load))
		changed(r)
	}
	if due-c.next < longStretch {
		for ; c.next < due; c.next++ {
			put(c.loads[c.next].Range(), c.next)
		}
		return
	}
	overwritten := interval.NewSet()
	for i := due - 1; i >= c.next; i-- {
		overwritten.Claim(c.loads[i].Range(), func(visible interval.Range) { put(visible, i) })
	}
	c.next = due
}

// Loaded returns the newest load that covers addr, or nil.
func (c *Cursor) Loaded(addr uint64) *dump.Region {
	entry, found := c.live.At(addr)
	if !found {
		return nil
	}
	return &c.loads[entry.Value]
}

// Imminent returns the earliest load within the grace period that covers addr, or nil.
func (c *Cursor) Imminent(addr uint64) *dump.Region {
	for i := c.next; i < c.horizon; i++ {
		if c.loads[i].Range().Contains(addr) {
			return &c.loads[i]
		}
	}
	return nil
}

// LoadedSpan returns the addresses around addr for which Loaded gives the same.
func (c *Cursor) LoadedSpan(addr uint64) interval.Range { return c.live.Span(addr) }

// ImminentSpan is like LoadedSpan for Imminent.
func (c *Cursor) ImminentSpan(addr uint64) interval.Range {
	span := interval.Everything()
	for i := c.next; i < c.horizon; i++ {
		r := c.loads[i].Range()
		if r.Contains(addr) {
			return span.Intersect(r)
		}
		span = span.Avoid(r, addr)
	}
	return span
}
