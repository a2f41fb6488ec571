package locate

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/dump/open"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// A mapSeries is the maps of a process. Most runtimes add to one map all the time. A
// JVM writes a snapshot when it is asked to, so it may have several, and each sample
// is named from the two around it.
type mapSeries struct {
	// all is in time order.
	all []*Source
	// nearer and farther are the maps around the current time. Either may be nil.
	nearer, farther *Source
	// until is when that may change.
	until uint64
	// inherited holds the maps of ancestors, for code that is from before a fork.
	inherited []*Source
}

func newMapSeries(maps []*Source) *mapSeries {
	slices.SortStableFunc(maps, func(a, b *Source) int { return cmp.Compare(a.taken, b.taken) })
	m := &mapSeries{all: maps, nearer: maps[0]}
	if len(maps) == 1 {
		m.until = math.MaxUint64
	}
	return m
}

// advance moves to a time, unless that is in the past.
func (m *mapSeries) advance(time uint64, changed func(interval.Range)) {
	if m == nil || time < m.until || m.until == math.MaxUint64 {
		return
	}
	changed(interval.Everything())
	switch next := sort.Search(len(m.all), func(i int) bool { return m.all[i].taken > time }); next {
	case 0:
		m.nearer, m.farther, m.until = m.all[0], nil, m.all[0].taken
	case len(m.all):
		m.nearer, m.farther, m.until = m.all[next-1], nil, math.MaxUint64
	default:
		before, after := m.all[next-1], m.all[next]
		m.nearer, m.farther, m.until = after, before, after.taken
		if halfway := before.taken + (after.taken-before.taken)/2; time < halfway {
			m.nearer, m.farther, m.until = before, after, halfway
		}
	}
}

// current returns the maps that answer now, best first.
func (m *mapSeries) current() []*Source {
	switch {
	case m == nil:
		return nil
	case m.farther == nil:
		return append([]*Source{m.nearer}, m.inherited...)
	}
	return []*Source{m.nearer, m.farther}
}

func (m *mapSeries) at(addr uint64) (*Source, *dump.Region) {
	for _, src := range m.current() {
		if region := src.at(addr); region != nil {
			return src, region
		}
	}
	return nil, nil
}

// confirm counts the current maps that give addr the name that code has.
func (m *mapSeries) confirm(code Code, addr uint64) (count int) {
	for _, src := range m.current() {
		if region := src.at(addr); region != nil && src.Name(region) == code.Source.Name(code.Region) {
			count++
		}
	}
	return count
}

// timeOfMap returns when a map was written. One whose time is unknown comes last.
func (w *Window) timeOfMap(src *Source) uint64 {
	if taken := runtimes.TimeInName(open.PlainName(src.Path)); taken != 0 && w.recording.Clock() == perfdata.ClockMonotonic {
		return taken
	}
	if wallAtZero, known := w.recording.WallTime(0); known && src.Content.Info != nil {
		return max(uint64(src.Content.Info.ModTime().UnixNano()), wallAtZero) - wallAtZero
	}
	return math.MaxUint64 - 1
}
