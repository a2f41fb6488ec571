package resolve

import (
	"github.com/jitconv/jitconv/jitconv/internal/bulk"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
)

// findReused returns the addresses that have held code under more than one name.
func (r *resolver) findReused() interval.List {
	const fewerBy = 32
	regions := r.Dump.Regions
	hasOrder := r.order != nil && (len(r.order) == len(regions) || !r.options.Lasting)
	if isCrowded := len(r.Symbols) < len(regions)/fewerBy; hasOrder && !isCrowded {
		return r.reusedAmong(r.order)
	}
	// In a crowded code cache, a few regions show that nearly all of it was reused.
	// The many that lie within that add nothing, and need no sorting.
	known := r.reusedAmong(byAddress(regions[:len(regions)/fewerBy], &r.sorter))
	rest := bulk.Make[bulk.Item](0, len(regions))
	for i := range regions {
		if !known.Covers(regions[i].Range()) {
			rest = append(rest, bulk.Item{Key: regions[i].Addr, Value: uint64(i)})
		}
	}
	r.sorter.Sort(rest)
	return known.Union(r.reusedAmong(rest))
}

// reusedAmong does the same for some regions, which are in order of address.
func (r *resolver) reusedAmong(order []bulk.Item) interval.List {
	d, reused := r.Dump, interval.List(bulk.Make[interval.Range](0, len(order)))
	var furthest *dump.Region
	for _, item := range order {
		region := &d.Regions[item.Value]
		if !r.options.Lasting && r.excluded(int(item.Value)) {
			continue
		}
		if furthest != nil && furthest.Range().Contains(region.Addr) {
			// Names lie all over the dump, so they are only compared if that can add anything.
			shared := region.Range().Intersect(furthest.Range())
			if shared.Hi > reused.End() && d.Name(furthest) != d.Name(region) {
				reused = reused.Append(shared)
			}
		}
		if furthest == nil || region.Range().Hi > furthest.Range().Hi {
			furthest = region
		}
	}
	return reused
}
