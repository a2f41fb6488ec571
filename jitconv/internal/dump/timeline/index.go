// Package timeline answers what a dump had at an address at a given time. An
// [Index] answers for any time, and a [Cursor] more cheaply for times that ascend.
package timeline

import (
	"sort"

	"github.com/jitconv/jitconv/jitconv/internal/bulk"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/dump/resolve"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
)

// Grace is how long after code first ran its load may be logged.
const Grace = dump.Second / 100

// An Index holds every region of a dump by address and time.
type Index struct {
	// order holds the regions' indexes, keyed and sorted by time.
	order []bulk.Item
	// milestones holds every so many of those times. Searching them first
	// spares most cache misses.
	milestones []uint64
	history    *interval.History
	// unloads holds when each region is unloaded, if the format says so.
	unloads []uint64
}

const milestoneEvery = 32

// NewIndex indexes a dump that has times.
func NewIndex(d *dump.Dump) *Index {
	x := &Index{order: bulk.Items(len(d.Regions))}
	for i := range d.Regions {
		x.order[i] = bulk.Item{Key: d.Regions[i].Time, Value: uint64(i)}
	}
	new(bulk.Sorter).Sort(x.order)
	for i := 0; i < len(x.order); i += milestoneEvery {
		x.milestones = append(x.milestones, x.order[i].Key)
	}
	x.history = interval.NewHistory(len(x.order), func(i int) interval.Range { return d.Regions[x.order[i].Value].Range() })
	if d.Format == dump.OProfile {
		x.unloads = resolve.Deaths(d)
	}
	return x
}

// At returns the index of the newest region at addr at time t, or failing that of
// the first that is loaded there within the grace period.
func (x *Index) At(addr, t uint64) (region int, found bool) {
	loaded, next := x.history.Around(addr, x.loadedBy(t))
	if loaded >= 0 {
		region = int(x.order[loaded].Value)
		if x.unloads == nil || t < x.unloads[region] || x.unloads[region] == resolve.Never {
			return region, true
		}
	}
	if next >= 0 && x.order[next].Key-t <= Grace {
		return int(x.order[next].Value), true
	}
	return 0, false
}

// loadedBy returns how many regions have been loaded by time t.
func (x *Index) loadedBy(t uint64) int {
	passed := sort.Search(len(x.milestones), func(i int) bool { return x.milestones[i] > t })
	count := max(passed-1, 0) * milestoneEvery
	for count < len(x.order) && x.order[count].Key <= t {
		count++
	}
	return count
}
