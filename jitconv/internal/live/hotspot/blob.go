package hotspot

import (
	"fmt"
	"strings"

	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/live"
	"github.com/jitconv/jitconv/jitconv/internal/remote"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// A blobLayout describes CodeBlob (codeBlob.hpp) and its subclass nmethod (nmethod.hpp).
type blobLayout struct {
	// headerSize covers the fields of an nmethod, which has the most.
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
	if f := t.optional(pointer); f.Exists() {
		return place{pointer: f}
	}
	return place{offset: t.field(offset)}
}

// In returns the place's address. base is what an offset counts from.
func (p place) In(header []byte, base uint64) uint64 {
	if p.pointer.Exists() {
		return p.pointer.In(header)
	}
	return base + p.offset.In(header)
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
	live.Sighting
	identity
	kind blobKind

	// The rest is set once the blob has been logged.

	// frameSize is in bytes, with the return address.
	frameSize uint64
	// A method starts to build its frame at entry or osrEntry. Its code from stubs on runs without a frame.
	entry, osrEntry, stubs uint64
	// originalPC is where in the frame a deoptimised method keeps its real address.
	originalPC uint64
	// described holds the offsets that have a PcDesc, as the end of nearly each call does.
	described []uint32
}

// extent covers the blob's header and tables too.
func (id identity) extent() interval.Range {
	return interval.Range{Lo: id.block, Hi: id.block + id.size}
}

// blockHeaderSize is how much of a block tells what is in it.
func (l *layout) blockHeaderSize() uint64 { return l.heap.blockSize + l.blob.headerSize }

// identify decodes the first bytes of a block. It finds nothing in a free block, or in a half-installed method.
func (vm *jvm) identify(block uint64, start []byte) (id identity, found bool) {
	const notInstalled = 0xff
	l := &vm.layout.blob
	if vm.layout.heap.isUsed.In(start) == 0 {
		return id, false
	}
	header := start[vm.layout.heap.blockSize:]
	id = identity{block: block, size: vm.layout.heap.blockSize + l.size.In(header)}
	if id.size > remote.MaxRead {
		return id, false
	}
	id.name = vm.blobName(l.name.In(header))
	if kindOf(id.name).isMethod() {
		id.compileID = l.compileID.In(header)
		return id, l.state.In(header) != notInstalled
	}
	return id, id.name != ""
}

// blobName returns the text at an address, or "". Most blobs share a few names.
func (vm *jvm) blobName(addr uint64) string {
	const most = 1 << 12
	name, known := vm.blobNames[addr]
	if !known {
		if len(vm.blobNames) == most {
			clear(vm.blobNames)
		}
		name = vm.reader().Text(addr)
		vm.blobNames[addr] = name
	}
	return name
}

// readBlock reads and identifies a block. It also returns the blob's header.
func (vm *jvm) readBlock(block uint64) (id identity, header []byte, found bool) {
	start := vm.reader().Bytes(block, vm.layout.blockHeaderSize())
	if id, found = vm.identify(block, start); !found {
		return id, nil, false
	}
	return id, start[vm.layout.heap.blockSize:], true
}

// decode reads all of a blob. It returns nil if the blob has gone, is unfinished, or makes no sense.
func (vm *jvm) decode(b *blob) *dump.Observed {
	id, header, _ := vm.readBlock(b.block)
	if id != b.identity || header == nil {
		return nil
	}
	l, r, addr := &vm.layout.blob, vm.reader(), b.block+vm.layout.heap.blockSize
	code := &dump.Observed{Name: b.name, Traits: dump.Traits{Runtime: runtimes.JVM, IsStub: !b.kind.isMethod()}}
	code.Range = interval.Range{Lo: l.codeStart.In(header, addr), Hi: l.codeEnd.In(header, addr)}
	if code.Lo >= code.Hi || !b.extent().Covers(code.Range) {
		return nil
	}
	code.Bytes = r.Bytes(code.Lo, code.Len())
	b.frameSize = uint64(max(int32(l.frameSize.In(header)), 0)) * wordSize
	if b.kind.isMethod() {
		b.entry, b.osrEntry = l.entry.In(header, code.Lo), l.osrEntry.In(header)
		b.stubs, b.originalPC = addr+l.stubs.In(header), l.originalPC.In(header)
		vm.decodeMethod(r, b, header, code)
	}
	// The blob may have been freed while it was read.
	if id, _, _ = vm.readBlock(b.block); id != b.identity || r.Failed {
		return nil
	}
	return code
}

func (vm *jvm) decodeMethod(r *remote.Reader, b *blob, header []byte, code *dump.Observed) {
	m := vm.methodAt(vm.layout.blob.method.In(header), b.First)
	if !r.Require(m != nil) {
		return
	}
	if b.kind == nativeWrapper {
		code.Name, b.stubs = runtimes.JVMVersion(m.name, runtimes.JVMNative), code.Hi
		return
	}
	const c2Level = 4
	level := vm.layout.blob.level.In(header)
	code.Name, code.Traits.Tier = runtimes.JVMVersion(m.name, fmt.Sprint("tier", level)), runtimes.Baseline
	if level == c2Level {
		code.Traits.Tier = runtimes.Optimised
	}
	scopes := vm.readScopes(r, b, header)
	b.described, code.Rows = scopes.offsets, scopes.rows(m)
}
