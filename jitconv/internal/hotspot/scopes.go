package hotspot

import (
	"cmp"
	"math"
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
)

// A scopeLayout says where a compiled method has its three tables. Its descriptors give offsets in
// its code a scope each. A scope is a place in a method, and the scope that this was inlined at.
// The metadata lists those methods.
type scopeLayout struct {
	descriptorSize           uint64
	codeOffset, scope        field
	descriptors, scopes      place
	metadata, descriptorsEnd field
	// From JDK 23 on, the tables move out of the blob one by one.
	immutable, immutableSize field
	data                     field
	mutable, mutableSize     field
	relocationSize           field
}

func newScopeLayout(t *tables) scopeLayout {
	l := scopeLayout{
		descriptorSize: t.sizeOf("PcDesc"),
		codeOffset:     t.field("PcDesc::_pc_offset"),
		scope:          t.field("PcDesc::_scope_decode_offset"),
		descriptors:    place{offset: t.field("nmethod::_scopes_pcs_offset")},
		scopes:         newPlace(t, "nmethod::_scopes_data_begin", "nmethod::_scopes_data_offset"),
		immutable:      t.optional("nmethod::_immutable_data"),
		mutable:        t.optional("CodeBlob::_mutable_data"),
	}
	if l.immutable.exists() {
		l.immutableSize, l.data = t.field("nmethod::_immutable_data_size"), t.field("CodeBlob::_data_offset")
	} else {
		l.descriptorsEnd = t.field("nmethod::_dependencies_offset")
	}
	if l.mutable.exists() {
		l.mutableSize, l.relocationSize = t.field("CodeBlob::_mutable_data_size"), t.field("CodeBlob::_relocation_size")
	} else {
		l.metadata = t.field("nmethod::_metadata_offset")
	}
	return l
}

// tablesOf returns where those of a blob lie, given its address and its end.
func (l *scopeLayout) tablesOf(header []byte, addr, end uint64) (descriptors, scopes, metadata interval.Range) {
	if !l.immutable.exists() {
		metadata.Lo, scopes.Lo, descriptors.Lo = addr+l.metadata.in(header), l.scopes.in(header, addr), l.descriptors.in(header, addr)
		metadata.Hi, scopes.Hi, descriptors.Hi = scopes.Lo, descriptors.Lo, addr+l.descriptorsEnd.in(header)
		return descriptors, scopes, metadata
	}
	immutable := l.immutable.in(header)
	descriptors.Lo, scopes.Lo = l.descriptors.in(header, immutable), l.scopes.in(header, immutable)
	descriptors.Hi, scopes.Hi = scopes.Lo, immutable+l.immutableSize.in(header)
	metadata = interval.Range{Lo: addr + l.data.in(header) + l.metadata.in(header), Hi: end}
	if mutable := l.mutable.in(header); l.mutable.exists() {
		metadata = interval.Range{Lo: mutable + l.relocationSize.in(header), Hi: mutable + l.mutableSize.in(header)}
	}
	return descriptors, scopes, metadata
}

// scopeTables are those of one compiled method.
type scopeTables struct {
	vm *VM
	// since is when it was first seen. What was known of a method before that may be stale.
	since uint64
	// offsets holds those in the code that have a scope, and scopeAt where that lies in scopes.
	offsets, scopeAt []uint32
	scopes, metadata []byte

	decoded map[uint32]*dump.Line
	calls   map[dump.Call]*dump.Call
}

// readScopes fails r unless the descriptors are complete. The JVM writes them last.
func (vm *VM) readScopes(r *reader, b *blob, header []byte) *scopeTables {
	l := &vm.layout.scopes
	descriptors, scopes, metadata := l.tablesOf(header, b.block+vm.layout.heap.blockSize, b.extent().Hi)
	t := &scopeTables{vm: vm, since: b.first, decoded: map[uint32]*dump.Line{}, calls: map[dump.Call]*dump.Call{}}
	t.scopes, t.metadata = r.bytes(scopes.Lo, scopes.Len()), r.bytes(metadata.Lo, metadata.Len())
	previous := int32(math.MinInt32)
	for descriptor := range slices.Chunk(r.bytes(descriptors.Lo, descriptors.Len()), int(l.descriptorSize)) {
		offset, scope := int32(l.codeOffset.in(descriptor)), uint32(l.scope.in(descriptor))
		if scope != 0 && r.require(offset >= max(previous, 0) && int(scope) < len(t.scopes)) {
			t.offsets, t.scopeAt = append(t.offsets, uint32(offset)), append(t.scopeAt, scope)
		}
		// The first is a sentinel.
		r.require(previous != math.MinInt32 || offset == -1)
		previous = offset
	}
	return t
}

// rows returns the source positions of m's code. A descriptor stands at the end of the code that it
// describes. Its row includes that end, since a sample has the address after the instruction that took the time.
func (t *scopeTables) rows(m *method) (rows []dump.Line) {
	start := m.at(0)
	add := func(row dump.Line, offset uint32) {
		if len(rows) > 0 && rows[len(rows)-1].Call == row.Call && rows[len(rows)-1].Line == row.Line {
			return
		}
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

// position returns that of a scope in outermost's code, or nil if it makes no sense.
func (t *scopeTables) position(at uint32, outermost *method, depth int) *dump.Line {
	row, known := t.decoded[at]
	if !known && depth < dump.MaxDepth {
		row = t.decode(at, outermost, depth)
		t.decoded[at] = row
	}
	return row
}

func (t *scopeTables) decode(at uint32, outermost *method, depth int) *dump.Line {
	numbers := packed{t.scopes[at:], t.vm.layout.numberBias()}
	caller, index, bciPlusOne := numbers.next(), numbers.next(), numbers.next()
	m := t.vm.methodAt(field{(uint64(index) - 1) * wordSize, wordSize}.in(t.metadata), t.since)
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

// packed is numbers of one to five bytes each. It gives zeros at its end.
type packed struct {
	rest []byte
	bias byte
}

func (p *packed) byte() (b byte) {
	if len(p.rest) > 0 {
		b, p.rest = p.rest[0], p.rest[1:]
	}
	return b
}

func (p *packed) next() (n uint32) {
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
func (p *packed) signed() uint32 {
	n := p.next()
	return n>>1 ^ -(n & 1)
}
