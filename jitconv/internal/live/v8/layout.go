package v8

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/jitconv/jitconv/jitconv/internal/live"
	"github.com/jitconv/jitconv/jitconv/internal/remote"
)

// constantPrefix starts the names that V8's tools/gen-postmortem-metadata.py gives to its constants.
const constantPrefix = "v8dbg_"

// A layout is what has been learned of one build of V8.
// Unless a comment says otherwise, a number is the offset of a field.
type layout struct {
	machine  *machine
	builtins *builtins
	types    types
	fit      fit
	wasm     wasmLayout
	weak     weakTypes

	mapType, closureFunction, functionScope, functionScript uint64
	// scopeLocalCount and scopeLocals are indexes in a ScopeInfo.
	scopeLocalCount, scopeLocals              uint64
	scriptSource, scriptName, scriptEvaluator uint64

	bytecodeData, bytecodePositions uint64
	// bytecodeSizes is the table Bytecodes::kBytecodeSizes, or nil if the binary has been stripped of its symbol.
	bytecodeSizes []byte

	// streamHeader is the size of an InstructionStream without its instructions.
	streamHeader uint64
	// codeData is that of the deoptimisation data, or in baseline code of the bytecode.
	codeData, codePositions, codeStream, codeFlags, codeSize uint64
	// baselineKind is that CodeKind. Maglev's and TurboFan's follow it.
	baselineKind uint64
	// These are indexes in the deoptimisation data.
	deoptLiterals, deoptID, deoptFunction, deoptInlinings uint64

	regExpSource, regExpDataSource uint64
	// These are the markers of two types of frame.
	regExpFrame, wasmFrame object
}

// types holds the InstanceType of each class. It is noType for one that this version lacks.
type types struct {
	oddball, firstNonString                          instanceType
	function, functionWrapper, scope, script, vector instanceType
	bytecode, interpreterData, code, stream          instanceType
	byteArray, trustedByteArray                      instanceType
	regExp, regExpData                               instanceType
}

// These places are the same in all versions so far, and most are not exported.
const (
	arrayLength, arrayData = 8, 16
	// functionData is the field of a SharedFunctionInfo that leads to its bytecode.
	functionData = 8
	// wrapped is the field of a SharedFunctionInfoWrapper and of an InterpreterData.
	wrapped    = 8
	streamCode = 8
	// These three follow a Script's name.
	scriptLineOffset, scriptColumnOffset, scriptID = 8, 16, 48
)

// constants reads those of a process, and remembers the first that is missing.
type constants struct {
	memory remote.Reader
	// addresses has each by its name. That of a field or a class lacks its last part, which changes often.
	addresses map[string]uint64
	missing   string
}

func newConstants(p *live.Process) *constants {
	c := &constants{memory: remote.Reader{Memory: remote.NewCache(p.Memory)}, addresses: map[string]uint64{}}
	for symbol := range p.Symbols {
		name, isConstant := strings.CutPrefix(symbol, constantPrefix)
		if at := strings.LastIndex(strings.TrimRight(name, "_"), "__"); at >= 0 {
			name = name[:at]
		}
		if isConstant {
			c.addresses[name] = max(c.addresses[name], p.Address(symbol))
		}
	}
	return c
}

// or returns a constant, or another value if this version lacks the constant.
func (c *constants) or(name string, otherwise uint64) uint64 {
	if addr := c.addresses[name]; addr != 0 {
		return uint64(int32(c.memory.Number(addr, remote.Field{Size: 4})))
	}
	return otherwise
}

// need returns a constant that goes by any of some names.
func (c *constants) need(names ...string) uint64 {
	for _, name := range names {
		if c.addresses[name] != 0 {
			return c.or(name, 0)
		}
	}
	c.missing = cmp.Or(c.missing, constantPrefix+names[0])
	return 0
}

