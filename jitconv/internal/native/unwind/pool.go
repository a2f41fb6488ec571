package unwind

import (
	"encoding/binary"
	"slices"
)

// A Pool keeps one copy of each rule. Thousands of functions have the same few rules, and
// unwinding is much faster while those stay in the processor's cache.
type Pool struct {
	rules map[string]*Rule
	key   []byte
}

// Share returns a lasting rule that equals r.
func (p *Pool) Share(r *Rule) *Rule {
	p.key = append(p.key[:0], byte(r.Return), bit[byte](r.Signal), bit[byte](r.Outermost))
	p.key = append(p.key, bit[byte](r.MovesSP), bit[byte](r.Floats), bit[byte](r.Assumed))
	p.key = r.CFA.appendKey(p.key)
	for i := range r.Saved {
		p.key = r.Saved[i].appendKey(append(p.key, byte(r.Saved[i].Register)))
	}
	if known := p.rules[string(p.key)]; known != nil {
		return known
	}
	if p.rules == nil {
		p.rules = map[string]*Rule{}
	}
	own := *r
	own.Saved = slices.Clone(r.Saved)
	p.rules[string(p.key)] = &own
	return &own
}

func (v *Value) appendKey(key []byte) []byte {
	key = binary.AppendVarint(append(key, byte(v.Base), bit[byte](v.Load), bit[byte](v.Expression != nil)), v.Offset)
	key = binary.AppendUvarint(key, uint64(len(v.Expression)))
	for _, op := range v.Expression {
		key = binary.AppendVarint(append(key, byte(op.Code), byte(op.Register)), op.Operand)
	}
	return key
}

// bit returns 1 for true, and 0 for false.
func bit[N byte | uint64](set bool) N {
	if set {
		return 1
	}
	return 0
}
