package perfdata

import "bytes"

// A cursor reads fields one after another. Past the end it yields zeros and
// remembers that, so a decoder checks once.
type cursor struct {
	rest  []byte
	short bool
}

// take returns the next count elements of the given size.
func (c *cursor) take(count uint64, size int) []byte {
	if count > uint64(len(c.rest)) || int(count)*size > len(c.rest) {
		c.rest, c.short = nil, true
		return nil
	}
	n := int(count) * size
	taken := c.rest[:n]
	c.rest = c.rest[n:]
	return taken
}

func (c *cursor) u64() uint64 {
	if len(c.rest) < 8 {
		c.rest, c.short = nil, true
		return 0
	}
	v := order.Uint64(c.rest)
	c.rest = c.rest[8:]
	return v
}

func (c *cursor) u32() uint32 {
	if b := c.take(1, 4); b != nil {
		return order.Uint32(b)
	}
	return 0
}

// optional reads a field that is only there if present is not 0.
func (c *cursor) optional(present uint64) uint64 {
	if present == 0 {
		return 0
	}
	return c.u64()
}

// sizedString reads a string as header features store it: a length, then text
// padded with NULs.
func (c *cursor) sizedString() string { return cString(c.take(uint64(c.u32()), 1)) }

func cString(b []byte) string {
	text, _, _ := bytes.Cut(b, []byte{0})
	return string(text)
}
