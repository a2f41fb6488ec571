package resolve

import (
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
)

// findReused returns the addresses that have held code under more than one name.
func (r *resolver) findReused() (reused interval.List) {
	d := r.Dump
	if r.order == nil {
		r.order = byAddress(d.Regions, &r.sorter)
	}
	var furthest *dump.Region
	for _, item := range r.order {
		region := &d.Regions[item.Value]
		if r.excluded(int(item.Value)) {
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
