package unwind

import (
	"encoding/binary"
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/arch"
)

// Registers holds the registers of one frame, as far as they are known.
type Registers struct {
	values [arch.Registers + 1]uint64 // the last is the CFA
	known  uint64
}

// Set gives a register a value. It ignores one that is not followed.
func (r *Registers) Set(register arch.Register, value uint64) {
	if int(register) < len(r.values) {
		r.values[register] = value
		r.known |= 1 << register
	}
}

// Get returns the value of a register.
func (r *Registers) Get(register arch.Register) (value uint64, known bool) {
	if r.known>>register&1 == 0 {
		return 0, false
	}
	return r.values[register], true
}

func (r *Registers) forget(register arch.Register) { r.known &^= 1 << register }

// An End is why a stack goes no further.
type End uint8

const (
	// More says that it does go on.
	More End = iota
	// Whole is the end at a thread's first function.
	Whole
	// Cut is the end of the stack bytes.
	Cut
	// Lost is a frame whose rule is missing, or gives nonsense.
	Lost
	// Switched is the end of a stack that the thread has moved to from another.
	Switched
)

// maxFrame is more than any real frame: a whole stack usually has 8 MiB. A frame
// pointer further up than this is no frame pointer.
const maxFrame = 8 << 20

// maxSignalFrame is more than the kernel saves of the registers of any processor.
const maxSignalFrame = 32 << 10

// maxSteps is as many frames as fit in a record of perf's. It also ends the walk
// for rules that rise without reading the stack.
const maxSteps = 4096

// A Cursor stands at one frame of a stack.
type Cursor struct {
	Registers
	machine *arch.Machine
	abi     *arch.ABI
	word    uint64
	// mask makes a return address a plain one.
	mask uint64
	// stack holds the bytes from bottom on.
	stack  []byte
	bottom uint64

	// Interrupted is set if the frame was stopped at PC, and will not return there.
	Interrupted bool
	// Size is that of the frame that Step was last called on, or 0 if unknown.
	Size uint64
	// floats is set if the stack pointer is only a lower bound.
	floats bool
	// leftStack is set once a signal frame has led to another stack.
	leftStack bool
	steps     int
	restored  []restored
}

type restored struct {
	value uint64
	end   End
}

// NewCursor returns a cursor for a little-endian machine that has an ABI. high is as for [arch.ABI.MaskFor].
func NewCursor(m *arch.Machine, high uint64) *Cursor {
	return &Cursor{machine: m, abi: m.ABI, word: uint64(m.WordSize()), mask: m.ABI.MaskFor(high)}
}

// Plain returns a return address without its signature and its mode bit.
func (c *Cursor) Plain(addr uint64) uint64 { return addr & c.mask }

// Start puts c at the innermost frame, once its registers are set. stack holds the
// bytes at the stack pointer.
func (c *Cursor) Start(stack []byte) {
	c.stack, c.bottom = stack, c.SP()
	c.Interrupted, c.floats, c.leftStack = true, false, false
	c.steps = 0
}

// StartAt is Start for the registers of a sample, which it asks for by perf's numbers. It
// reports whether they are enough.
func (c *Cursor) StartAt(sampled func(number int) (value uint64, known bool), stack []byte) bool {
	c.Registers = Registers{}
	for number, register := range c.abi.Sampled {
		if value, known := sampled(number); known {
			c.Set(register, value)
		}
	}
	c.Start(stack)
	_, hasPC := c.Get(c.abi.PC)
	_, hasSP := c.Get(c.abi.SP)
	return hasPC && hasSP
}

// PC returns the frame's address in its code.
func (c *Cursor) PC() uint64 { return c.values[c.abi.PC] }

// SP returns the frame's stack pointer.
func (c *Cursor) SP() uint64 { return c.values[c.abi.SP] }

// FP returns the frame's frame pointer, which means nothing unless it is known.
func (c *Cursor) FP() uint64 { return c.values[c.abi.FP] }

// Step moves to the caller, or says why it cannot. It would sooner end a stack
// early than invent a frame.
func (c *Cursor) Step(rule *Rule) End {
	end := c.step(rule)
	if end == Cut && c.leftStack {
		return Switched
	}
	return end
}

func (c *Cursor) step(rule *Rule) End {
	c.Size = 0
	switch {
	case rule == nil:
		return Lost
	case rule.Outermost:
		return Whole
	case rule.Switches:
		return Switched
	case c.steps == maxSteps:
		return Cut
	}
	c.steps++
	cfa, end := c.findCFA(rule)
	if end != More {
		return end
	}
	pc, sp, wasInterrupted := c.PC(), c.SP(), c.Interrupted
	if !rule.Signal && !rule.Floats && !c.floats {
		c.Size = cfa - sp
	}
	c.Set(CFA, cfa)
	returnTo, end := c.restore(rule)
	if end != More {
		return end
	}
	returnTo &= c.mask
	if rule.MovesSP && !rule.Signal {
		if cfa, end = c.movedSP(sp); end != More {
			return end
		}
		c.Size = 0
	}
	switch {
	case returnTo == 0 && !rule.Assumed:
		return Whole
	case cfa == sp && (!wasInterrupted || rule.Signal || returnTo == pc): // only a leaf may have no frame
		return Lost
	}
	c.Set(c.abi.PC, returnTo)
	c.Set(c.abi.SP, cfa)
	c.Interrupted, c.floats = rule.Signal, rule.Floats
	if !rule.Signal {
		c.forget(c.abi.Link) // the call has overwritten it
	}
	if !rule.Signal && rule.Return != c.abi.PC {
		c.forget(rule.Return)
	}
	return More
}

