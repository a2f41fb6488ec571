package cfi

import (
	"iter"
	"slices"
	"sync"

	"github.com/jitconv/jitconv/jitconv/internal/arch"
	"github.com/jitconv/jitconv/jitconv/internal/native/unwind"
)

// Rules yields the rule for each stretch of the function, with the address at which
// that stretch ends. The rule is reused. It stops at an instruction that it cannot run.
func (f *FDE) Rules() iter.Seq2[uint64, *unwind.Rule] {
	return func(yield func(uint64, *unwind.Rule) bool) {
		p := programs.Get().(*program)
		defer programs.Put(p)
		p.cie, p.addr, p.remembered, p.initial.Saved = f.cie, f.Lo, p.remembered[:0], p.initial.Saved[:0]
		assign(&p.rule, &unwind.Rule{CFA: unwind.Undefined(), Return: register(f.cie.returnColumn), Signal: f.cie.signal})
		if !p.run(f.cie.program, func() bool { return true }) {
			return
		}
		assign(&p.initial, &p.rule)
		if p.run(f.program, func() bool { return yield(p.addr, p.finished()) }) {
			yield(f.Hi, p.finished())
		}
	}
}

// RuleAt returns the rule at an address in the function, or nil if it is malformed. The
// rule must not be changed.
func (f *FDE) RuleAt(addr uint64) *unwind.Rule {
	for end, rule := range f.Rules() {
		if addr < end {
			return f.cie.rules.Share(rule)
		}
	}
	return nil
}

// programs keeps their memory, since a recording needs a rule for each of many addresses.
var programs = sync.Pool{New: func() any { return new(program) }}

// assign copies a rule into the memory of another.
func assign(to, from *unwind.Rule) {
	saved := append(to.Saved[:0], from.Saved...)
	*to = *from
	to.Saved = saved
}

// register returns the register in a DWARF column.
func register(column uint64) arch.Register {
	switch {
	case column == arch.VectorLengthNumber:
		return arch.VectorLength
	case column >= uint64(arch.VectorLength):
		return arch.NoRegister
	}
	return arch.Register(column)
}

// A program is the state of a function's frame instructions as they run.
type program struct {
	cie           *cie
	addr          uint64
	rule, initial unwind.Rule
	remembered    []unwind.Rule
}

// maxRemembered is far deeper than compilers nest their states.
const maxRemembered = 64

// finished completes the current rule.
func (p *program) finished() *unwind.Rule {
	returnAddress, saved := p.rule.Where(p.rule.Return)
	p.rule.Outermost = saved && returnAddress.Base == arch.NoRegister && returnAddress.Expression == nil
	_, p.rule.MovesSP = p.rule.Where(p.cie.sp)
	return &p.rule
}

// The DW_CFA instructions. The first three hold an operand in their low six bits.
const (
	cfaAdvance = 0x40
	cfaOffset  = 0x80
	cfaRestore = 0xc0

	cfaNop                = 0x00
	cfaSetAddress         = 0x01
	cfaAdvance1           = 0x02
	cfaAdvance2           = 0x03
	cfaAdvance4           = 0x04
	cfaOffsetExtended     = 0x05
	cfaRestoreExtended    = 0x06
	cfaUndefined          = 0x07
	cfaSameValue          = 0x08
	cfaRegister           = 0x09
	cfaRemember           = 0x0a
	cfaRecall             = 0x0b
	cfaDefine             = 0x0c
	cfaDefineRegister     = 0x0d
	cfaDefineOffset       = 0x0e
	cfaDefineExpression   = 0x0f
	cfaExpression         = 0x10
	cfaOffsetSigned       = 0x11
	cfaDefineSigned       = 0x12
	cfaDefineOffsetSigned = 0x13
	cfaValueOffset        = 0x14
	cfaValueOffsetSigned  = 0x15
	cfaValueExpression    = 0x16
	cfaSetSignState       = 0x2b
	cfaSignWithPC         = 0x2c
	cfaSign               = 0x2d
	cfaArgumentsSize      = 0x2e
	cfaOffsetNegative     = 0x2f
)

// run runs instructions, and calls advanced each time that the address has moved on.
// It reports whether it got to their end.
func (p *program) run(r reader, advanced func() bool) bool {
	for r.more() {
		switch op := r.u8(); {
		case op&0xc0 == cfaAdvance:
			p.addr += uint64(op&0x3f) * p.cie.codeAlign
		case op >= cfaAdvance1 && op <= cfaAdvance4:
			p.addr += r.unsigned(1<<(op-cfaAdvance1)) * p.cie.codeAlign
		case op == cfaSetAddress:
			p.addr = r.pointer(p.cie.encoding)
		default:
			p.apply(op, &r)
			continue
		}
		if r.failed || !advanced() {
			return false
		}
	}
	return !r.failed
}

