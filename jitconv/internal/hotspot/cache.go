package hotspot

import (
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/interval"
)

// This file follows the code cache: all of it now and then, and single blobs as samples hit them.

// Scan notes the blobs that have come and gone since the last scan. [VM.LogNext] then logs the new ones.
func (vm *VM) Scan() {
	const batch = 1024
	start, r := vm.now(), vm.reader()
	for _, h := range vm.heaps {
		for blocks := range slices.Chunk(h.blocks(r), batch) {
			vm.scanBlocks(blocks)
		}
	}
	if r.failed || vm.HasEnded() {
		return
	}
	var gone []*blob
	for entry := range vm.blobs.Overlapping(interval.Everything()) {
		if entry.Value.seen < start {
			gone = append(gone, entry.Value)
		}
	}
	for _, b := range gone {
		vm.blobs.Remove(b.extent())
		vm.retire(b)
	}
	vm.scanned = start
}

func (vm *VM) scanBlocks(blocks []uint64) {
	before := vm.now()
	vm.pieces, vm.buffer = vm.pieces[:0], vm.buffer[:0]
	for _, block := range blocks {
		vm.addPiece(block, vm.layout.blockHeaderSize())
	}
	for _, p := range vm.pieces[:vm.memory.ReadPieces(vm.pieces)] {
		if id, found := vm.identify(p.Addr, p.Data); found {
			vm.note(id, before)
		}
	}
}

// addPiece adds one to be read. Its memory is reused.
func (vm *VM) addPiece(addr, size uint64) {
	end := len(vm.buffer)
	vm.buffer = slices.Grow(vm.buffer, int(size))[:end+int(size)]
	vm.pieces = append(vm.pieces, Piece{addr, vm.buffer[end:]})
}

// note takes a blob that was there at a time.
func (vm *VM) note(id identity, time uint64) *blob {
	if known, found := vm.blobs.At(id.block); found && known.Value.identity == id {
		known.Value.seen = time
		return known.Value
	}
	b := &blob{identity: id, kind: kindOf(id.name), sighting: sighting{from: vm.scanned, first: vm.now(), seen: time}}
	vm.blobs.Evict(id.extent(), b, func(old interval.Entry[*blob]) { vm.retire(old.Value) })
	for old := range vm.former.Overlapping(id.extent()) {
		b.from = max(b.from, old.Value.seen+1)
	}
	if b.kind != scratch {
		vm.unlogged = append(vm.unlogged, b)
	}
	return b
}

func (vm *VM) retire(b *blob) {
	if b.kind != scratch {
		vm.logLoss(&b.sighting)
		vm.former.Put(b.extent(), b)
	}
}

// LogNext logs one of the blobs that a scan has found, and reports whether there was any.
func (vm *VM) LogNext() bool {
	if len(vm.unlogged) == 0 {
		return false
	}
	vm.logBlob(vm.unlogged[0])
	vm.unlogged = vm.unlogged[1:]
	return true
}

func (vm *VM) logBlob(b *blob) {
	if b.logged != nil {
		return
	}
	if code := vm.decode(b); code != nil {
		_, isReused := vm.former.Overlap(code.Range)
		vm.logLoad(&b.sighting, code, isReused)
	}
}

// LoggedUntil returns the earliest time that a blob which is still to be logged can have.
func (vm *VM) LoggedUntil() uint64 {
	until := vm.scanned
	for _, b := range vm.unlogged {
		until = min(until, b.from)
	}
	return until
}

// Holds reports whether an address lies in the code cache.
func (vm *VM) Holds(addr uint64) bool { return vm.heapAt(addr) != nil }

func (vm *VM) heapAt(addr uint64) *heap {
	for i := range vm.heaps {
		if vm.heaps[i].Contains(addr) {
			return &vm.heaps[i]
		}
	}
	return nil
}

// Touch logs the code that a sample has at an address.
func (vm *VM) Touch(addr, time uint64) { vm.codeAt(addr, time) }

// codeAt returns the blob whose code was at an address at a time, or nil. It has then been logged.
func (vm *VM) codeAt(addr, time uint64) *blob {
	h := vm.heapAt(addr)
	if h == nil {
		return nil
	}
	b := vm.blobAt(h, addr, time)
	if b == nil || b.from > time {
		old, _ := vm.former.At(addr)
		if b = old.Value; b == nil || b.from > time || b.seen < time {
			return nil
		}
	}
	if vm.logBlob(b); b.logged == nil || !b.logged.Contains(addr) {
		return nil
	}
	b.ran = time
	return b
}

// blobAt returns the one that was at an address at some point after a time, or nil.
func (vm *VM) blobAt(h *heap, addr, time uint64) *blob {
	entry, isKnown := vm.blobs.At(addr)
	known := entry.Value
	if isKnown && known.seen >= time {
		return known
	}
	before := vm.now()
	if isKnown {
		if id, _, found := vm.readBlock(known.block); found && id == known.identity {
			known.seen = before
			return known
		}
		if vm.HasEnded() {
			vm.logEnd(&known.sighting)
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
