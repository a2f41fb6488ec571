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
	order   []bulk.Item
	history *interval.History
	// unloads holds when each region is unloaded, if the format says so.
	unloads []uint64
}

// NewIndex indexes a dump that has times.
func NewIndex(d *dump.Dump) *Index {
	x := &Index{order: new(bulk.Sorter).Order(len(d.Regions), func(i int) uint64 { return d.Regions[i].Time })}
	x.history = interval.NewHistory(len(x.order), func(i int) interval.Range { return d.Regions[x.order[i].Value].Range() })
	if d.Format == dump.OProfile {
		x.unloads = resolve.Deaths(d)
	}
	return x
}

// At returns the index of the newest region at addr at time t, or failing that of
// the first that is loaded there within the grace period.
func (x *Index) At(addr, t uint64) (region int, found bool) {
	loadsSoFar := sort.Search(len(x.order), func(i int) bool { return x.order[i].Key > t })
	loaded, next := x.history.Around(addr, loadsSoFar)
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