// movedSP returns the stack pointer that a rule has restored, as that of longjmp does.
func (c *Cursor) movedSP(former uint64) (sp uint64, end End) {
	switch sp, known := c.Get(c.abi.SP); {
	case !known || sp%c.word != 0:
		return 0, Lost
	case sp < former || sp-former > maxFrame:
		return 0, Switched
	default:
		return sp, More
	}
}

// ReturnTo moves to a caller that was found without a rule. Its other registers are then unknown.
func (c *Cursor) ReturnTo(pc, sp, fp uint64) {
	c.Registers = Registers{}
	c.Set(c.abi.PC, pc)
	c.Set(c.abi.SP, sp)
	c.Set(c.abi.FP, fp)
	c.Interrupted, c.floats = false, false
}

// findCFA returns the caller's stack pointer, if it is plausible.
func (c *Cursor) findCFA(rule *Rule) (cfa uint64, end End) {
	value := &rule.CFA
	if c.floats && value.Base == c.abi.SP && !rule.Floats {
		// The stack pointer is lost. But a function that saves the frame
		// pointer also points it at that slot.
		slot, saved := rule.Where(c.abi.FP)
		if !saved || !slot.Load || slot.Base != CFA {
			return 0, Lost
		}
		value = &Value{Base: c.abi.FP, Offset: -slot.Offset}
	}
	c.forget(CFA)
	if cfa, end = c.evaluate(value); end != More {
		return 0, end
	}
	switch sp := c.SP(); {
	case cfa%c.word != 0:
		return 0, Lost
	case rule.MovesSP && !rule.Signal: // whose CFA may lie anywhere
	case rule.Signal && (cfa < c.bottom || cfa > sp+maxSignalFrame) && !c.leftStack:
		c.leftStack = true // the handler ran on a stack of its own
	case cfa < sp || cfa-sp > maxFrame && value.Base != c.abi.SP && !rule.Signal:
		return 0, Lost
	}
	return cfa, More
}

// restore gives the saved registers the caller's values, and returns the return address.
func (c *Cursor) restore(rule *Rule) (returnTo uint64, end End) {
	c.restored = slices.Grow(c.restored[:0], len(rule.Saved))[:len(rule.Saved)]
	for i := range rule.Saved {
		s, r := &rule.Saved[i], &c.restored[i]
		if s.isSlot() && !c.Interrupted { // as nearly all are
			r.value, r.end = c.Load(c.values[CFA] + uint64(s.Offset))
			if r.end == More {
				continue
			}
		}
		r.value, r.end = c.evaluateSaved(s)
	}
	end = Lost
	for i, r := range c.restored {
		register := rule.Saved[i].Register
		if r.end == More {
			c.Set(register, r.value)
			continue
		}
		c.forget(register)
		if register == rule.Return {
			end = r.end
		}
	}
	if returnTo, known := c.Get(rule.Return); known {
		return returnTo, More
	}
	return 0, end
}

func (c *Cursor) evaluateSaved(s *Saved) (uint64, End) {
	// Tables go on naming a slot after the epilogue has popped it. The register
	// then has the value again.
	if c.Interrupted && s.isSlot() && c.values[CFA]+uint64(s.Offset) < c.SP() && s.Register != c.abi.PC {
		return c.evaluate(&Value{Base: s.Register})
	}
	return c.evaluate(&s.Value)
}

func (c *Cursor) evaluate(v *Value) (result uint64, end End) {
	if v.Expression != nil {
		result, end = c.compute(v.Expression)
	} else {
		result, end = c.sum(v.Base, v.Offset)
	}
	if end == More && v.Load {
		return c.Load(result)
	}
	return result, end
}

// sum adds an offset to a register, unless that leaves the address space.
func (c *Cursor) sum(base arch.Register, offset int64) (uint64, End) {
	value, known := c.Get(base)
	if !known {
		return 0, c.whyUnknown()
	}
	sum := value + uint64(offset)
	if (sum < value) != (offset < 0) || sum != c.machine.Wrap(sum) {
		return 0, Lost
	}
	return sum, More
}

// whyUnknown blames the stack bytes for an unknown register, once they are used up.
func (c *Cursor) whyUnknown() End {
	if c.SP()-c.bottom > uint64(len(c.stack)) {
		return Cut
	}
	return Lost
}

// Load reads a word of the stack.
func (c *Cursor) Load(addr uint64) (uint64, End) {
	switch at := addr - c.bottom; {
	case at >= uint64(len(c.stack)) || uint64(len(c.stack))-at < c.word:
		return 0, Cut
	case c.word == 4:
		return uint64(binary.LittleEndian.Uint32(c.stack[at:])), More
	default:
		return binary.LittleEndian.Uint64(c.stack[at:]), More
	}
}
