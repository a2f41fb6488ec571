package hotspot

import (
	"cmp"
	"math"
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/remote"
)

// A scopeLayout says where an nmethod has its three tables of debug data. A PcDesc (pcDesc.hpp) gives a scope
// to an offset in the code. A scope (scopeDesc.hpp) is a place in a method, and the scope that this method
// was inlined at. The metadata table lists the methods.
type scopeLayout struct {
	pcDescSize           uint64
	codeOffset, scope    field
	pcDescs, scopes      place
	metadata, pcDescsEnd field
	// From JDK 23 on, the tables move out of the blob one by one.
	immutable, immutableSize field
	data                     field
	mutable, mutableSize     field
	relocationSize           field
}

func newScopeLayout(t *tables) scopeLayout {
	l := scopeLayout{
		pcDescSize: t.sizeOf("PcDesc"),
		codeOffset: t.field("PcDesc::_pc_offset"),
		scope:      t.field("PcDesc::_scope_decode_offset"),
		pcDescs:    place{offset: t.field("nmethod::_scopes_pcs_offset")},
		scopes:     newPlace(t, "nmethod::_scopes_data_begin", "nmethod::_scopes_data_offset"),
		immutable:  t.optional("nmethod::_immutable_data"),
		mutable:    t.optional("CodeBlob::_mutable_data"),
	}
	if l.immutable.Exists() {
		l.immutableSize, l.data = t.field("nmethod::_immutable_data_size"), t.field("CodeBlob::_data_offset")
	} else {
		l.pcDescsEnd = t.field("nmethod::_dependencies_offset")
	}
	if l.mutable.Exists() {
		l.mutableSize, l.relocationSize = t.field("CodeBlob::_mutable_data_size"), t.field("CodeBlob::_relocation_size")
	} else {
		l.metadata = t.field("nmethod::_metadata_offset")
	}
	return l
}

// tablesOf returns where the three tables lie, given a blob's header, its address and its end.
func (l *scopeLayout) tablesOf(header []byte, addr, end uint64) (pcDescs, scopes, metadata interval.Range) {
	if !l.immutable.Exists() {
		metadata.Lo = addr + l.metadata.In(header)
		scopes.Lo, pcDescs.Lo = l.scopes.In(header, addr), l.pcDescs.In(header, addr)
		metadata.Hi, scopes.Hi, pcDescs.Hi = scopes.Lo, pcDescs.Lo, addr+l.pcDescsEnd.In(header)
		return pcDescs, scopes, metadata
	}
	immutable := l.immutable.In(header)
	pcDescs.Lo, scopes.Lo = l.pcDescs.In(header, immutable), l.scopes.In(header, immutable)
	pcDescs.Hi, scopes.Hi = scopes.Lo, immutable+l.immutableSize.In(header)
	metadata = interval.Range{Lo: addr + l.data.In(header) + l.metadata.In(header), Hi: end}
	if mutable := l.mutable.In(header); l.mutable.Exists() {
		metadata = interval.Range{Lo: mutable + l.relocationSize.In(header), Hi: mutable + l.mutableSize.In(header)}
	}
	return pcDescs, scopes, metadata
}

// scopeTables are the debug data of one nmethod.
type scopeTables struct {
	vm *jvm
	// since is when the nmethod was first seen. What was known of a method before then may be stale.
	since uint64
	// offsets holds the places in the code that have a scope, and scopeAt where each scope lies in scopes.
	offsets, scopeAt []uint32
	scopes, metadata []byte

	decoded map[uint32]*dump.Line
	calls   map[dump.Call]*dump.Call
}

// readScopes fails r unless the PcDescs are complete. The JVM writes them last.
func (vm *jvm) readScopes(r *remote.Reader, b *blob, header []byte) *scopeTables {
	l := &vm.layout.scopes
	pcDescs, scopes, metadata := l.tablesOf(header, b.block+vm.layout.heap.blockSize, b.extent().Hi)
	t := &scopeTables{vm: vm, since: b.First, decoded: map[uint32]*dump.Line{}, calls: map[dump.Call]*dump.Call{}}
	t.scopes, t.metadata = r.Bytes(scopes.Lo, scopes.Len()), r.Bytes(metadata.Lo, metadata.Len())
	previous := int32(math.MinInt32)
	for pcDesc := range slices.Chunk(r.Bytes(pcDescs.Lo, pcDescs.Len()), int(l.pcDescSize)) {
		offset, scope := int32(l.codeOffset.In(pcDesc)), uint32(l.scope.In(pcDesc))
		if scope != 0 && r.Require(offset >= max(previous, 0) && int(scope) < len(t.scopes)) {
			t.offsets, t.scopeAt = append(t.offsets, uint32(offset)), append(t.scopeAt, scope)
		}
		// The first PcDesc is a sentinel.
		r.Require(previous != math.MinInt32 || offset == -1)
		previous = offset
	}
	return t
}

// rows returns the source positions of m's code. A PcDesc stands at the end of the code that it describes.
// Its row includes that end, since a sample has the address after the instruction that took the time.
func (t *scopeTables) rows(m *method) (rows []dump.Line) {
	start := m.at(0)
	var previous dump.Line
	add := func(row dump.Line, offset uint32) {
		if len(rows) > 0 && row == previous {
			return
		}
		previous = row
		row.Offset = uint64(offset)
		rows = append(rows, row)
	}
	from := uint32(0)
	for i, last := range t.offsets {
		if last >= from {
			add(*cmp.Or(t.position(t.scopeAt[i], m, 0), &start), from)
		}
		from = last + 1
	}
	add(start, from)
	return rows
}

// position returns the source position of a scope in outermost's code, or nil if the scope makes no sense.
func (t *scopeTables) position(at uint32, outermost *method, depth int) *dump.Line {
	row, known := t.decoded[at]
	if !known && depth < dump.MaxDepth {
		row = t.decode(at, outermost, depth)
		t.decoded[at] = row
	}
	return row
}

func (t *scopeTables) decode(at uint32, outermost *method, depth int) *dump.Line {
	numbers := unsigned5{t.scopes[at:], t.vm.layout.numberBias}
	caller, index, bciPlusOne := numbers.next(), numbers.next(), numbers.next()
	m := t.vm.methodAt(remote.Word((uint64(index)-1)*wordSize).In(t.metadata), t.since)
	if m == nil || caller >= at || caller == 0 && m.name != outermost.name {
		return nil
	}
	row := m.at(max(bciPlusOne, 1) - 1)
	if caller == 0 {
		return &row
	}
	from := t.position(caller, outermost, depth+1)
	if from == nil {
		return nil
	}
	call := dump.Call{Function: dump.Text(m.name), From: *from}
	if t.calls[call] == nil {
		t.calls[call] = &call
	}
	row.Call = t.calls[call]
	return &row
}

// unsigned5 reads HotSpot's UNSIGNED5 numbers, of one to five bytes each. It gives zeros at its end.
type unsigned5 struct {
	rest []byte
	bias byte
}

func (p *unsigned5) byte() (b byte) {
	if len(p.rest) > 0 {
		b, p.rest = p.rest[0], p.rest[1:]
	}
	return b
}

func (p *unsigned5) next() (n uint32) {
	const longest, continued, bitsPerByte = 5, 192, 6
	for i := 0; i < longest && len(p.rest) > 0; i++ {
		b := p.byte()
		n += uint32(b-p.bias) << (bitsPerByte * i)
		if b < continued {
			break
		}
	}
	return n
}

// signed returns a number whose lowest bit is its sign.
func (p *unsigned5) signed() uint32 {
	n := p.next()
	return n>>1 ^ -(n & 1)
}
