package hotspot

import (
	"io"
	"strings"

	"github.com/jitconv/jitconv/jitconv/internal/arch"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/live"
	"github.com/jitconv/jitconv/jitconv/internal/remote"
)

// An image is the memory of a made-up JVM, with tables that describe it.
type image struct {
	version int
	data    []byte
	exports live.Symbols
	// fields holds them as Class::name.
	fields         map[string]field
	sizes          map[string]uint64
	structs, types [][]uint64
	// cache is the one code heap, and segments its map.
	cache, segments      uint64
	interpreter          uint64
	callStubReturn, heap uint64
	clock                uint64
}

const (
	imageBase    = 0x10000
	segmentSize  = 512
	segmentCount = 16
)

func (im *image) ReadAt(into []byte, addr int64) (int, error) {
	at := uint64(addr) - imageBase
	if at > uint64(len(im.data)) || len(into) > len(im.data[at:]) {
		return 0, io.ErrUnexpectedEOF
	}
	return copy(into, im.data[at:]), nil
}

func (im *image) ReadPieces(pieces []remote.Piece) int {
	for i, p := range pieces {
		if _, err := im.ReadAt(p.Data, int64(p.Addr)); err != nil {
			return i
		}
	}
	return len(pieces)
}

// reserve returns the address of some zeros. The image's first word says how much is in use.
func (im *image) reserve(size uint64) uint64 {
	used := max(order.Uint64(im.data), wordSize)
	order.PutUint64(im.data, used+(size+wordSize)&^(wordSize-1))
	return imageBase + used
}

func (im *image) write(addr uint64, data []byte) { copy(im.data[addr-imageBase:], data) }

func (im *image) add(data []byte) uint64 {
	addr := im.reserve(uint64(len(data)))
	im.write(addr, data)
	return addr
}

func (im *image) text(s string) uint64 { return im.add([]byte(s)) }

func words(values ...uint64) (b []byte) {
	for _, v := range values {
		b = order.AppendUint64(b, v)
	}
	return b
}

// values gives fields their values by name. Those that a version lacks are left out.
type values map[string]uint64

func (im *image) set(object uint64, class string, all values) uint64 {
	for name, value := range all {
		if f, exists := im.fields[class+"::"+name]; exists {
			im.write(object+f.Offset, words(value)[:f.Size])
		}
	}
	return object
}

func (im *image) object(class string, all values) uint64 {
	return im.set(im.reserve(im.sizes[class]), class, all)
}

// declare adds a class. Each of its members is NAME or NAME:TYPE, and a static one starts with a star.
func (im *image) declare(class, base, members string) {
	size := im.sizes[base]
	for member := range strings.FieldsSeq(members) {
		member, isStatic := strings.CutPrefix(member, "*")
		name, typeName, _ := strings.Cut(member, ":")
		width := max(im.sizes[typeName], 1)
		if typeName == "" {
			width = wordSize
		}
		f, row := field{Offset: size, Size: min(width, wordSize)}, []uint64{im.text(class), im.text(name), im.text(typeName), size, 0}
		if isStatic {
			f.Offset = im.reserve(width)
			row[3], row[4] = 0, f.Offset
		} else {
			size += width
		}
		im.fields[class+"::"+name], im.structs = f, append(im.structs, row)
	}
	im.declareType(class, base, (size+wordSize-1)&^(wordSize-1))
}

func (im *image) declareType(name, base string, size uint64) {
	im.sizes[name], im.types = size, append(im.types, []uint64{im.text(name), im.text(base), size})
}

func (im *image) exportTable(kind string, rows [][]uint64, columns ...string) {
	export := func(name string, value uint64) {
		im.exports[exportPrefix+kind+name] = interval.Range{Lo: im.add(words(value))}
	}
	var table []byte
	for _, row := range append(rows, make([]uint64, len(columns))) {
		table = append(table, words(row...)...)
	}
	export("s", im.add(table))
	export("EntryArrayStride", uint64(len(columns))*wordSize)
	for i, name := range columns {
		export("Entry"+name+"Offset", uint64(i)*wordSize)
	}
}

