package ehabi

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/arch"
	"github.com/jitconv/jitconv/jitconv/internal/native/unwind"
)

const (
	sp, link, pc arch.Register = 13, 14, 15
	finish                     = 0xb0
)

// A decoder follows the virtual stack pointer as the instructions undo a prologue.
type decoder struct {
	rule unwind.Rule
	vsp  unwind.Value
	rest []byte
	bad  bool
}

// Decode returns the rule for a list of instructions, or nil if it refuses to unwind
// or is malformed.
func Decode(instructions []byte) *unwind.Rule {
	d := decoder{rule: unwind.Rule{Return: link}, vsp: unwind.Value{Base: sp}, rest: instructions}
	for len(d.rest) > 0 && d.rest[0] != finish && !d.bad {
		d.step(d.next())
	}
	if d.bad {
		return nil
	}
	d.rule.CFA = d.vsp
	if _, popsPC := d.rule.Where(pc); popsPC {
		// Only a signal frame holds all three.
		_, popsLink := d.rule.Where(link)
		_, popsSP := d.rule.Where(sp)
		d.rule.Return, d.rule.Signal = pc, popsLink && popsSP
	}
	return &d.rule
}

func (d *decoder) next() (b int64) {
	if len(d.rest) == 0 {
		d.bad = true
		return 0
	}
	b, d.rest = int64(d.rest[0]), d.rest[1:]
	return b
}

func (d *decoder) step(op int64) {
	switch {
	case op < 0x40:
		d.move(4 + 4*op)
	case op < 0x80:
		d.move(-4 - 4*(op&0x3f))
	case op < 0x90: // r4 to r15 by mask; an empty one refuses to unwind
		d.pop((op&0xf<<8 | d.next()) << 4)
	case op < 0xa0:
		d.setFrom(arch.Register(op & 0xf))
	case op < 0xb0: // a run from r4, and perhaps the link register
		d.pop((2<<(op&7)-1)<<4 | op>>3&1<<link)
	case op == 0xb1:
		d.pop(d.lowMask())
	case op == 0xb2:
		words, n := binary.Uvarint(d.rest)
		d.bad = n <= 0 || words > math.MaxInt32
		d.rest = d.rest[max(n, 0):]
		d.move(0x204 + 4*int64(words))
	case op == 0xb3: // VFP registers, stored with an extra word
		d.move(8*(d.next()&0xf+1) + 4)
	case op >= 0xb8 && op < 0xc0:
		d.move(8*(op&7+1) + 4)
	case op == 0xb4: // the signature of the return address
		d.move(4)
	case op == 0xb5: // says which stack pointer was signed
	case op == 0xc6 || op == 0xc8 || op == 0xc9: // MMX or VFP registers
		d.move(8 * (d.next()&0xf + 1))
	case op >= 0xc0 && op < 0xc6 || op >= 0xd0 && op < 0xd8:
		d.move(8 * (op&7 + 1))
	case op == 0xc7: // MMX control registers
		d.move(4 * int64(bits.OnesCount64(uint64(d.lowMask()))))
	default:
		d.bad = true
	}
}

// lowMask reads a mask of up to four registers.
func (d *decoder) lowMask() int64 {
	mask := d.next()
	d.bad = d.bad || mask == 0 || mask > 0xf
	return mask
}

func (d *decoder) move(distance int64) { d.vsp = plus(d.vsp, distance) }

func (d *decoder) setFrom(register arch.Register) {
	d.bad = register == sp || register == pc
	d.vsp = unwind.Value{Base: register}
	if popped, found := d.rule.Where(register); found {
		d.vsp = popped
	}
}

func (d *decoder) pop(mask int64) {
	d.bad = d.bad || mask == 0
	for register := range pc + 1 {
		if mask>>register&1 != 0 {
			slot := plus(d.vsp, 0)
			slot.Load = true
			d.rule.Save(register, slot)
			d.move(4)
		}
	}
	if mask>>sp&1 != 0 {
		d.vsp, _ = d.rule.Where(sp)
	}
}

// plus returns v plus a distance, as a value that is not loaded. Once the virtual
// stack pointer has come from the stack, that takes an expression.
func plus(v unwind.Value, distance int64) unwind.Value {
	if !v.Load && v.Expression == nil {
		v.Offset += distance
		return v
	}
	ops := slices.Clone(v.Expression)
	if ops == nil {
		ops = []unwind.Operation{{Code: unwind.OpRegister, Register: v.Base, Operand: v.Offset}}
	}
	if v.Load {
		ops = append(ops, unwind.Operation{Code: unwind.OpLoad})
	}
	if last := len(ops) - 1; ops[last].Code == unwind.OpPlus {
		ops[last-1].Operand += distance
	} else {
		ops = append(ops, unwind.Operation{Code: unwind.OpConstant, Operand: distance}, unwind.Operation{Code: unwind.OpPlus})
	}
	return unwind.Value{Base: arch.NoRegister, Expression: ops}
}
