package interval

// Changes tells in constant time whether an answer about an address may be out
// of date. It errs on the safe side: blocks of addresses share their marks.
type Changes struct {
	// Marks count up from 1. everywhere is that of the last very wide change.
	latest, everywhere uint64
	blocks             [1 << changeSlotBits]uint64
}

const (
	changeSlotBits  = 13
	changeBlockBits = 9
)

// Hash spreads a value evenly over the given number of bits.
func Hash(value uint64, bits int) uint64 {
	const goldenRatio = 0x9e3779b97f4a7c15
	return value * goldenRatio >> (64 - bits)
}

// Mark returns a mark for what is known now. It is never 0.
func (c *Changes) Mark() uint64 { return c.latest + 1 }

// Add records that something changed in r.
func (c *Changes) Add(r Range) {
	c.latest++
	if r.Len()>>changeBlockBits > uint64(len(c.blocks)/8) {
		c.everywhere = c.latest
		return
	}
	for block := r.Lo >> changeBlockBits; block <= (r.Hi-1)>>changeBlockBits && r.Len() > 0; block++ {
		c.blocks[Hash(block, changeSlotBits)] = c.latest
	}
}

// Since reports whether addr may have changed since mark was taken. It holds
// for a mark of 0.
func (c *Changes) Since(mark, addr uint64) bool {
	return mark <= max(c.everywhere, c.blocks[Hash(addr>>changeBlockBits, changeSlotBits)])
}
