package resolve

import (
	"math"
	"slices"
	"sort"

	"github.com/jitconv/jitconv/jitconv/internal/bulk"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
)

// A life is the time from a region's birth to its death.
type life struct {
	born, died uint64
}

func (l life) length() uint64 { return l.died - l.born }

// lifeOf returns the life of region i. It is clipped to the window,
// but an OProfile dump's counts whole, as it does in opjitconv.
func (r *resolver) lifeOf(i uint64) life {
	l := life{r.Dump.Regions[i].Time, r.deaths[i]}
	if r.Dump.Format != dump.OProfile {
		l = life{max(l.born, r.options.Start), min(l.died, r.options.End)}
	}
	l.died = max(l.died, l.born)
	return l
}

// findDeaths fills in r.deaths. order is what byAddress returned.
func (r *resolver) findDeaths(order []bulk.Item) {
	if r.Dump.Format == dump.OProfile {
		r.deaths = unloadTimes(r.Dump, order, r.options.End, &r.sorter)
	} else {
		r.deaths = overwriteTimes(r.Dump, order, r.options.End)
	}
}

// Never is the death of a region that outlives its dump.
const Never = math.MaxUint64

// Deaths returns when the life of each region ends.
func Deaths(d *dump.Dump) []uint64 {
	r := resolver{Table: &Table{Dump: d}, options: Options{End: Never}}
	r.findDeaths(byAddress(d.Regions, &r.sorter))
	return r.deaths
}

// unloadTimes gives each unload to the latest open load at its address. Sorting
// both by address makes that a merge, with a stack for each address.
func unloadTimes(d *dump.Dump, order []bulk.Item, end uint64, sorter *bulk.Sorter) []uint64 {
	deaths := slices.Repeat([]uint64{end}, len(d.Regions))
	unloads := sorter.Order(len(d.Unloads), func(i int) uint64 { return d.Unloads[i].Addr })
	// Addresses have nothing to do with one another, so each half of them is merged by itself.
	upper := sort.Search(len(unloads), func(i int) bool { return unloads[i].Key >= unloads[len(unloads)/2].Key })
	bulk.Both(len(unloads) >= bulk.Many,
		func() { matchUnloads(d, order, unloads[:upper], end, deaths) },
		func() { matchUnloads(d, order, unloads[upper:], end, deaths) })
	return deaths
}

func matchUnloads(d *dump.Dump, order, unloads []bulk.Item, end uint64, deaths []uint64) {
	const spare = math.MaxUint64
	var unmatched []uint64
	for run := range bulk.Runs(unloads) {
		for len(order) > 0 && order[0].Key < run[0].Key {
			order = order[1:]
		}
		unopened := 0 // loads at this address; the earliest is the last
		for unopened < len(order) && order[unopened].Key == run[0].Key {
			unopened++
		}
		unmatched = unmatched[:0]
		for _, item := range run {
			u := &d.Unloads[item.Value]
			for ; unopened > 0 && order[unopened-1].Value < uint64(u.After); unopened-- {
				unmatched = append(unmatched, order[unopened-1].Value)
			}
			switch {
			case u.Spare:
				unmatched = append(unmatched, spare)
			case len(unmatched) > 0 && u.Time != end: // opjitconv takes a death at the end for none
				if i := unmatched[len(unmatched)-1]; i != spare {
					deaths[i] = max(u.Time, d.Regions[i].Time)
				}
				unmatched = unmatched[:len(unmatched)-1]
			}
		}
	}
}

// overwriteTimes ends each life when later code first overlaps the region, or
// when it moves away.
func overwriteTimes(d *dump.Dump, order []bulk.Item, end uint64) []uint64 {
	regions := d.Regions
	deaths := slices.Repeat([]uint64{end}, len(d.Regions))
	contested := make([]bool, len(regions))
	for cluster := range clusters(regions, order) {
		for _, item := range cluster {
			contested[item.Value] = len(cluster) > 1
		}
	}

	// Each half of the addresses is replayed by itself. A region that has some
	// of both dies in the one where that happens first.
	replay := func(half interval.Range, deaths []uint64) {
		live := interval.NewTree[uint32]()
		for i := range regions {
			if r := regions[i].Range(); contested[i] && r.Lo < half.Hi && half.Lo < r.Hi {
				live.Evict(r, uint32(i), func(old interval.Entry[uint32]) { deaths[old.Value] = min(end, regions[i].Time) })
			}
		}
	}
	if len(order) > 0 {
		middle, upper := order[len(order)/2].Key, slices.Repeat([]uint64{end}, len(d.Regions))
		bulk.Both(len(order) >= bulk.Many,
			func() { replay(interval.Range{Hi: middle}, deaths) },
			func() { replay(interval.Range{Lo: middle, Hi: math.MaxUint64}, upper) })
		for i := range deaths {
			deaths[i] = min(deaths[i], upper[i])
		}
	}
	for _, move := range d.Moves {
		deaths[move.From] = min(deaths[move.From], regions[move.To].Time)
	}
	return deaths
}
