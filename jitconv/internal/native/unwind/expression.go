package unwind

import (
	"github.com/jitconv/jitconv/jitconv/internal/arch"
)

// An Operation is one step of a DWARF expression, which works on a stack of numbers.
type Operation struct {
	Code     Opcode
	Register arch.Register
	Operand  int64
}

// An Opcode is a DW_OP number.
type Opcode byte

// The operations that unwind tables use. Decoders reduce all kinds of constant to
// OpConstant, and all kinds of register to OpRegister.
const (
	OpLoad      Opcode = 0x06
	OpConstant  Opcode = 0x11
	OpDuplicate Opcode = 0x12
	OpDrop      Opcode = 0x13
	OpSwap      Opcode = 0x16
	OpAnd       Opcode = 0x1a
	OpMinus     Opcode = 0x1c
	OpTimes     Opcode = 0x1e
	OpOr        Opcode = 0x21
	OpPlus      Opcode = 0x22
	OpLeft      Opcode = 0x24
	OpRight     Opcode = 0x25
	OpXor       Opcode = 0x27
	OpEqual     Opcode = 0x29
	OpAtLeast   Opcode = 0x2a
	OpAbove     Opcode = 0x2b
	OpAtMost    Opcode = 0x2c
	OpBelow     Opcode = 0x2d
	OpUnequal   Opcode = 0x2e
	OpRegister  Opcode = 0x92
)

func (c *Cursor) compute(expression []Operation) (uint64, End) {
	stack := make([]uint64, 0, 8)
	for _, op := range expression {
		top, end := len(stack)-1, More
		switch {
		case op.Code == OpConstant:
			stack = append(stack, uint64(op.Operand))
		case op.Code == OpRegister:
			stack = append(stack, 0)
			stack[top+1], end = c.sum(op.Register, op.Operand)
		case top < 0:
			end = Lost
		case op.Code == OpLoad:
			stack[top], end = c.Load(stack[top])
		case op.Code == OpDuplicate:
			stack = append(stack, stack[top])
		case op.Code == OpDrop:
			stack = stack[:top]
		case top < 1:
			end = Lost
		case op.Code == OpSwap:
			stack[top-1], stack[top] = stack[top], stack[top-1]
		default:
			stack[top-1], end = combine(op.Code, stack[top-1], stack[top])
			stack = stack[:top]
		}
		if end != More {
			return 0, end
		}
	}
	if len(stack) == 0 {
		return 0, Lost
	}
	return c.machine.Wrap(stack[len(stack)-1]), More
}

func combine(code Opcode, a, b uint64) (uint64, End) {
	switch code {
	case OpAnd:
		return a & b, More
	case OpMinus:
		return a - b, More
	case OpTimes:
		return a * b, More
	case OpOr:
		return a | b, More
	case OpPlus:
		return a + b, More
	case OpLeft:
		return a << b, More
	case OpRight:
		return a >> b, More
	case OpXor:
		return a ^ b, More
	case OpEqual:
		return bit[uint64](a == b), More
	case OpAtLeast:
		return bit[uint64](int64(a) >= int64(b)), More
	case OpAbove:
		return bit[uint64](int64(a) > int64(b)), More
	case OpAtMost:
		return bit[uint64](int64(a) <= int64(b)), More
	case OpBelow:
		return bit[uint64](int64(a) < int64(b)), More
	case OpUnequal:
		return bit[uint64](a != b), More
	}
	return 0, Lost
}
