package prologue

// A Cache keeps the functions that were explored lately, since the samples in one
// come close together. The zero value is empty.
type Cache[Key comparable] struct {
	recent, older map[Key]*Function
	size          int
}

// cacheSize is how many bytes of code a generation holds.
const cacheSize = 1 << 20

// Get returns the function for a key, and calls create if it has none.
func (c *Cache[Key]) Get(key Key, create func() *Function) *Function {
	if f := c.recent[key]; f != nil {
		return f
	}
	f := c.older[key]
	if f == nil {
		f = create()
	}
	if c.recent == nil || c.size > cacheSize {
		c.recent, c.older, c.size = map[Key]*Function{}, c.recent, 0
	}
	c.recent[key] = f
	c.size += len(f.code)
	return f
}
