package dumptest

import (
	"fmt"
	"strings"
	"unicode/utf16"
)

// A V8Log builds the log that V8 writes with --log-code --log-source-position --log-source-code.
type V8Log struct{ Data []byte }

// NewV8Log starts one.
func NewV8Log() *V8Log { return &V8Log{[]byte("v8-version,11,3,244,8,-node.38,0\n")} }

// Line adds any line.
func (l *V8Log) Line(format string, args ...any) { l.Data = fmt.Appendf(l.Data, format+"\n", args...) }

// Script adds the text of a script.
func (l *V8Log) Script(id int, name, text string) {
	var escaped strings.Builder
	for _, unit := range utf16.Encode([]rune(text)) {
		switch {
		case unit == '\n':
			escaped.WriteString(`\n`)
		case unit == '\\':
			escaped.WriteString(`\\`)
		case unit > 0xff:
			fmt.Fprintf(&escaped, `\u%04x`, unit)
		case unit == ',' || unit < ' ' || unit > '~':
			fmt.Fprintf(&escaped, `\x%02x`, unit)
		default:
			escaped.WriteByte(byte(unit))
		}
	}
	l.Line("script-source,%d,%s,%s", id, name, &escaped)
}

// A V8Function is one in a script.
type V8Function struct {
	ID uint64
	// Name is such as "f /a.js:1:1".
	Name string
	// Script is the id of its script, and Start and End its offsets there.
	Script, Start, End int
}

// Bytecode adds the bytecode of a function, which makes its id known.
func (l *V8Log) Bytecode(f V8Function) {
	l.Line("code-creation,JS,10,1,%#x,9,%s,%#x,~", f.ID+1, f.Name, f.ID)
	l.Line("code-source-info,%#x,%d,%d,%d,C0O%[3]d,,", f.ID+1, f.Script, f.Start, f.End)
}

// Optimised adds machine code with its three tables, at a time in nanoseconds.
func (l *V8Log) Optimised(time, addr, size uint64, f V8Function, tables string) {
	l.Line("code-creation,JS,13,%d,%#x,%d,%s,%#x,*", time/1000, addr, size, f.Name, f.ID)
	l.Line("code-source-info,%#x,%d,%d,%d,%s", addr, f.Script, f.Start, f.End, tables)
}
