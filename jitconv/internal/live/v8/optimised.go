package v8

import (
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/remote"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// A scope is a function's own code, or that of one call which was inlined into it.
type scope struct {
	*function
	// call is nil for the outermost.
	call  *dump.Call
	depth int
}

func (s scope) at(offset int) dump.Line {
	row := s.function.at(offset)
	row.Call = s.call
	return row
}

// readOptimised describes code from Maglev or TurboFan, by its DeoptimizationData.
func (h *heap) readOptimised(c *code, o object, tier string) {
	data := h.field(o, h.codeData)
	c.kind, c.function = optimised, h.element(data, h.deoptFunction)
	// No two compilations have the same id. The function is a fact since the collector may move it.
	h.note(data.at(elementAt(h.deoptID)), elementAt(h.deoptFunction+1)-elementAt(h.deoptID))
	if h.typeOf(c.function) == h.types.functionWrapper {
		h.note(c.function.at(wrapped), remote.WordSize)
	}
	c.function = h.unwrap(c.function)
	f := h.function(c.function)
	if bytecode := h.bytecodeOf(c.function); bytecode != 0 {
		h.checkPositions(f, bytecode)
	}
	positions := decodePositions(h.tableIn(h.field(o, h.codePositions)), h.fit.positionShift)
	c.describe(tier, runtimes.Optimised, h.scopesIn(data, f), positions)
}

func (h *heap) unwrap(shared object) object {
	if h.typeOf(shared) == h.types.functionWrapper {
		return h.field(shared, wrapped)
	}
	return shared
}

// An InliningPosition has the position of a call, and the index of the called function among the literals.
const inliningSize = 16

var inliningPosition, inliningLiteral = remote.Word(0), remote.Field{Offset: 8, Size: 4}

// scopesIn returns the outermost scope, and then that of each inlined call.
func (h *heap) scopesIn(data object, outermost *function) []scope {
	const mostCalls, itself = 1 << 16, -1
	scopes, literals := []scope{{function: outermost}}, h.element(data, h.deoptLiterals)
	functions := map[int32]*function{itself: outermost}
	for inlining := range slices.Chunk(h.tableIn(h.element(data, h.deoptInlinings)), inliningSize) {
		from, literal := unpackPosition(inliningPosition.In(inlining)), int32(inliningLiteral.In(inlining))
		if !h.Require(from.inlining+1 < len(scopes) && len(scopes) <= mostCalls) {
			break
		}
		if functions[literal] == nil {
			functions[literal] = h.inlinedFunction(h.unwrap(h.element(literals, uint64(literal)).strong()))
		}
		caller, f := scopes[from.inlining+1], functions[literal]
		call := &dump.Call{Function: dump.Text(f.spell("")), Script: f.script.ran, From: caller.at(from.script)}
		scopes = append(scopes, scope{f, call, caller.depth + 1})
		h.Require(caller.depth < dump.MaxDepth)
	}
	return scopes
}

// inlinedFunction also takes a function of WebAssembly, which has a name in place of a ScopeInfo.
func (h *heap) inlinedFunction(shared object) *function {
	if name := h.peek(shared, h.functionScope); h.typeOf(shared) == h.types.function && h.isString(name) {
		return &function{name: h.name(name), script: new(script)}
	}
	return h.function(shared)
}