func learn(p *live.Process) (live.Layout, error) {
	if machines[p.Machine.Name] == nil {
		return nil, fmt.Errorf("jitconv does not know its frames on %s", p.Machine.Name)
	}
	c := newConstants(p)
	l := &layout{machine: machines[p.Machine.Name], builtins: newBuiltins(p.Symbols), types: c.types()}
	l.learnFunctions(c)
	l.learnCode(c)
	l.wasm, l.weak = c.wasmLayout(), c.weakTypes()
	if sizes := p.Symbols[bytecodeSizesSymbol]; sizes.Len() > 0 {
		l.bytecodeSizes = c.memory.Bytes(p.Base+sizes.Lo, sizes.Len())
	}
	isCompressed := c.need("TaggedSize") != remote.WordSize
	hasUsualFrames := int64(c.need("off_fp_function")) == -closureSlot &&
		int64(c.need("off_fp_bytecode_array")) == -bytecodeSlot &&
		int64(c.need("off_fp_bytecode_offset")) == -offsetSlot
	switch {
	case c.missing != "":
		return nil, fmt.Errorf("it lacks %s, and jitconv reads only Node 20 and later", c.missing)
	case c.memory.Failed:
		return nil, live.ErrStarting
	case isCompressed:
		return nil, errors.New("it is built with compressed pointers")
	case !hasUsualFrames || c.need("class_FixedArray__data") != arrayData:
		return nil, errors.New("its frames or arrays are not as jitconv knows them")
	}
	return l, nil
}

func (c *constants) types() types {
	need := func(class string) instanceType { return instanceType(c.need("type_" + class)) }
	optional := func(class string) instanceType { return instanceType(c.or("type_"+class, uint64(noType))) }
	return types{
		firstNonString: instanceType(c.need("FirstNonstringType")),
		oddball:        need("Oddball"),
		stream:         need("InstructionStream"), code: need("Code"),
		function: need("SharedFunctionInfo"), functionWrapper: optional("SharedFunctionInfoWrapper"),
		scope: need("ScopeInfo"), script: need("Script"), vector: need("FeedbackVector"),
		bytecode: need("BytecodeArray"), interpreterData: need("InterpreterData"),
		byteArray: need("ByteArray"), trustedByteArray: optional("TrustedByteArray"),
		regExp: optional("JSRegExp"), regExpData: optional("IrRegExpData"),
	}
}

func (l *layout) learnFunctions(c *constants) {
	const function = "class_SharedFunctionInfo__"
	l.mapType, l.closureFunction = c.need("class_Map__instance_type"), c.need("class_JSFunction__shared")
	l.functionScope = c.need(function + "name_or_scope_info")
	l.functionScript = c.need(function+"script", function+"script_or_debug_info")
	l.scopeLocalCount, l.scopeLocals = c.need("scopeinfo_idx_ncontextlocals"), c.need("scopeinfo_idx_first_vars")
	l.scriptSource, l.scriptName = c.need("class_Script__source"), c.need("class_Script__name")
	l.scriptEvaluator = c.or("class_Script__eval_from_shared_or_wrapped_arguments", 0)
	l.regExpSource, l.regExpDataSource = c.or("class_JSRegExp__source", 0), c.or("class_RegExpData__source", 0)
}

// learnCode takes the places in Node 20 for those that it does not export, and those in Node 22 for the others.
func (l *layout) learnCode(c *constants) {
	const code, deopt = "class_Code__", "DeoptimizationData"
	l.bytecodeData = c.need("class_BytecodeArray__data")
	l.bytecodePositions = c.or("class_BytecodeArray__wrapper", 24) + remote.WordSize
	l.streamHeader = c.need("class_InstructionStream__instruction_start")
	l.codeData, l.codePositions = c.or(code+"deoptimization_data", 8), c.or(code+"source_position_table", 16)
	l.codeStream = c.or(code+"instruction_stream", 32)
	l.codeFlags, l.codeSize = c.or(code+"flags", 48), c.or(code+"instruction_size", 56)
	l.baselineKind = c.need("CodeKindBaseline")
	l.deoptLiterals, l.deoptID = c.need(deopt+"LiteralArrayIndex"), c.need(deopt+"OptimizationIdIndex")
	l.deoptFunction = c.need(deopt+"WrappedSharedFunctionInfoIndex", deopt+"SharedFunctionInfoIndex")
	l.deoptInlinings = c.need(deopt + "InliningPositionsIndex")
	l.regExpFrame = markerOf(c.need("frametype_IrregexpFrame"))
	l.wasmFrame = markerOf(c.need("frametype_WasmFrame"))
}
