package jitconv

import (
	"fmt"
	"strings"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
)

// A Warning is a problem that was worked around. A repeated one is given once,
// with the place of its first occurrence.
type Warning struct {
	// Kind is a stable name for the kind of problem: one of the Kind constants.
	Kind string `json:"kind"`
	// File, Offset, Line and Function say where it is, as far as they apply.
	File     string `json:"file,omitempty"`
	Offset   int64  `json:"offset,omitempty"`
	Line     int    `json:"line,omitempty"`
	Function string `json:"function,omitempty"`
	// Message is for people, and its wording may change.
	Message string `json:"message"`
	Count   int    `json:"count"`
	// Note is set if there is nothing to do: all was repaired, or too little was
	// lost to matter.
	Note bool `json:"note,omitempty"`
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
		exported[i] = Warning{string(w.Kind), w.File, w.Offset, w.Line, w.Function, w.Message, w.Count, w.Note}
	}
	return exported
}
