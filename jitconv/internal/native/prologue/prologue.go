// Package prologue works out unwind rules and frame sizes from machine code.
//
// It walks a function from its entry along its branches, and follows only what
// each instruction does to the stack pointer, the frame pointer and the saved
// registers. So it is right in prologues and epilogues too, where a frame pointer
// is still, or again, the caller's.
package prologue

import (
	"bytes"
	"cmp"
	"debug/elf"

	"github.com/jitconv/jitconv/jitconv/internal/arch"
	"github.com/jitconv/jitconv/jitconv/internal/native/unwind"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// A decoder applies the instruction at the start of code to a state.
type decoder func(s *state, code []byte) instruction

// An instruction is how control leaves one.
type instruction struct {
	// size is 0 if it cannot be decoded.
	size int
	flow flow
	// target is where a jump or a branch goes, from the instruction's start.
	target int
}

type flow uint8

const (
	next flow = iota
	jump
	branch
	call
	// indirect is a jump through a register: a tail call, or a switch.
	indirect
	// stop is a return or a trap.
	stop
)

// Options say what kind of code a function is.
type Options struct {
	// Thumb picks that instruction set on ARM.
	Thumb bool
	// Framed is set for a runtime whose functions have a frame record at every
	// call, and whose callees may build that record or drop their arguments.
	Framed bool
	// Baseline is set for code from V8's baseline compiler.
	Baseline bool
}

// A Function is code that is explored as far as questions about it need.
type Function struct {
	code    []byte
	options Options
	word    uint64
	decode  decoder
	// blocks holds the index in starts, plus one, of the straight run that each
	// instruction belongs to. Its state is found again by replaying that run.
	blocks []int32
	starts []path
	// branches and returns wait to be explored. What follows a call comes last,
	// since the call may never return, and the code there may have another frame.
	branches, returns []path

	// body is the state that code which cannot be reached most likely has.
	body    *state
	deepest uint64
	// unsized is set if the size of the frame is not a constant.
	unsized bool
}

// A path is a state at an offset in the code.
type path struct {
	at int
	state
}

// maxCode bounds the work on one function. Larger regions are whole code heaps.
const maxCode = 4 << 20

// New returns a function of a machine that has an ABI. code starts at its entry.
func New(m *arch.Machine, code []byte, options Options) *Function {
	f := &Function{code: code[:min(len(code), maxCode)], options: options, word: uint64(m.WordSize()), branches: []path{{0, entryState(m)}}}
	f.blocks = make([]int32, len(f.code))
	switch machine := m.Target.Machine; {
	case machine == elf.EM_X86_64:
		f.decode = decodeX86
	case machine == elf.EM_AARCH64:
		f.decode = byWord(decodeAArch64)
	case machine == elf.EM_RISCV:
		f.decode = byWord(decodeRISCV)
	case options.Thumb:
		f.decode = byWord(decodeThumb)
	default:
		f.decode = byWord(decodeARM)
	}
	return f
}

// OfJIT is New for code that comes with only its name.
func OfJIT(m *arch.Machine, code []byte, name string) *Function {
	isUnwritten := bytes.HasPrefix(code, make([]byte, 4)) // Julia and .NET log some code before it is there
	if isUnwritten || runtimes.IsJVMBundle(name) {
		code = nil
	}
	framed := runtimes.IsFramed(name)
	return New(m, code, Options{Thumb: !framed && m.IsThumb(code), Framed: framed, Baseline: runtimes.V8Tier(name) == runtimes.V8Baseline})
}

// RuleAt returns the rule at an offset, or nil if the code does not tell. If
// isReturn is set, it is that of the call which ends there.
func (f *Function) RuleAt(offset uint64, isReturn bool) *unwind.Rule {
	if offset > uint64(len(f.code)) {
		return nil
	}
	for {
		if s, reached := f.stateAt(int(offset), isReturn); reached {
			return s.rule()
		}
		if !f.exploreOne() {
			break
		}
	}
	if f.body == nil {
		return nil
	}
	return f.body.rule()
}

// FrameSize returns the most that the function puts on the stack. If that is no constant,
// size is the part that is.
func (f *Function) FrameSize() (size uint64, known bool) {
	for f.exploreOne() {
	}
	return f.deepest, !f.unsized && len(f.starts) > 0
}

// stateAt returns the state before an instruction that has been explored.
func (f *Function) stateAt(offset int, isReturn bool) (s state, reached bool) {
	last := offset
	if isReturn {
		last--
	}
	if last < 0 || last >= len(f.code) || f.blocks[last] == 0 {
		return s, false
	}
	p := f.starts[f.blocks[last]-1]
	for p.at < offset {
		size := f.decode(&p.state, f.code[p.at:]).size
		if size == 0 {
			return s, false
		}
		p.at += size
	}
	if isReturn {
		p.call()
	}
	return p.state, p.at == offset
}

// exploreOne follows one waiting path to its next branch, if there is one.
func (f *Function) exploreOne() bool {
	waiting := &f.branches
	if len(*waiting) == 0 {
		waiting = &f.returns
	}
	if len(*waiting) == 0 {
		return false
	}
	p := (*waiting)[len(*waiting)-1]
	*waiting = (*waiting)[:len(*waiting)-1]
	if f.isNew(p.at) {
		f.follow(p)
	}
	return true
}

func (f *Function) isNew(offset int) bool {
	return offset >= 0 && offset < len(f.code) && f.blocks[offset] == 0
}

func (f *Function) follow(p path) {
	f.starts = append(f.starts, p)
	for f.isNew(p.at) {
		_, wasSized := p.depth()
		in := f.decode(&p.state, f.code[p.at:])
		if in.size == 0 {
			f.unsized = f.unsized || f.body == nil // the prologue may go on
			return
		}
		for i := range in.size {
			f.blocks[p.at+i] = int32(len(f.starts))
		}
		if depth, sized := p.depth(); sized {
			f.deepest = max(f.deepest, depth)
		} else if wasSized && in.flow == next && p.slots[p.returnRegister()] != 0 {
			f.unsized = true
		}
		target := p.at + in.target
		p.at += in.size
		switch in.flow {
		case next:
			continue
		case branch:
			f.checkLoop(&p.state, target)
			f.branches = append(f.branches, path{target, p.state}, p)
		case jump:
			f.checkLoop(&p.state, target)
			f.branches = append(f.branches, path{target, p.state})
		case call:
			f.returnFromCall(p)
		case indirect:
			if depth, _ := p.depth(); depth > 8 || p.hasRecord() {
				f.body = cmp.Or(f.body, new(p.state))
			}
		}
		return
	}
}

// checkLoop forgets the stack pointer after a loop that moves it, unless its end is known.
func (f *Function) checkLoop(s *state, target int) {
	now := s.registers[s.abi.SP]
	if now.kind != onStack {
		return
	}
	if before, reached := f.stateAt(target, false); reached && before.registers[s.abi.SP].kind == onStack && now.n < before.registers[s.abi.SP].n {
		if end, isProbe := s.endOfProbes(before.registers[s.abi.SP].n - now.n); isProbe {
			s.set(s.abi.SP, end)
			f.deepest = max(f.deepest, uint64(-end.n))
			return
		}
		s.clobber(s.abi.SP)
		f.unsized = true
	}
}

func (f *Function) returnFromCall(p path) {
	if f.options.Framed && !p.hasRecord() {
		if f.body == nil {
			f.sizeBuiltFrame(&p.state)
		}
		return
	}
	p.call()
	f.body = cmp.Or(f.body, new(p.state))
	if f.options.Framed {
		p.clobber(p.abi.SP)
	}
	f.returns = append(f.returns, p)
}

// sizeBuiltFrame handles a call that builds the function's frame. V8's baseline code passes
// it one number: the size without the words that every such frame starts with.
func (f *Function) sizeBuiltFrame(s *state) {
	const fixedWords = 8
	if size, found := s.onlyConstant(); found && f.options.Baseline && len(f.starts) == 1 && size >= 0 {
		f.deepest = uint64(size) + fixedWords*f.word
	} else {
		f.unsized = true
	}
}
