package hotspot

import (
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/interval"
)

// This file follows the code cache: the headers of all blobs now and then, and a whole blob once a sample has hit it.

// Scan implements [live.Scanner].
func (vm *jvm) Scan() {
	const batch = 1024
	start, r := vm.log.Now(), vm.reader()
	for _, h := range vm.heaps {
		for blocks := range slices.Chunk(h.blocks(r), batch) {
			vm.scanBlocks(blocks)
		}
	}
	if r.Failed || vm.hasEnded() {
		return
	}
	var gone []*blob
	for entry := range vm.blobs.Overlapping(interval.Everything()) {
		if entry.Value.Seen < start {
			gone = append(gone, entry.Value)
		}
	}
	for _, b := range gone {
		vm.blobs.Remove(b.extent())
		vm.retire(b)
	}
	vm.scanned = start
}

func (vm *jvm) scanBlocks(blocks []uint64) {
	before := vm.log.Now()
	for _, block := range blocks {
		vm.batch.Add(block, vm.layout.blockHeaderSize())
	}
	for _, p := range vm.batch.Read(vm.memory) {
		if id, found := vm.identify(p.Addr, p.Data); found {
			vm.note(id, before)
		}
	}
}

// note records that a blob was in the code cache at a time, and retires any that it has replaced.
func (vm *jvm) note(id identity, time uint64) *blob {
	if known, found := vm.blobs.At(id.block); found && known.Value.identity == id {
		known.Value.Seen = time
		return known.Value
	}
	b := &blob{identity: id, kind: kindOf(id.name)}
	b.From, b.First, b.Seen = vm.scanned, vm.log.Now(), time
	vm.blobs.Evict(id.extent(), b, func(old interval.Entry[*blob]) { vm.retire(old.Value) })
	for old := range vm.former.Overlapping(id.extent()) {
		b.From = max(b.From, old.Value.Seen+1)
	}
	return b
}

// retire is for a blob that has left the code cache. Samples from before may still need it.
func (vm *jvm) retire(b *blob) {
	if b.kind != scratch {
		vm.judge.Lose(&b.Sighting)
		vm.former.Put(b.extent(), b)
	}
}

// Survey implements [live.Surveyor].
func (vm *jvm) Survey([]interval.Range) {
	vm.Scan()
	for entry := range vm.blobs.Overlapping(interval.Everything()) {
		if entry.Value.kind != scratch {
			vm.logBlob(entry.Value)
		}
	}
}

// logBlob decodes and logs a blob, unless that has been done.
func (vm *jvm) logBlob(b *blob) {
	if b.Logged != nil {
		return
	}
	if code := vm.decode(b); code != nil {
		_, isReused := vm.former.Overlap(code.Range)
		vm.judge.Load(&b.Sighting, code, isReused)
	}
}

// Owns implements [live.Reader]. All that lies in the code cache is the JVM's.
func (vm *jvm) Owns(addr uint64) bool { return vm.heapAt(addr) != nil }

func (vm *jvm) heapAt(addr uint64) *heap {
	for i := range vm.heaps {
		if vm.heaps[i].Contains(addr) {
			return &vm.heaps[i]
		}
	}
	return nil
}

// blobAt returns the blob that held an address at a sample's time, or nil.
func (vm *jvm) blobAt(addr, time uint64) *blob {
	h := vm.heapAt(addr)
	if h == nil {
		return nil
	}
	if b := vm.blobSince(h, addr, time); b != nil && b.From <= time {
		return b
	}
	if old, found := vm.former.At(addr); found && old.Value.From <= time && time <= old.Value.Seen {
		return old.Value
	}
	return nil
}

// blobSince returns the blob that held an address at some look after a time, or nil. It looks now if it must.
func (vm *jvm) blobSince(h *heap, addr, time uint64) *blob {
	entry, isKnown := vm.blobs.At(addr)
	known := entry.Value
	if isKnown && known.Seen >= time {
		return known
	}
	before := vm.log.Now()
	if isKnown {
		if id, _, found := vm.readBlock(known.block); found && id == known.identity {
			known.Seen = before
			return known
		}
		if vm.hasEnded() {
			vm.judge.End(&known.Sighting)
			return known
		}
		vm.blobs.Remove(known.extent())
		vm.retire(known)
	}
	if block, found := h.blockAt(vm.reader(), addr); found {
		if id, _, found := vm.readBlock(block); found {
			return vm.note(id, before)
		}
	}
	return nil
}
