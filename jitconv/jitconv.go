// Package jitconv gives names to JIT-compiled code in profiles.
//
// A JIT logs the code that it generates in a dump: a perf jitdump, an OProfile
// dump or a perf map. Addresses get reused, so a dump has two views. A [Table]
// has one name for each address. A [Snapshot] has the exact name at one time.
//
//   - [Open] reads a dump, to look inside it.
//   - [Convert] and [ConvertAll] write tables as ELF files.
//   - [Inject] rewrites a perf recording so that perf names every JIT frame.
//   - [Profile] turns a recording into a pprof profile.
//   - [ConvertSession] stands in for OProfile's opjitconv.
//
// Formats are told by content, and gzip and zstd are undone. Damage that can be
// worked around gives a [Warning], not an error. Outputs appear whole or not at
// all, with permissions no wider than those of their inputs. The package never
// prints, exits or runs another program.
package jitconv

import (
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
)

// An Input is a file to read.
type Input struct {
	// Path names the file. With a Reader it is optional, and only serves for
	// messages and for the pid in the name of a map.
	Path string
	// Reader, if set, is read to its end in place of the file.
	Reader io.Reader
}

// An Output is a file to write.
type Output struct {
	Path string
	// Writer, if set, gets the content in place of the file, once all of it
	// has been made.
	Writer io.Writer
}

// A Format is a kind of file.
type Format string

// The formats of inputs and outputs.
const (
	FormatJitdump  Format = "jitdump"
	FormatOProfile Format = "oprofile"
	FormatPerfMap  Format = "perfmap"
	FormatELF      Format = "elf"
	FormatPprof    Format = "pprof"
	FormatFolded   Format = "folded"
)

// An Address is a place in a process's memory. JSON has it as a hexadecimal
// string, because many readers round numbers that large.
type Address uint64

// String returns a in hexadecimal, with "0x".
func (a Address) String() string { return "0x" + strconv.FormatUint(uint64(a), 16) }

// MarshalText implements [encoding.TextMarshaler].
func (a Address) MarshalText() ([]byte, error) { return []byte(a.String()), nil }

// UnmarshalText reads a hexadecimal number, with or without "0x".
func (a *Address) UnmarshalText(text []byte) error {
	digits := string(text)
	if len(digits) > 2 && digits[0] == '0' && digits[1]|0x20 == 'x' {
		digits = digits[2:]
	}
	value, err := strconv.ParseUint(digits, 16, 64)
	if err != nil {
		return fmt.Errorf("%q is not a hexadecimal address", text)
	}
	*a = Address(value)
	return nil
}

// A Warning is a problem that was worked around. A repeated one is given once,
// with the place of its first occurrence.
type Warning struct {
	// Kind is a stable name for the kind of problem; docs/warnings.md lists them.
	Kind string `json:"kind"`
	// File, Offset, Line and Function say where it is, as far as they apply.
	File     string `json:"file,omitempty"`
	Offset   int64  `json:"offset,omitempty"`
	Line     int    `json:"line,omitempty"`
	Function string `json:"function,omitempty"`
	// Message is for people, and its wording may change.
	Message string `json:"message"`
	Count   int    `json:"count"`
}

// String returns the warning as one line, with control characters escaped.
func (w Warning) String() string {
	const longestName = 120
	var parts []string
	if w.File != "" {
		parts = append(parts, w.File)
	}
	if w.Line > 0 {
		parts = append(parts, fmt.Sprintf("line %d", w.Line))
	} else if w.Offset > 0 {
		parts = append(parts, fmt.Sprintf("offset %d", w.Offset))
	}
	if w.Function != "" {
		parts = append(parts, "in "+diag.Shorten(w.Function, longestName))
	}
	text := strings.Join(append(parts, w.Message), ": ")
	if w.Count > 1 {
		text += fmt.Sprintf(" (%d times)", w.Count)
	}
	return diag.Escape(text)
}

func exportWarnings(warnings []diag.Warning) []Warning {
	exported := make([]Warning, len(warnings))
	for i, w := range warnings {
		exported[i] = Warning{string(w.Kind), w.File, w.Offset, w.Line, w.Function, w.Message, w.Count}
	}
	return exported
}
