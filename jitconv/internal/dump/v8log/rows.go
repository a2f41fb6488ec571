package v8log

import (
	"bytes"
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// unknownName stands for an inlined function that was compiled before the log was turned on.
const unknownName = "JS:(unknown)"

// A scope is a function's own code, or that of one call which was inlined into it.
type scope struct {
	// function has no code if it is unknown.
	function
	// call is nil for the outermost.
	call  *dump.Call
	depth int
}

func (s scope) at(offset int) (row dump.Line) {
	if s.code != nil {
		row = s.function.at(offset)
	}
	row.Call = s.call
	return row
}

// AppendLines implements [dump.Details].
func (l *log) AppendLines(dst []dump.Line, region *dump.Region) []dump.Line {
	c := &l.codes[region.Detail-1]
	own := scope{function: l.functionOf(c)}
	positionTable, callTable, _ := bytes.Cut(c.tables, []byte(","))
	if len(positionTable) == 0 && own.ran == nil {
		return dst
	}
	positions, positionsAreSound := readTable(positionTable, 'C')
	calls, callsAreSound := readTable(callTable, 'F')
	scopes := l.scopesOf(own, calls, positions)
	if !positionsAreSound || !callsAreSound || scopes == nil {
		at := diag.Place{}.In(l.dump.Name(region).View())
		l.dump.Warnings.Add(diag.KindLineRecord, at, "a function's table of positions is damaged, and is left out")
		return dst
	}
	if len(positions) == 0 {
		return append(dst, dump.Line{File: own.file})
	}
	for _, p := range positions {
		row := scopes[p.within+1].at(p.offset)
		row.Offset = uint64(p.subject)
		dst = append(dst, row)
	}
	return dst
}

// An item is a position or an inlined call.
type item struct {
	// subject is a position's offset in the code. For a call it is the index of the
	// function, or -1 if that is the outermost one.
	subject int
	// offset counts in a script.
	offset int
	// within is the index of the call that it lies in, or -1.
	within int
}

func readTable(table []byte, tag byte) (items []item, sound bool) {
	for f := (&fields{rest: table}); len(f.rest) > 0; {
		subject, hasSubject := f.tagged(tag)
		offset, hasOffset := f.tagged('O')
		within, _ := f.tagged('I')
		if !hasSubject || !hasOffset || within < -1 {
			return nil, false
		}
		items = append(items, item{subject, offset, within})
	}
	return items, true
}

// scopesOf returns the outermost scope, and then that of each call. It is nil if the tables make no tree.
func (l *log) scopesOf(own scope, calls, positions []item) []scope {
	inlined := l.inlined[own.firstInlined:own.endInlined]
	scopes := append(make([]scope, 0, 1+len(calls)), own)
	for i, call := range calls {
		if call.within >= i || call.subject >= len(inlined) {
			return nil
		}
		var callee scope
		if call.subject < 0 {
			callee.function = own.function
		} else if index := inlined[call.subject]; index != unknownFunction {
			callee.function = l.functionOf(&l.codes[index])
		}
		scopes = append(scopes, callee)
	}
	// If a move went unreported, an id may stand for a dead function. Its offsets give that away.
	for _, inner := range slices.Concat(calls, positions) {
		if inner.within >= len(calls) {
			return nil
		}
		if s := &scopes[inner.within+1]; inner.within >= 0 && s.code != nil && inner.offset >= 0 && !s.holds(inner.offset) {
			s.function = function{}
		}
	}
	for i, call := range calls {
		caller, callee := scopes[call.within+1], &scopes[i+1]
		callee.depth = caller.depth + 1
		if callee.depth > dump.MaxDepth {
			return nil
		}
		callee.call = &dump.Call{Function: unknownName, Script: callee.ran, From: caller.at(call.offset)}
		if callee.code != nil {
			callee.call.Function = dump.Text(runtimes.V8Untiered(l.dump.Name(&callee.region).View()))
		}
	}
	return scopes
}

// Frames implements [dump.Details].
func (l *log) Frames(*dump.Region) []byte { return nil }

// ScriptOf implements [dump.Scripts].
func (l *log) ScriptOf(region *dump.Region) *dump.Script {
	return l.decode(l.codes[region.Detail-1].script)
}
