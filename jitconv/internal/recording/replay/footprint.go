package replay

import (
	"math"
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/interval"
)

// A footprint tells quickly that an address is nowhere near some code, as is true
// of most frames, and of nearly every word on a stack.
type footprint struct {
	lo, hi uint64
	// crowded is set if some range is too large to list its blocks.
	crowded bool
	blocks  [1 << footprintBits]bool
}

const (
	footprintBits = 15
	blockBits     = 16
	maxBlocks     = 1 << 13
)

func newFootprint() *footprint { return &footprint{lo: math.MaxUint64} }

func (f *footprint) add(r interval.Range) {
	f.lo, f.hi = min(f.lo, r.Lo), max(f.hi, r.Hi)
	f.crowded = f.crowded || r.Len()>>blockBits > maxBlocks
	for block := r.Lo >> blockBits; block <= r.Hi>>blockBits && !f.crowded; block++ {
		*f.slot(block) = true
	}
}

func (f *footprint) slot(block uint64) *bool { return &f.blocks[interval.Hash(block, footprintBits)] }

// mayHold also holds for the address just past a range.
func (f *footprint) mayHold(addr uint64) bool { return f.crowded || *f.slot(addr >> blockBits) }

// keep removes the addresses that f cannot hold.
func (f *footprint) keep(addrs []uint64) []uint64 {
	return slices.DeleteFunc(addrs, func(addr uint64) bool { return !f.mayHold(addr) })
}
