package attribute

import (
	"math"

	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/model"
)

// A footprint tells quickly that an address is nowhere near a source's code, as
// is true of nearly every word on a stack.
type footprint struct {
	lo, hi uint64
	// crowded is set if some region is too large to list its blocks.
	crowded bool
	blocks  [1 << footprintBits]bool
}

const (
	footprintBits = 15
	blockBits     = 16
	maxBlocks     = 256
)

func newFootprint(regions []model.Region) *footprint {
	f := &footprint{lo: math.MaxUint64}
	for i := range regions {
		r := regions[i].Range()
		f.lo, f.hi = min(f.lo, r.Lo), max(f.hi, r.Hi)
		if f.crowded = f.crowded || r.Len()>>blockBits > maxBlocks; f.crowded {
			continue
		}
		for block := r.Lo >> blockBits; block <= r.Hi>>blockBits; block++ {
			*f.slot(block) = true
		}
	}
	return f
}

func (f *footprint) slot(block uint64) *bool { return &f.blocks[interval.Hash(block, footprintBits)] }

// mayHold also holds for the address just past a region.
func (f *footprint) mayHold(addr uint64) bool { return f.crowded || *f.slot(addr >> blockBits) }
