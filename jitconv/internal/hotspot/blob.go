package hotspot

import (
	"fmt"
	"strings"

	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

type blobLayout struct {
	// headerSize covers the fields of a compiled method, which has the most.
	headerSize               uint64
	name, size, frameSize    field
	codeStart, codeEnd       place
	method, compileID, level field
	state, stubs, originalPC field
	entry                    place
	osrEntry                 field
}

// A place is an address in a blob, which some versions keep as a pointer and others as an offset.
type place struct{ pointer, offset field }

func newPlace(t *tables, pointer, offset string) place {
	if f := t.optional(pointer); f.exists() {
		return place{pointer: f}
	}
	return place{offset: t.field(offset)}
}

// in returns the address, given the one that an offset counts from.
func (p place) in(header []byte, base uint64) uint64 {
	if p.pointer.exists() {
		return p.pointer.in(header)
	}
	return base + p.offset.in(header)
}

func newBlobLayout(t *tables) blobLayout {
	return blobLayout{
		headerSize: t.sizeOf("nmethod"),
		name:       t.field("CodeBlob::_name"),
		size:       t.field("CodeBlob::_size"),
		frameSize:  t.field("CodeBlob::_frame_size"),
		codeStart:  newPlace(t, "CodeBlob::_code_begin", "CodeBlob::_code_offset"),
		codeEnd:    newPlace(t, "CodeBlob::_code_end", "CodeBlob::_data_offset"),
		method:     t.field("nmethod::_method"),
		compileID:  t.field("nmethod::_compile_id"),
		level:      t.field("nmethod::_comp_level"),
		state:      t.field("nmethod::_state"),
		stubs:      t.field("nmethod::_stub_offset"),
		originalPC: t.field("nmethod::_orig_pc_offset"),
		entry:      newPlace(t, "nmethod::_verified_entry_point", "nmethod::_verified_entry_offset"),
		osrEntry:   t.field("nmethod::_osr_entry_point"),
	}
}

type blobKind uint8

const (
	stub blobKind = iota
	interpreter
	compiled
	// nativeWrapper is compiled code that calls a native method.
	nativeWrapper
	// scratch is where a compiler works. Its code never runs there.
	scratch
)

func kindOf(name string) blobKind {
	switch {
	case name == "nmethod":
		return compiled
	case name == "native nmethod":
		return nativeWrapper
	case name == runtimes.JVMInterpreter:
		return interpreter
	case strings.Contains(name, "CodeBuffer"), strings.HasPrefix(name, "Compile::"):
		return scratch
	}
	return stub
}

func (k blobKind) isMethod() bool { return k == compiled || k == nativeWrapper }

// An identity tells a blob from all that were at its address before, or will be.
type identity struct {
	block, size uint64
	name        string
	compileID   uint64
}

// A blob is one piece of code in the code cache.
type blob struct {
	sighting
	identity
	kind blobKind

	// The rest is set once it has been logged.

	// frameSize is in bytes, with the return address.
	frameSize uint64
	// entries are where a method starts to build its frame. Its code from stubs on has none.
	entry, osrEntry, stubs uint64
	// originalPC is where in the frame a deoptimised method keeps its real address.
	originalPC uint64
	// described holds the offsets at which the compiler has described the frame, as it does after each call.
	described []uint32
}

// extent covers the blob's header and tables too.
func (id identity) extent() interval.Range {
	return interval.Range{Lo: id.block, Hi: id.block + id.size}
}

// blockHeaderSize is how much of a block tells what is in it.
func (l *layout) blockHeaderSize() uint64 { return l.heap.blockSize + l.blob.headerSize }

// identify takes the start of a block. It finds nothing in a free one, or while a method is being installed.
func (vm *VM) identify(block uint64, start []byte) (id identity, found bool) {
	const notInstalled = 0xff
	l := &vm.layout.blob
	if vm.layout.heap.isUsed.in(start) == 0 {
		return id, false
	}
	header := start[vm.layout.heap.blockSize:]
	id = identity{block: block, size: vm.layout.heap.blockSize + l.size.in(header)}
	if id.size > maxRead {
		return id, false
	}
	id.name = vm.blobName(l.name.in(header))
	if kindOf(id.name).isMethod() {
		id.compileID = l.compileID.in(header)
		return id, l.state.in(header) != notInstalled
	}
	return id, id.name != ""
}

// blobName returns the text at an address, or "". Most blobs share a few names.
func (vm *VM) blobName(addr uint64) string {
	const most = 1 << 12
	name, known := vm.blobNames[addr]
	if !known {
		if len(vm.blobNames) == most {
			clear(vm.blobNames)
		}
		name = vm.reader().text(addr)
		vm.blobNames[addr] = name
	}
	return name
}

// readBlock is identify for one that has not been read yet. It also returns the blob's header.
func (vm *VM) readBlock(block uint64) (id identity, header []byte, found bool) {
	start := vm.reader().bytes(block, vm.layout.blockHeaderSize())
	if id, found = vm.identify(block, start); !found {
		return id, nil, false
	}
	return id, start[vm.layout.heap.blockSize:], true
}

// decode reads all of a blob. It returns nil if that has gone, is unfinished, or makes no sense.
func (vm *VM) decode(b *blob) *dump.Observed {
	id, header, _ := vm.readBlock(b.block)
	if id != b.identity || header == nil {
		return nil
	}
	l, r, addr := &vm.layout.blob, vm.reader(), b.block+vm.layout.heap.blockSize
	code := &dump.Observed{Name: b.name}
	code.Range = interval.Range{Lo: l.codeStart.in(header, addr), Hi: l.codeEnd.in(header, addr)}
	if code.Lo >= code.Hi || !b.extent().Covers(code.Range) {
		return nil
	}
	code.Bytes = r.bytes(code.Lo, code.Len())
	b.frameSize = uint64(max(int32(l.frameSize.in(header)), 0)) * wordSize
	if b.kind.isMethod() {
		b.entry, b.osrEntry = l.entry.in(header, code.Lo), l.osrEntry.in(header)
		b.stubs, b.originalPC = addr+l.stubs.in(header), l.originalPC.in(header)
		vm.decodeMethod(r, b, header, code)
	}
	// It may have been freed while it was read.
	if id, _, _ = vm.readBlock(b.block); id != b.identity || r.failed {
		return nil
	}
	return code
}

func (vm *VM) decodeMethod(r *reader, b *blob, header []byte, code *dump.Observed) {
	m := vm.methodAt(vm.layout.blob.method.in(header), b.first)
	if !r.require(m != nil) {
		return
	}
	if b.kind == nativeWrapper {
		code.Name, b.stubs = runtimes.JVMVersion(m.name, runtimes.JVMNative), code.Hi
		return
	}
	code.Name = runtimes.JVMVersion(m.name, fmt.Sprint("tier", vm.layout.blob.level.in(header)))
	scopes := vm.readScopes(r, b, header)
	b.described, code.Rows = scopes.offsets, scopes.rows(m)
}
