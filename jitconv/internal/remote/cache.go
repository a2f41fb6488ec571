package remote

import (
	"maps"
	"slices"
)

// PageSize is the smallest unit in which memory is mapped.
const PageSize = 4096

type page [PageSize]byte

// A Cache makes many small reads cheap, by keeping the pages that they touch. What ReadAt gives was
// true at some time since the cache was last emptied. ReadPieces bypasses the cache.
type Cache struct {
	Memory
	pages map[int64]*page
	spare []*page
}

// NewCache returns an empty cache of m.
func NewCache(m Memory) *Cache { return &Cache{Memory: m, pages: map[int64]*page{}} }

// Pages returns how many pages the cache holds.
func (c *Cache) Pages() int { return len(c.pages) }

// Empty forgets all pages.
func (c *Cache) Empty() {
	c.spare = slices.AppendSeq(c.spare, maps.Values(c.pages))
	clear(c.pages)
}

// ReadAt implements [io.ReaderAt].
func (c *Cache) ReadAt(into []byte, addr int64) (n int, err error) {
	for n < len(into) {
		at := addr + int64(n)
		held, err := c.page(at &^ (PageSize - 1))
		if err != nil {
			return n, err
		}
		n += copy(into[n:], held[at&(PageSize-1):])
	}
	return n, nil
}

func (c *Cache) page(start int64) (*page, error) {
	if held := c.pages[start]; held != nil {
		return held, nil
	}
	if len(c.spare) == 0 {
		c.spare = append(c.spare, new(page))
	}
	fresh := c.spare[len(c.spare)-1]
	if _, err := c.Memory.ReadAt(fresh[:], start); err != nil {
		return nil, err
	}
	c.pages[start], c.spare = fresh, c.spare[:len(c.spare)-1]
	return fresh, nil
}
