package hotspot

import (
	"bytes"
	"encoding/binary"
	"io"
	"maps"
	"slices"
)

// Memory is that of a process. It may change between any two reads, and hold anything.
type Memory interface {
	io.ReaderAt
	// ReadPieces is many reads at the price of few. It returns how many came before the first that failed.
	ReadPieces([]Piece) int
}

// A Piece is the bytes at an address.
type Piece struct {
	Addr uint64
	Data []byte
}

const wordSize = 8

// Both machines are little-endian.
var order = binary.LittleEndian

// maxRead is far more than the largest compiled method has of code, or of any table.
const maxRead = 32 << 20

// A reader remembers a failure, and gives zeros from then on. So a decoder checks only once.
type reader struct {
	memory Memory
	failed bool
}

// require fails the reader unless a condition holds, and reports whether all is well.
func (r *reader) require(holds bool) bool {
	r.failed = r.failed || !holds
	return !r.failed
}

func (r *reader) bytes(addr, size uint64) []byte {
	if !r.require(size <= maxRead && int64(addr) > 0) {
		return nil
	}
	data := make([]byte, size)
	if n, _ := r.memory.ReadAt(data, int64(addr)); !r.require(n == len(data)) {
		return nil
	}
	return data
}

// number reads a field of the object at an address.
func (r *reader) number(object uint64, f field) uint64 {
	return field{size: f.size}.in(r.bytes(object+f.offset, f.size))
}

func (r *reader) pointer(addr uint64) uint64 { return r.number(addr, field{size: wordSize}) }

const pageSize = 4096

// text reads a short C string.
func (r *reader) text(addr uint64) string {
	const longest = 256
	var text []byte
	for len(text) < longest && !r.failed {
		at := addr + uint64(len(text))
		// The next page may not be mapped.
		part, _, ended := bytes.Cut(r.bytes(at, min(longest, pageSize-at%pageSize)), []byte{0})
		if text = append(text, part...); ended {
			break
		}
	}
	return string(text)
}

// A field is an integer or a pointer in an object. The offset of a static one is its address.
// The zero value is a field that this JVM lacks.
type field struct{ offset, size uint64 }

func (f field) exists() bool { return f.size != 0 }

// in returns the field of an object that has been read, or 0 if that is too short.
func (f field) in(object []byte) uint64 {
	if f.offset > uint64(len(object)) || f.size > uint64(len(object))-f.offset {
		return 0
	}
	var word [wordSize]byte
	copy(word[:], object[f.offset:][:f.size])
	return order.Uint64(word[:])
}

// within returns f as a field of an object that holds f's object.
func (f field) within(outer field) field { return field{outer.offset + f.offset, f.size} }

// A pageCache makes many small reads cheap. What it gives was true at some time since it was last emptied.
type pageCache struct {
	Memory
	pages map[int64]*[pageSize]byte
	spare []*[pageSize]byte
}

func newPageCache(m Memory) *pageCache {
	return &pageCache{Memory: m, pages: map[int64]*[pageSize]byte{}}
}

func (c *pageCache) empty() {
	c.spare = slices.AppendSeq(c.spare, maps.Values(c.pages))
	clear(c.pages)
}

func (c *pageCache) ReadAt(into []byte, addr int64) (n int, err error) {
	for n < len(into) {
		at := addr + int64(n)
		page, err := c.page(at &^ (pageSize - 1))
		if err != nil {
			return n, err
		}
		n += copy(into[n:], page[at%pageSize:])
	}
	return n, nil
}

func (c *pageCache) page(start int64) (*[pageSize]byte, error) {
	if page := c.pages[start]; page != nil {
		return page, nil
	}
	if len(c.spare) == 0 {
		c.spare = append(c.spare, new([pageSize]byte))
	}
	page := c.spare[len(c.spare)-1]
	if _, err := c.Memory.ReadAt(page[:], start); err != nil {
		return nil, err
	}
	c.pages[start], c.spare = page, c.spare[:len(c.spare)-1]
	return page, nil
}
