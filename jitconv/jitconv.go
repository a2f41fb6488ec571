// Package jitconv gives names to JIT-compiled code in profiles.
//
// A JIT logs the code that it generates in a dump: a perf jitdump, an OProfile
// dump, a perf map or V8's own log. Addresses get reused, so a dump has two views. A [Table]
// has one name for each address. A [Snapshot] has the exact name at one time.
//
//   - [Open] reads a dump, to look inside it.
//   - [Convert] and [ConvertAll] write tables as ELF files.
//   - [Inject] rewrites a perf recording so that perf names every JIT frame.
//   - [Profile] turns a recording into a pprof profile.
//   - [InjectAll] and [ProfileAll] do the same for trees and archives of recordings.
//   - [ConvertSession] stands in for OProfile's opjitconv.
//
// Formats are told by content, and gzip, zstd, xz and bzip2 are undone. A tar
// file is a directory, and a path may lead through one. Damage that can be
// worked around gives a [Warning], not an error. Outputs appear whole or not at
// all, with permissions no wider than those of their inputs. The package never
// prints, exits or runs another program.
package jitconv

import (
	"fmt"
	"io"
	"strconv"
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
	FormatV8Log    Format = "v8log"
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
