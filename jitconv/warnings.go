package jitconv

import (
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
	place := diag.Place{Offset: w.Offset, Line: w.Line, Function: w.Function}
	return diag.Warning{File: w.File, Place: place, Message: w.Message, Count: w.Count}.String()
}

func exportWarnings(warnings []diag.Warning) []Warning {
	exported := make([]Warning, len(warnings))
	for i, w := range warnings {
		exported[i] = Warning{string(w.Kind), w.File, w.Offset, w.Line, w.Function, w.Message, w.Count, w.Note}
	}
	return exported
}
