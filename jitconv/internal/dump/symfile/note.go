// Package symfile reads the ELF files that jitconv writes, and defines the note
// that marks them.
package symfile

import (
	"bytes"
	"encoding/json"

	"github.com/jitconv/jitconv/elfwriter"
	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/dump/resolve"
)

const (
	noteSection = ".note.jitconv"
	// noteType is NT_VERSION, whose content is its name. eu-elflint takes a
	// private type for a fault.
	noteType   = 1
	notePrefix = "jitconv "
	// noteVersion rises only if old readers would misread a file. New fields
	// need no new version.
	noteVersion = 1
)

// The views of a dump that a file can hold.
const (
	// ViewTable has resolved symbols at runtime addresses.
	ViewTable = "table"
	// ViewTimeline has versions of code at offsets that a recording maps.
	ViewTimeline = "timeline"
)

// A Note says where a file came from. It is stored as JSON.
type Note struct {
	Version int    `json:"version"`
	View    string `json:"view"`
	PID     int    `json:"pid"`
	// Origin is the format of the input.
	Origin dump.Format `json:"origin"`

	// The rest is for tables. Recipe digests the input, the options and the
	// converter's revision: files with equal recipes have equal bytes.
	Recipe   string        `json:"recipe,omitempty"`
	Stats    resolve.Stats `json:"stats,omitzero"`
	Warnings int           `json:"warnings,omitempty"`
}

// Encode returns n as an ELF note of the current version.
func (n Note) Encode() elfwriter.Note {
	n.Version = noteVersion
	data, _ := json.Marshal(n) // strings and integers cannot fail
	return elfwriter.Note{Section: noteSection, Owner: notePrefix + string(data), Type: noteType}
}

// errForeign is the error for an ELF file that jitconv did not write.
var errForeign = diag.Errorf(diag.ErrFormat, "it is an ELF file that jitconv did not write, not a JIT dump or a perf map")

func decodeNote(name []byte) (Note, error) {
	var n Note
	if err := json.Unmarshal(bytes.TrimPrefix(name, []byte(notePrefix)), &n); err != nil {
		return n, diag.Errorf(diag.ErrDamaged, "its jitconv note is damaged: %w", err)
	}
	if n.Version > noteVersion {
		return n, diag.Errorf(diag.ErrUnsupported, "its format has version %d, and this jitconv reads up to %d; upgrade jitconv", n.Version, noteVersion)
	}
	return n, nil
}
