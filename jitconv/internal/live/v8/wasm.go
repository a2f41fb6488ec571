package v8

import (
	"fmt"
	"iter"

	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/remote"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// WebAssembly's code lies outside the heap, and has no header. A frame leads to it this way:
//
//	fp-16 ─ instance ─ … ─ Foreign ─ ManagedPtrDestructor ─ shared_ptr ─ NativeModule ─ WasmCode
//
// A frame keeps its module alive, and a module never uses an address of code twice. So the WasmCode
// that covers a frame's address is the one that has run, however late it is read.

// A wasmLayout holds the few constants that V8 exports for WebAssembly.
type wasmLayout struct {
	instance, moduleObject, foreign, trustedForeign, exportData instanceType
	// toJSFrame is the marker of the wrapper through which WebAssembly calls JavaScript.
	toJSFrame object
}

func (c *constants) wasmLayout() wasmLayout {
	optional := func(class string) instanceType { return instanceType(c.or("type_"+class, uint64(noType))) }
	return wasmLayout{
		instance: optional("WasmInstanceObject"), moduleObject: optional("WasmModuleObject"),
		foreign: optional("Foreign"), trustedForeign: optional("TrustedForeign"),
		exportData: optional("WasmExportedFunctionData"),
		toJSFrame:  markerOf(c.or("frametype_WasmToJsFrame", uint64(noType))),
	}
}

// wasmModules holds what is known of a process's WebAssembly. The zero value is empty.
type wasmModules struct {
	// byAddress has each module by its NativeModule.
	byAddress map[uint64]*wasmModule
	// missed holds the addresses at which no code was found, each with the time of that sample.
	missed map[uint64]uint64
}

// The names of the code that V8 adds to a module.
const toJSName, jumpTableName = "JS:wasm-to-js", "Stub:(WebAssembly's jump table)"

var stubTraits = dump.Traits{Runtime: runtimes.V8, IsStub: true}

// isWasmExport reports whether a closure is one that JavaScript calls a module by. A builtin makes its frame.
func (r *reader) isWasmExport(closure object) bool {
	return r.typeOf(r.peek(r.functionOf(closure), functionData)) == r.wasm.exportData
}

// decodeWasm returns the code at a frame's address in the module of the frame's instance, or nil.
func (w *walk) decodeWasm(f *frame) *code {
	const codeAlignment, pause, mostMisses = 32, dump.Second / 10, 4096
	all, site := &w.modules, f.site()/codeAlignment
	if missed := all.missed[site]; f.marker != w.wasmFrame || missed != 0 && w.Time < missed+pause {
		return nil
	}
	for m := range w.modulesOf(f.closure) {
		if c := w.decodeWasmCode(m, w.wasmCodeAt(m, f.site())); c != nil && c.Contains(f.site()) {
			c.first = w.Time
			return c
		}
	}
	if all.missed == nil || len(all.missed) > mostMisses {
		all.missed = map[uint64]uint64{}
	}
	all.missed[site] = w.Time
	return nil
}

// modulesOf yields the modules that an instance or a Script leads to. The
// sizes of those objects are not known, so a neighbour's module may be among them.
func (r *reader) modulesOf(o object) iter.Seq[*wasmModule] {
	const foreignAddress, destructorWords = 8, 8
	return func(yield func(*wasmModule) bool) {
		for _, foreign := range r.foreignsOf(o) {
			for _, sharedPointer := range r.words(r.wordAt(foreign.at(foreignAddress)), destructorWords) {
				if m := r.moduleAt(r.wordAt(sharedPointer)); m != nil && !yield(m) {
					return
				}
			}
		}
	}
}

// foreignsOf returns the Foreigns in an object's fields, and in those of the instance and the module that it has.
func (r *reader) foreignsOf(o object) (foreigns []object) {
	const fieldsOfFirst, fieldsOfOthers, mostObjects = 48, 8, 8
	queue, fields := []object{o}, uint64(fieldsOfFirst)
	for i := 0; i < min(len(queue), mostObjects); i++ {
		for index := range fields {
			switch field := r.peek(queue[i], index*remote.WordSize); r.typeOf(field) {
			case r.wasm.foreign, r.wasm.trustedForeign:
				foreigns = append(foreigns, field)
			case r.wasm.instance, r.wasm.moduleObject:
				queue = append(queue, field)
			}
		}
		fields = fieldsOfOthers
	}
	return foreigns
}

// decodeWasmCode returns the code that one of a module's WasmCodes describes, or nil.
func (r *reader) decodeWasmCode(m *wasmModule, addr uint64) *code {
	const liftoff, turboFan, compared = 1, 2, 64
	h := r.heap()
	c := &code{Range: r.rangeOf(m, addr), kind: wasmCode}
	if !h.Require(c.Len() > 0) {
		return nil
	}
	h.note(addr, m.index.Offset+m.index.Size)
	index, flags := uint32(h.Number(addr, m.index)), h.Number(addr, m.flags)
	function := func(compiler string, tier runtimes.Tier) dump.Observed {
		return dump.Observed{Name: fmt.Sprintf("JS:%s-%d-%s", m.nameOf(index), index, compiler), Traits: traitsOf(tier)}
	}
	switch kind, tier := m.splitFlags(flags); {
	case kind == m.jumpTableKind:
		c.kind, c.observed = jumpTable, dump.Observed{Name: jumpTableName, Traits: stubTraits}
	case kind == wasmToJSKind:
		c.observed = dump.Observed{Name: toJSName, Traits: stubTraits}
	case kind == wasmFunctionKind && tier == liftoff && index < mostWasmFunctions:
		c.observed = function("liftoff", runtimes.Baseline)
	case kind == wasmFunctionKind && tier == turboFan && index < mostWasmFunctions:
		c.observed = function("turbofan", runtimes.Optimised)
	default:
		return nil
	}
	if c.kind != jumpTable { // which changes all the time
		h.note(c.Lo, min(c.Len(), compared))
	}
	c.observed.Bytes = h.block(c.Lo, c.Len())
	return h.finish(c)
}

// wordAt returns the word at what may be no address at all, or else 0.
func (r *reader) wordAt(addr uint64) uint64 { return r.number(addr, remote.Word(0)) }

// number is wordAt for a field of any size.
func (r *reader) number(addr uint64, f remote.Field) uint64 {
	const addressBits = 48
	probe := remote.Reader{Memory: r.pages, Failed: addr < remote.PageSize || addr>>addressBits != 0}
	return probe.Number(addr, f)
}

// words yields the address and the value of each of some words.
func (r *reader) words(start, count uint64) iter.Seq2[uint64, uint64] {
	return func(yield func(addr, value uint64) bool) {
		for i := range count {
			if addr := start + i*remote.WordSize; !yield(addr, r.wordAt(addr)) {
				return
			}
		}
	}
}
