package v8

import (
	"bytes"
	"strings"

	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/live"
	"github.com/jitconv/jitconv/jitconv/internal/native/prologue"
	"github.com/jitconv/jitconv/jitconv/internal/native/unwind"
	"github.com/jitconv/jitconv/jitconv/internal/remote"
)

// V8's builtins, which include its interpreter, are generated when V8 is built. They are the only large part
// of the binary without unwind tables, which finds them in a stripped binary too. To keep calls short, V8 may
// map them again beside its generated code, or copy them there. A call chain gets their first address.

const (
	builtinPrefix      = "Builtins_"
	fewestBuiltinBytes = 256 << 10
)

// builtins holds those that have a symbol, at the file's addresses. Their code is read at its first use.
type builtins = interval.Tree[*builtin]

type builtin struct{ code *prologue.Function }

func newBuiltins(symbols live.Symbols) *builtins {
	all := interval.NewTree[*builtin]()
	for name, span := range symbols {
		if strings.HasPrefix(name, builtinPrefix) && span.Len() > 0 {
			all.Put(span, new(builtin))
		}
	}
	return all
}

// ruleInBuiltin returns the unwind rule at an address that has been interrupted, or nil.
func (r *reader) ruleInBuiltin(addr uint64) *unwind.Rule {
	inFile := addr - r.process.Base
	b, hasSymbol := r.builtins.At(inFile)
	if !hasSymbol {
		return nil
	}
	if b.Value.code == nil {
		instructions := r.heap().block(r.process.Base+b.Lo, b.Len())
		if instructions == nil {
			return nil
		}
		b.Value.code = prologue.New(r.process.Machine, instructions, prologue.Options{Framed: true})
	}
	return b.Value.code.RuleAt(inFile-b.Lo, false)
}

// decodeCopy returns the copy of the builtins that an address lies in, or nil. A copy starts at a page, as they do.
func (r *reader) decodeCopy(addr uint64) *code {
	const compared, longestPadding = 64, 64 << 10
	h := r.heap()
	addr &^= compared - 1
	wanted, original := h.Bytes(addr, compared), r.process.Untabled
	if h.Failed {
		return nil
	}
	original.Lo, original.Hi = original.Lo+r.process.Base, original.Hi+r.process.Base
	firstPage := (original.Lo + remote.PageSize - 1) &^ (remote.PageSize - 1)
	for at := firstPage + addr%remote.PageSize; at < min(original.Hi, firstPage+remote.MaxRead); at += remote.PageSize {
		r.batch.Add(at, compared)
	}
	for _, piece := range r.batch.Read(r.process.Memory) {
		if !bytes.Equal(piece.Data, wanted) {
			continue
		}
		shift := piece.Addr - addr
		isCopied := func(page uint64) bool {
			h := r.heap()
			return bytes.Equal(h.Bytes(page, remote.PageSize), h.Bytes(page-shift, remote.PageSize)) && !h.Failed
		}
		for start := firstPage; start <= firstPage+longestPadding; start += remote.PageSize {
			if isCopied(start) && isCopied(firstPage+fewestBuiltinBytes/2) {
				h.note(start-shift, compared)
				span := interval.Range{Lo: start - shift, Hi: original.Hi - shift}
				return h.finish(&code{Range: span, kind: builtinCopy, toOriginal: shift})
			}
		}
	}
	return nil
}
