package v8

import (
	"cmp"
	"fmt"

	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/remote"
)

// A function is what a SharedFunctionInfo says: that which all closures of one function have in common.
type function struct {
	name   string
	script *script
	// start is the offset of its parameters in the script.
	start, end int
}

// function decodes a SharedFunctionInfo that has been compiled.
func (h *heap) function(shared object) *function {
	h.Require(h.typeOf(shared) == h.types.function)
	f := &function{script: h.script(h.fieldOfType(shared, h.functionScript, h.types.script))}
	h.readScope(f, h.fieldOfType(shared, h.functionScope, h.types.scope))
	h.checkName(f, shared)
	return f
}

// noteFunction adds the facts that tell a function from any later one at its address.
func (h *heap) noteFunction(shared object) {
	h.note(shared.at(h.functionScope), h.functionScript+remote.WordSize-h.functionScope)
	h.note(h.field(shared, h.functionScript).at(h.scriptName+scriptID), remote.WordSize)
}

// readScope reads a ScopeInfo, as V8's objects/scope-info.tq has it:
//
//	flags, number of parameters, number of locals
//	start, end                        from Node 24 on
//	the names of the locals           or one hash table, if they are many
//	a word for each local
//	the function's name, and its slot
//	the name that V8 has inferred     but not for the top level of a script
//	start, end                        up to Node 22
func (h *heap) readScope(f *function, scope object) {
	const manyLocals = 75
	slot := func(index uint64) object { return h.field(scope, (1+index)*remote.WordSize) }
	locals := uint64(max(slot(h.scopeLocalCount).smi(), 0))
	names := locals
	if locals >= manyLocals {
		names = 1
	}
	tail := h.scopeLocals + names + locals
	bounds, inferred := h.scopeLocalCount+1, slot(tail+2)
	if bounds == h.scopeLocals {
		if bounds = tail + 2; !inferred.isSmi() {
			bounds++
		}
	}
	f.start, f.end = slot(bounds).smi(), slot(bounds+1).smi()
	h.Require(slot(bounds).isSmi() && slot(bounds+1).isSmi() && f.start <= f.end)
	if isFunction := slot(tail + 1).isSmi(); isFunction { // a module has one word more before its locals
		f.name = cmp.Or(h.name(slot(tail)), h.name(inferred))
	}
}

// spell returns the function's name as V8's own dump has it, with the mark of a tier.
func (f *function) spell(tier string) string {
	at := f.script.at(f.start)
	if f.script.ran != nil { // the function may be a loader's wrapper
		at.Line, at.Column = max(at.Line, 1), max(at.Column, 1)
	}
	return fmt.Sprintf("JS:%s%s %s:%d:%d", tier, f.name, f.script.name, at.Line, at.Column)
}

// at returns the row for an offset in the script. It has no line unless the offset lies in the function.
func (f *function) at(offset int) dump.Line {
	if offset < f.start || offset > f.end {
		offset = noOffset
	}
	return f.script.at(offset)
}

// bytecodeIn returns the BytecodeArray that an object is or runs, or 0.
func (r *reader) bytecodeIn(o object) object {
	if r.typeOf(o) == r.types.code {
		o = r.peek(o, r.codeData)
	}
	if r.typeOf(o) == r.types.interpreterData {
		o = r.peek(o, wrapped)
	}
	if r.typeOf(o) != r.types.bytecode {
		return 0
	}
	return o
}

// bytecodeOf returns that of what may be a SharedFunctionInfo, or 0.
func (r *reader) bytecodeOf(shared object) object {
	if r.typeOf(shared) != r.types.function {
		return 0
	}
	return r.bytecodeIn(r.peek(shared, functionData))
}
