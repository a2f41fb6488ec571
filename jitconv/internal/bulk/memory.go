// Package bulk makes work on millions of items cheap: large arrays without page
// faults and copying, a radix sort, and the use of a second processor.
package bulk

import (
	"runtime"
	"sync/atomic"
	"unsafe"
)

var hugePages atomic.Bool

// UseHugePages lets [Make] ask the kernel for huge pages. That stays with the
// memory after it is freed, so only a program that owns its process may call it.
func UseHugePages() { hugePages.Store(true) }

// Make is make for a slice that may be large.
func Make[E any](length, capacity int) []E {
	const worthwhile = 4 << 20
	s := make([]E, length, capacity)
	if size := capacity * int(unsafe.Sizeof(s[0])); size >= worthwhile && hugePages.Load() {
		preferHugePages(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), size))
	}
	return s
}

// PrepareHeap has the next so many bytes of small objects lie in huge pages too, which
// spares a short run most of its page faults. It frees a large object for them to fill.
func PrepareHeap(size int) {
	runtime.KeepAlive(Make[byte](0, size))
	runtime.GC()
}

// Prefetch brings b into the processor's cache. That waits for memory once, where reading
// one word after another, each found through the last, waits every time.
//
//go:noinline
func Prefetch(b []byte) (unused byte) {
	const cacheLine = 64
	for at := 0; at < len(b); at += cacheLine {
		unused |= b[at]
	}
	return unused
}

// Reuse returns an empty slice with room for n elements: s, if it has that.
func Reuse[E any](s []E, n int) []E {
	if cap(s) >= n {
		return s[:0]
	}
	return Make[E](0, max(n, 2*cap(s)))
}

// Project makes room in s, whose elements came from the first done of total
// bytes, by projecting its final length. Capacity that is never touched costs
// no memory.
func Project[E any](s []E, done, total int) []E {
	const sample = 4096 // elements from which the projection is trusted
	const maxGrowth = 2048
	if len(s) < cap(s) || len(s) < sample {
		return s
	}
	projected := int(float64(len(s)) * float64(total) / float64(max(done, 1)) * 1.1)
	// Appending would clear, and so touch, the spare capacity.
	return append(Make[E](0, min(max(projected, len(s)*5/4), maxGrowth*len(s))), s...)
}