// apply runs an instruction that changes the rule.
func (p *program) apply(op byte, r *reader) {
	cfa, scale := &p.rule.CFA, p.cie.dataAlign
	switch op {
	case cfaNop, cfaSign, cfaSignWithPC: // every return address is stripped, signed or not
	case cfaSetSignState:
		r.uleb()
		r.sleb()
	case cfaArgumentsSize:
		r.uleb()
	case cfaRemember:
		r.failed = len(p.remembered) == maxRemembered
		depth := len(p.remembered)
		p.remembered = slices.Grow(p.remembered, 1)[:depth+1]
		assign(&p.remembered[depth], &p.rule)
	case cfaRecall:
		if last := len(p.remembered) - 1; last >= 0 {
			assign(&p.rule, &p.remembered[last])
			p.remembered = p.remembered[:last]
		} else {
			r.failed = true
		}
	case cfaDefine:
		*cfa = unwind.Value{Base: register(r.uleb()), Offset: int64(r.uleb())}
	case cfaDefineSigned:
		*cfa = unwind.Value{Base: register(r.uleb()), Offset: r.sleb() * scale}
	case cfaDefineRegister:
		*cfa = unwind.Value{Base: register(r.uleb()), Offset: cfa.Offset}
	case cfaDefineOffset:
		cfa.Offset = int64(r.uleb())
	case cfaDefineOffsetSigned:
		cfa.Offset = r.sleb() * scale
	case cfaDefineExpression:
		cfa.Base, cfa.Expression = arch.NoRegister, r.expression(nil)
	default:
		p.applyToRegister(op, r)
	}
}

func (p *program) applyToRegister(op byte, r *reader) {
	var target arch.Register
	if op >= cfaOffset {
		target, op = register(uint64(op&0x3f)), op&0xc0
	} else {
		target = register(r.uleb())
	}
	value, saved, scale := unwind.Undefined(), true, p.cie.dataAlign
	switch op {
	case cfaOffset, cfaOffsetExtended, cfaValueOffset:
		value = unwind.Value{Base: unwind.CFA, Offset: int64(r.uleb()) * scale, Load: op != cfaValueOffset}
	case cfaOffsetSigned, cfaValueOffsetSigned:
		value = unwind.Value{Base: unwind.CFA, Offset: r.sleb() * scale, Load: op == cfaOffsetSigned}
	case cfaOffsetNegative:
		value = unwind.Slot(unwind.CFA, -int64(r.uleb())*scale)
	case cfaRegister:
		value = unwind.Value{Base: register(r.uleb())}
	case cfaExpression, cfaValueExpression:
		value.Expression = r.expression([]unwind.Operation{{Code: unwind.OpRegister, Register: unwind.CFA}})
		value.Load = op == cfaExpression
	case cfaRestore, cfaRestoreExtended:
		value, saved = p.initial.Where(target)
	case cfaSameValue:
		saved = false
	case cfaUndefined:
	default:
		r.failed = true
	}
	if saved && target != arch.NoRegister {
		p.rule.Save(target, value)
	} else {
		p.rule.Forget(target)
	}
}

// expression appends a DWARF expression to ops. Operations that the unwinder lacks
// are kept, and fail only if their result is needed.
func (r *reader) expression(ops []unwind.Operation) []unwind.Operation {
	const constant1, constant8, constantULEB, plusULEB, literal0, register0, nop = 0x08, 0x0f, 0x10, 0x23, 0x30, 0x70, 0x96
	body := r.block()
	constant := func(value int64) { ops = append(ops, unwind.Operation{Code: unwind.OpConstant, Operand: value}) }
	for body.more() {
		switch op := unwind.Opcode(body.u8()); {
		case op >= constant1 && op <= constant8 && op%2 == 0:
			constant(int64(body.unsigned(1 << ((op - constant1) / 2))))
		case op >= constant1 && op <= constant8:
			constant(body.signed(1 << ((op - constant1) / 2)))
		case op == constantULEB:
			constant(int64(body.uleb()))
		case op == unwind.OpConstant:
			constant(body.sleb())
		case op >= literal0 && op < literal0+32:
			constant(int64(op - literal0))
		case op == plusULEB:
			constant(int64(body.uleb()))
			ops = append(ops, unwind.Operation{Code: unwind.OpPlus})
		case op >= register0 && op < register0+32:
			ops = append(ops, unwind.Operation{Code: unwind.OpRegister, Register: arch.Register(op - register0), Operand: body.sleb()})
		case op == unwind.OpRegister:
			ops = append(ops, unwind.Operation{Code: op, Register: register(body.uleb()), Operand: body.sleb()})
		case op != nop:
			ops = append(ops, unwind.Operation{Code: op})
		}
	}
	r.failed = r.failed || body.failed
	return ops
}
