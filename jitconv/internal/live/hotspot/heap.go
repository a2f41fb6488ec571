package hotspot

import (
	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/remote"
)

// A heapLayout describes the CodeHeaps (heap.hpp).
type heapLayout struct {
	// only points to JDK 8's single heap. Later versions have an array of heaps, which all points to.
	only, all, count, elements field
	start, committed, limit    field
	segments, shift            field
	blockSize                  uint64
	isUsed                     field
}

func newHeapLayout(t *tables) heapLayout {
	memory, segments := t.field("CodeHeap::_memory"), t.field("CodeHeap::_segmap")
	low := t.field("VirtualSpace::_low")
	l := heapLayout{
		only:      t.optional("CodeCache::_heap"),
		start:     low.Within(memory),
		committed: t.field("VirtualSpace::_high").Within(memory),
		limit:     t.field("VirtualSpace::_high_boundary").Within(memory),
		segments:  low.Within(segments),
		shift:     t.field("CodeHeap::_log2_segment_size"),
		blockSize: t.sizeOf("HeapBlock"),
		isUsed:    t.field("HeapBlock::Header::_used").Within(t.field("HeapBlock::_header")),
	}
	if !l.only.Exists() {
		l.all, l.elements = t.field("CodeCache::_heaps"), t.field("GrowableArray<int>::_data")
		l.count = t.field("GrowableArrayBase::_len", "GenericGrowableArray::_len")
	}
	return l
}

// A heap is one part of the code cache. It is made of segments, and has a map with one byte for
// each. That byte is 0 where a block starts, and else says how far to step back towards the start.
type heap struct {
	interval.Range
	layout           *heapLayout
	object, segments uint64
	shift            uint64
}

const unallocated = 255

func (l *heapLayout) readHeaps(r *remote.Reader, base uint64) (heaps []heap) {
	const most, largest, smallestShift, largestShift = 8, 2 << 30, 6, 12
	var objects []uint64
	if l.only.Exists() {
		objects = append(objects, r.Number(base, l.only))
	} else {
		array := r.Number(base, l.all)
		for i := range min(r.Number(array, l.count), most) {
			objects = append(objects, r.Pointer(r.Number(array, l.elements)+i*wordSize))
		}
	}
	for _, object := range objects {
		h := heap{layout: l, object: object, segments: r.Number(object, l.segments), shift: r.Number(object, l.shift)}
		h.Range = interval.Range{Lo: r.Number(object, l.start), Hi: r.Number(object, l.limit)}
		r.Require(h.Lo < h.Hi && h.Len() <= largest)
		r.Require(h.shift >= smallestShift && h.shift <= largestShift)
		heaps = append(heaps, h)
	}
	r.Require(len(heaps) > 0)
	return heaps
}

// blocks returns the address of each HeapBlock, used or not.
func (h *heap) blocks(r *remote.Reader) (starts []uint64) {
	const most = 1 << 21
	committed := r.Number(h.object, h.layout.committed)
	if !r.Require(committed >= h.Lo && committed <= h.Hi) {
		return nil
	}
	for i, step := range r.Bytes(h.segments, (committed-h.Lo)>>h.shift) {
		if step == 0 && len(starts) < most {
			starts = append(starts, h.Lo+uint64(i)<<h.shift)
		}
	}
	return starts
}

// blockAt returns the start of the HeapBlock that holds an address.
func (h *heap) blockAt(r *remote.Reader, addr uint64) (start uint64, found bool) {
	const window, mostWindows = 4096, 256
	segment := (addr - h.Lo) >> h.shift
	for range mostWindows {
		first := segment - min(segment, window)
		steps := r.Bytes(h.segments+first, segment-first+1)
		for !r.Failed && segment >= first {
			step := uint64(steps[segment-first])
			if step == 0 {
				return h.Lo + segment<<h.shift, true
			}
			r.Require(step != unallocated && step <= segment)
			segment -= step
		}
	}
	return 0, false
}