// declareAll has one of each of the layouts that HotSpot has had.
func (im *image) declareAll() {
	either := func(of8, of17, of25 string) string { return map[int]string{8: of8, 17: of17, 25: of25}[im.version] }
	im.declareType("u1", "", 1)
	im.declareType("u2", "", 2)
	im.declareType("int", "", 4)
	im.declare("Abstract_VM_Version", "", "*_vm_major_version:int")
	im.declare("StubRoutines", "", "*_call_stub_return_address")
	im.declare("AbstractInterpreter", "", "*_code")
	im.declare("StubQueue", "", "_stub_buffer _queue_end:int")
	im.declare("InterpreterCodelet", "", "_size:int _description")
	im.declare(either("Flag", "JVMFlag", "JVMFlag"), "", "*flags *numFlags _name _addr")

	im.declare("CodeCache", "", either("*_heap", "*_heaps", "*_heaps"))
	im.declare("GrowableArrayBase", "", "_len:int")
	im.declare("GrowableArray<int>", "GrowableArrayBase", "_data")
	im.declare("VirtualSpace", "", "_low _high _high_boundary")
	im.declare("CodeHeap", "", "_memory:VirtualSpace _segmap:VirtualSpace _log2_segment_size:int")
	im.declare("HeapBlock::Header", "", "_length:int _used:u1")
	im.declare("HeapBlock", "", "_header:HeapBlock::Header")
	im.declare("CodeBlob", "", "_name _size:int _frame_size:int "+either("_code_offset:int _data_offset:int", "_code_begin _code_end",
		"_code_offset:int _data_offset:int _mutable_data _mutable_data_size:int _relocation_size:int"))
	im.declare("nmethod", "CodeBlob", "_method _compile_id:int _comp_level:u1 _state:u1 _stub_offset:int _orig_pc_offset:int "+
		"_osr_entry_point _scopes_pcs_offset:int "+either(
		"_verified_entry_point _metadata_offset:int _scopes_data_offset:int _dependencies_offset:int",
		"_verified_entry_point _metadata_offset:int _scopes_data_begin _dependencies_offset:int",
		"_verified_entry_offset:u2 _immutable_data _immutable_data_size:int _scopes_data_offset:int"))
	im.declare("PcDesc", "", "_pc_offset:int _scope_decode_offset:int")

	im.declare("Universe", "", "*_collectedHeap")
	im.declare("CollectedHeap", "", "_total_collections:int")
	im.declare("Method", "", "_constMethod")
	im.declare("ConstMethod", "", "_constants _constMethod_size:int _code_size:u2 _name_index:u2 _signature_index:u2 _max_stack:u2 "+
		either("_flags:u2", "_flags:u2", "_flags._flags:int"))
	im.declare("ConstantPool", "", "_pool_holder _tags _length:int "+either("", "_source_file_name_index:u2", "_source_file_name_index:u2"))
	im.declare("Array<u1>", "", "_length:int _data:u1")
	im.declare("Klass", "", "_name")
	im.declare("InstanceKlass", "Klass", either("_source_file_name_index:u2", "", ""))
	im.declare("Symbol", "", "_length:u2 _body:u1")
	im.exportTable("Struct", im.structs, "TypeName", "FieldName", "TypeString", "Offset", "Address")
	im.exportTable("Type", im.types, "TypeName", "SuperclassName", "Size")
}

var versions = []int{8, 17, 25}

// newImage returns a JVM that has started. Its first two segments hold the call stub and the interpreter.
func newImage(version int) *image {
	im := &image{
		version: version, data: make([]byte, 8*remote.PageSize), clock: 10 * dump.Second,
		exports: live.Symbols{}, fields: map[string]field{}, sizes: map[string]uint64{},
	}
	im.declareAll()
	im.cache = im.reserve(segmentCount * segmentSize)
	im.segments = im.add([]byte(strings.Repeat("\xff", segmentCount)))
	heap := im.object("CodeHeap", values{"_log2_segment_size": 9, "_segmap": im.segments})
	end := im.cache + segmentCount*segmentSize
	im.set(heap, "VirtualSpace", values{"_low": im.cache, "_high": end, "_high_boundary": end})
	heaps := im.set(im.object("GrowableArray<int>", values{"_data": im.add(words(heap))}), "GrowableArrayBase", values{"_len": 1})
	im.set(0, "CodeCache", values{"_heap": heap, "_heaps": heaps})
	im.set(0, "Abstract_VM_Version", values{"_vm_major_version": uint64(map[int]int{8: 25, 17: 17, 25: 25}[version])})

	im.heap = im.object("CollectedHeap", nil)
	im.set(0, "Universe", values{"_collectedHeap": im.heap})

	im.callStubReturn = im.installStub(0, "StubRoutines (1)", make([]byte, 32)) + 16
	im.set(0, "StubRoutines", values{"_call_stub_return_address": im.callStubReturn})
	im.interpreter = im.installStub(1, "Interpreter", make([]byte, 64))
	return im
}

func (im *image) open() (*jvm, *recordedLog, error) {
	now := func() uint64 { return im.clock }
	log := &recordedLog{lost: map[uint64]uint64{}}
	p := &live.Process{
		Memory: im, Machine: arch.Named("x86-64"), Symbols: im.exports,
		Log: live.NewLog(log, now, im.clock), Tell: func(string) {},
	}
	l, err := learn(p)
	if err != nil {
		return nil, nil, err
	}
	reader, err := l.Attach(p)
	vm, _ := reader.(*jvm)
	return vm, log, err
}

type recordedLog struct {
	loads []*dump.Observed
	// lost holds the last certain time of code by its address.
	lost map[uint64]uint64
}

func (l *recordedLog) Load(code *dump.Observed)               { l.loads = append(l.loads, code) }
func (l *recordedLog) Lose(code *dump.Observed, after uint64) { l.lost[code.Lo] = after }
