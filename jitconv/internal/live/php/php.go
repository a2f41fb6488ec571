// Package php reads the frames of a running PHP from outside, with their functions and lines.
//
// The way to the frames starts at executor_globals, which points to the innermost zend_execute_data.
// Each of those points to its function and to its caller. Zend/zend_compile.h defines these structures.
package php

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/live"
	"github.com/jitconv/jitconv/jitconv/internal/remote"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// Runtime is PHP's row in the list of readers.
var Runtime = &live.Runtime{
	Engine: runtimes.PHP, Signature: loopPointerSymbol, Learn: learn,
	Prefixes: append([]string{
		globalsSymbol, serverSymbol, modulesSymbol, loopSymbol, loopPointerSymbol, passSymbol, framelessSymbol,
	}, loopCallers...),
	Otherwise: "start it with jitconv record --runtime php, which turns its JIT on and names only compiled code",
}

const (
	globalsSymbol, serverSymbol, modulesSymbol = "executor_globals", "sapi_globals", "module_registry"
	// The loop is only called through a pointer, which an extension may change.
	loopSymbol, loopPointerSymbol = "execute_ex", "zend_execute_ex"
	// passSymbol is the function that stands in for a missing constructor.
	passSymbol = "zend_pass_function"
	// framelessSymbol lists the internal functions that are called without a frame, from 8.4 on.
	framelessSymbol = "zend_flf_functions"
)

// loopCallers holds the functions that enter the loop: for a script, for a callback and for a generator.
var loopCallers = []string{"zend_execute", "zend_call_function", "zend_generator_resume"}

// An interpreter is the PHP in one process.
type interpreter struct {
	*layout
	// These are the addresses of the symbols with those names.
	globals, server, pass, frameless uint64

	loop     live.Loop
	loopCode *interval.Set
}

var _ live.UnanchoredReader = (*interpreter)(nil)

// Attach implements [live.Layout].
func (l *layout) Attach(p *live.Process) (live.Reader, error) {
	const r15 = 15 // ZEND_VM_IP_GLOBAL_REG in Zend/zend_execute.c
	in := &interpreter{
		layout: l, globals: p.Address(globalsSymbol), server: p.Address(serverSymbol),
		pass: p.Address(passSymbol), frameless: p.Address(framelessSymbol),
		loop: live.Loop{Start: p.Address(loopSymbol), Position: r15}, loopCode: p.CodeOf(isLoop),
	}
	r := &remote.Reader{Memory: p.Memory}
	for _, caller := range loopCallers {
		start := p.Address(caller)
		code := r.Bytes(start, p.Symbols[caller].Len())
		in.loop.Returns = append(in.loop.Returns, callsThrough(p.Address(loopPointerSymbol), code, start)...)
	}
	if r.Failed || len(in.loop.Returns) == 0 {
		return nil, fmt.Errorf("%w: nothing calls %s", live.ErrLayout, loopSymbol)
	}
	return in, nil
}

// isLoop reports whether a symbol names the loop, or its cold part.
func isLoop(name string) bool { return name == loopSymbol || strings.HasPrefix(name, loopSymbol+".") }

// callsThrough returns the return addresses of the calls through a pointer, in x86-64 code that lies at start.
// It takes any register for one that holds the pointer's address, since the loop's callers use no other so.
func callsThrough(pointer uint64, code []byte, start uint64) (returns []uint64) {
	const callIndirect, callRelative = 0xff, 0x15
	throughRegisters := []byte{0x10, 0x11, 0x12, 0x13, 0x16, 0x17} // as in call *(%rax)
	for i := range len(code) - 1 {
		if code[i] != callIndirect {
			continue
		}
		next, form, rest := start+uint64(i)+2, code[i+1], code[i+2:]
		if bytes.IndexByte(throughRegisters, form) >= 0 {
			returns = append(returns, next)
		}
		if form == callRelative && len(rest) >= 4 && next+4+uint64(int32(binary.LittleEndian.Uint32(rest))) == pointer {
			returns = append(returns, next+4)
		}
	}
	return returns
}

// Owns implements [live.Reader].
func (in *interpreter) Owns(pc uint64) bool { return in.loopCode.Contains(pc) }

// Loop implements [live.UnanchoredReader].
func (in *interpreter) Loop() *live.Loop { return &in.loop }

// Follow implements [live.HeapReader].
func (in *interpreter) Follow(int) live.ThreadReader {
	return &thread{
		interpreter: in, functions: map[identity]*function{}, versions: map[version]*live.Code{},
		confirmed: map[uint64]*function{},
	}
}
