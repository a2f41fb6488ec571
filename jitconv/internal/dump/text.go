package dump

import (
	"strings"
	"unsafe"
)

// Text is a string that points into a dump's file. It may be read only within
// [files.Guard], and only until the file is closed. A plain string is always safe.
type Text string

// Borrow returns b as text, without copying it.
func Borrow(b []byte) Text { return Text(unsafe.String(unsafe.SliceData(b), len(b))) }

// Copy returns a string that outlives the file.
func (t Text) Copy() string { return strings.Clone(string(t)) }

// View lends t to code that keeps no part of it for longer than the file is open.
func (t Text) View() string { return string(t) }
