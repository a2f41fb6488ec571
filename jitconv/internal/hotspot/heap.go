package hotspot

import "github.com/jitconv/jitconv/jitconv/internal/interval"

type heapLayout struct {
	// only is the one heap of JDK 8, and all the array of later versions.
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
		start:     low.within(memory),
		committed: t.field("VirtualSpace::_high").within(memory),
		limit:     t.field("VirtualSpace::_high_boundary").within(memory),
		segments:  low.within(segments),
		shift:     t.field("CodeHeap::_log2_segment_size"),
		blockSize: t.sizeOf("HeapBlock"),
		isUsed:    t.field("HeapBlock::Header::_used").within(t.field("HeapBlock::_header")),
	}
	if !l.only.exists() {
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

func (l *heapLayout) readHeaps(r *reader) (heaps []heap) {
	const most, largest, smallestShift, largestShift = 8, 2 << 30, 6, 12
	var objects []uint64
	if l.only.exists() {
		objects = append(objects, r.number(0, l.only))
	} else {
		array := r.number(0, l.all)
		for i := range min(r.number(array, l.count), most) {
			objects = append(objects, r.pointer(r.number(array, l.elements)+i*wordSize))
		}
	}
	for _, object := range objects {
		h := heap{layout: l, object: object, segments: r.number(object, l.segments), shift: r.number(object, l.shift)}
		h.Range = interval.Range{Lo: r.number(object, l.start), Hi: r.number(object, l.limit)}
		r.require(h.Lo < h.Hi && h.Len() <= largest)
		r.require(h.shift >= smallestShift && h.shift <= largestShift)
		heaps = append(heaps, h)
	}
	r.require(len(heaps) > 0)
	return heaps
}

// blocks returns the address of each, used or not.
func (h *heap) blocks(r *reader) (starts []uint64) {
	const most = 1 << 21
	committed := r.number(h.object, h.layout.committed)
	if !r.require(committed >= h.Lo && committed <= h.Hi) {
		return nil
	}
	for i, step := range r.bytes(h.segments, (committed-h.Lo)>>h.shift) {
		if step == 0 && len(starts) < most {
			starts = append(starts, h.Lo+uint64(i)<<h.shift)
		}
	}
	return starts
}

// blockAt returns the start of the one that holds an address.
func (h *heap) blockAt(r *reader, addr uint64) (start uint64, found bool) {
	const window, mostWindows = 4096, 256
	segment := (addr - h.Lo) >> h.shift
	for range mostWindows {
		first := segment - min(segment, window)
		steps := r.bytes(h.segments+first, segment-first+1)
		for !r.failed && segment >= first {
			step := uint64(steps[segment-first])
			if step == 0 {
				return h.Lo + segment<<h.shift, true
			}
			r.require(step != unallocated && step <= segment)
			segment -= step
		}
	}
	return 0, false
}
