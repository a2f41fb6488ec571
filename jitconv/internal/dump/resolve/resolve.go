package resolve

import (
	"context"
	"iter"
	"math"
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/bulk"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
)

// Options say which regions take part, and which one wins.
type Options struct {
	// Latest lets the later record win, not the longest-lived. Formats
	// without times always resolve this way.
	Latest bool
	// Start and End bound the time window. Without HasEnd, it ends at the
	// latest record.
	Start, End uint64
	HasEnd     bool
	PlainNames bool
	// FindReused fills in [Table.Reused].
	FindReused bool
	// Lasting has that also count the code outside the window. A table that is stored may name any recording.
	Lasting bool
	// Clock is the one that Start and End are on, if not the dump's own.
	Clock dump.Clock
}

type resolver struct {
	*Table
	options Options
	sorter  bulk.Sorter
	// deaths holds, for each region, when its life ended.
	deaths []uint64
	// order is the regions by address, if they have been sorted.
	order []bulk.Item
}

// Resolve builds the table of a dump, in O(n log n) time whatever its shape.
func Resolve(ctx context.Context, d *dump.Dump, options Options) (*Table, error) {
	d = d.On(options.Clock)
	wantsReused := options.FindReused
	if !d.Format.Timed() {
		options = Options{Latest: true, PlainNames: options.PlainNames || d.Format == dump.ELF}
	}
	if !options.HasEnd {
		options.End = max(d.Last, options.Start)
	}
	r := &resolver{Table: &Table{Dump: d}, options: options}
	r.Stats = Stats{Regions: len(d.Regions) + d.Unusable, Excluded: d.Unusable}

	resolve := r.keepLongest
	if options.Latest {
		resolve = r.keepLatest
	}
	if err := resolve(ctx); err != nil {
		return nil, err
	}
	r.Stats.Symbols = len(r.Symbols)
	hasRivals := r.Stats.OverwrittenBytes > 0 || options.Lasting && r.Stats.Excluded > d.Unusable
	if wantsReused && hasRivals {
		bulk.Both(len(d.Regions) >= bulk.Many, r.finishNames, func() { r.Reused = r.findReused() })
	} else {
		r.finishNames()
	}
	return r.Table, ctx.Err()
}

func (r *resolver) finishNames() {
	if !r.options.PlainNames {
		r.gatherNames()
		r.numberDuplicates()
		return
	}
	for i := range r.Symbols {
		r.Symbols[i].marks = marks{}
	}
}

// byAddress returns the regions' indexes, keyed and sorted by address. Those at
// one address come later record first.
func byAddress(regions []dump.Region, sorter *bulk.Sorter) []bulk.Item {
	// Sorting forwards is free for a dump that only ever appends code.
	order := sorter.Order(len(regions), func(i int) uint64 { return regions[i].Addr })
	for run := range bulk.Runs(order) {
		slices.Reverse(run)
	}
	return order
}

// clusters yields the runs of order whose regions overlap in a chain.
func clusters(regions []dump.Region, order []bulk.Item) iter.Seq[[]bulk.Item] {
	return func(yield func([]bulk.Item) bool) {
		for rest := order; len(rest) > 0; {
			n, end := 0, rest[0].Key+1
			for ; n < len(rest) && rest[n].Key < end; n++ {
				end = max(end, rest[n].Key+regions[rest[n].Value].Size)
			}
			if !yield(rest[:n]) {
				return
			}
			rest = rest[n:]
		}
	}
}

// excluded reports whether region i lies outside the time window.
func (r *resolver) excluded(i int) bool {
	return r.Dump.Regions[i].Time > r.options.End || r.options.Start > 0 && r.deaths[i] < r.options.Start
}

// account adds a region to the statistics, given how many of its bytes it kept.
func (r *resolver) account(size, kept uint64) {
	saturate := func(total, n uint64) uint64 { return total + min(n, math.MaxUint64-total) }
	r.Stats.CodeBytes = saturate(r.Stats.CodeBytes, size)
	r.Stats.OverwrittenBytes = saturate(r.Stats.OverwrittenBytes, size-kept)
	if kept == 0 {
		r.Stats.Dropped++
	} else if kept < size {
		r.Stats.Cut++
	}
}

// keepLatest lets the regions claim their addresses from the last to the first.
func (r *resolver) keepLatest(ctx context.Context) error {
	regions := r.Dump.Regions
	if r.options.Start > 0 {
		r.findDeaths(byAddress(regions, &r.sorter))
	}
	var pieces []Symbol
	claimed := interval.NewSet()
	for i := len(regions) - 1; i >= 0; i-- {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if r.excluded(i) {
			r.Stats.Excluded++
			continue
		}
		var kept uint64
		claimed.Claim(regions[i].Range(), func(won interval.Range) {
			pieces = append(bulk.Project(pieces, len(regions)-i, len(regions)), Symbol{Range: won, region: uint32(i)})
			kept += won.Len()
		})
		r.account(regions[i].Size, kept)
	}

	slices.Reverse(pieces) // the pieces of a dump that only appends are then sorted already
	order := r.sorter.Order(len(pieces), func(i int) uint64 { return pieces[i].Lo })
	r.Symbols = bulk.Make[Symbol](len(pieces), len(pieces))
	ranks := make([]uint64, len(pieces))
	for i, item := range order {
		r.Symbols[i], ranks[i] = pieces[item.Value], uint64(pieces[item.Value].region)
	}
	new(cutMarker).mark(r.Symbols, ranks, regions)
	return nil
}

// keepLongest holds a contest in each cluster of overlapping regions.
func (r *resolver) keepLongest(ctx context.Context) error {
	regions := r.Dump.Regions
	order := byAddress(regions, &r.sorter)
	r.findDeaths(order)
	if r.options.Start > 0 || r.options.HasEnd {
		order = slices.DeleteFunc(order, func(item bulk.Item) bool { return r.excluded(int(item.Value)) })
		r.Stats.Excluded += len(regions) - len(order)
	}

	r.order = order
	r.Symbols = bulk.Make[Symbol](0, 2*len(order)) // each region splits one other at most
	c := contest{resolver: r, claimed: interval.NewSet()}
	for cluster := range clusters(regions, order) {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if len(cluster) > 1 {
			c.hold(cluster)
			continue
		}
		alone := &regions[cluster[0].Value]
		r.Symbols = append(r.Symbols, Symbol{Range: alone.Range(), region: uint32(cluster[0].Value)})
		r.account(alone.Size, alone.Size)
	}
	return nil
}
