// Package diag is how jitconv tells of problems: warnings and their kinds, errors
// that say where they are, and names made safe to show.
package diag

import (
	"fmt"
	"iter"
	"slices"
	"strings"
)

// A Place is where in a file something is. Zero fields are unknown.
type Place struct {
	Offset   int64
	Line     int
	Function string
}

// At returns the place at a byte offset.
func At(offset int) Place { return Place{Offset: int64(offset)} }

// In returns p, within the named function.
func (p Place) In(function string) Place {
	p.Function = function
	return p
}

// A Warning is a problem that was worked around. Its place is that of the
// first of Count occurrences.
type Warning struct {
	Kind Kind
	File string
	Place
	Message string
	Count   int
	// Note is set if nothing was lost, or too little to act on.
	Note bool
}

// NewWarning returns a problem that has no place. file may be empty.
func NewWarning(kind Kind, file, message string) Warning {
	return Warning{Kind: kind, File: file, Message: message, Count: 1}
}

// String returns the warning as one line that is safe to show.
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
		parts = append(parts, "in "+Shorten(w.Function, longestName))
	}
	text := strings.Join(append(parts, w.Message), ": ")
	if w.Count > 1 {
		text += fmt.Sprintf(" (%d times)", w.Count)
	}
	return Escape(text)
}

// NoteIf returns w, as a note if there is nothing to do about it.
func (w Warning) NoteIf(harmless bool) Warning {
	w.Note = w.Note || harmless
	return w
}

// Condense yields warnings with the line to show for each. A kind of problem that many files have is told once.
func Condense(warnings []Warning) iter.Seq2[Warning, string] {
	type problem struct {
		kind Kind
		note bool
	}
	return func(yield func(Warning, string) bool) {
		files, told := map[problem]int{}, map[problem]bool{}
		for _, w := range warnings {
			if w.File != "" {
				files[problem{w.Kind, w.Note}]++
			}
		}
		for _, w := range warnings {
			text, p := w.String(), problem{w.Kind, w.Note}
			if others := files[p] - 1; w.File != "" && others > 1 {
				if told[p] {
					continue
				}
				told[p], text = true, fmt.Sprintf("%s; likewise in %d other files", text, others)
			}
			if !yield(w, text) {
				return
			}
		}
	}
}

// Warnings collects the problems of one file, each kind once.
type Warnings struct {
	File string
	list []Warning
	// included holds those of the files that go with this one.
	included []*Warnings
}

// Add records a problem. Only the first of a kind keeps its place and message.
func (w *Warnings) Add(kind Kind, at Place, message string) {
	w.add(kind, at, message, kind.isRepaired())
}

// AddNote is Add for a problem that has cost nothing, although others of its kind may.
func (w *Warnings) AddNote(kind Kind, at Place, message string) { w.add(kind, at, message, true) }

func (w *Warnings) add(kind Kind, at Place, message string, note bool) {
	if !w.Again(kind) {
		at.Function = strings.Clone(at.Function) // it may point into a mapped file
		w.list = append(w.list, Warning{Kind: kind, File: w.File, Place: at, Message: message, Count: 1, Note: note})
	}
}

// Again counts one more problem of a kind that was added before, and reports
// whether it was. It spares hot paths the making of a message.
func (w *Warnings) Again(kind Kind) bool {
	for i := range w.list {
		if w.list[i].Kind == kind {
			w.list[i].Count++
			return true
		}
	}
	return false
}

// List returns the warnings in the order of their first occurrence.
func (w *Warnings) List() []Warning {
	all := slices.Clone(w.list)
	for _, other := range w.included {
		all = append(all, other.List()...)
	}
	return all
}

// Include has List also return the warnings of another file, present and future.
func (w *Warnings) Include(other *Warnings) { w.included = append(w.included, other) }

// Excuse turns the problem of a kind into a note, and adds to its message why.
func (w *Warnings) Excuse(kind Kind, why string) {
	for i := range w.list {
		if problem := &w.list[i]; problem.Kind == kind {
			problem.Note, problem.Message = true, problem.Message+why
		}
	}
}
