package view

import (
	"fmt"
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/profile/calls"
)

// A Listing is the hottest functions and lines of a profile. Its JSON is part of the command's report.
type Listing struct {
	// Value names what the numbers measure, and Unit their unit.
	Value string `json:"value"`
	Unit  string `json:"unit"`
	// Total is that of the whole profile, or of the later run in a comparison.
	Total int64 `json:"total"`
	// Change is only set in a comparison.
	Change    *Change    `json:"change,omitempty"`
	Functions []Function `json:"functions"`
	// Lines and Regressions are nil unless they are asked for.
	Lines       []Line     `json:"lines,omitzero"`
	Regressions []Function `json:"regressions,omitzero"`
}

// An Entry is the time of a function or of a line. File and Line are empty where they are unknown.
type Entry struct {
	Name      string `json:"name"`
	File      string `json:"file"`
	Line      int    `json:"line"`
	Own       int64  `json:"own"`
	Total     int64  `json:"total"`
	Uncertain Doubt  `json:"uncertain"`
}

// A Function is an entry whose line is that on which it starts.
type Function struct {
	Entry
	// These are only set in a comparison.
	OwnChange   *Change `json:"own_change,omitempty"`
	TotalChange *Change `json:"total_change,omitempty"`
}

// A Line is an entry with its text, if that is known.
type Line struct {
	Entry
	Source string `json:"source"`
	// IsNewer is set if the text is from a file that has changed since the recording.
	IsNewer bool `json:"source_changed,omitempty"`
}

// A Change leads from an earlier run to a later one.
type Change struct {
	Before  int64 `json:"before"`
	By      int64 `json:"by"`
	IsNoise bool  `json:"noise"`
}

// A Doubt is the share of some time, from 0 to 1, in which its name may be wrong.
type Doubt float64

// Mark returns what follows an uncertain name in a list, or "".
func (d Doubt) Mark() string {
	switch {
	case d == 0:
		return ""
	case d < 0.01:
		return " (<1% uncertain)"
	}
	return fmt.Sprintf(" (%.0f%% uncertain)", 100*d)
}

// NewListing lists all functions of a view.
func NewListing(tree *calls.Tree, view calls.View) *Listing {
	tally := tree.ByFunction(view)
	l := &Listing{Value: tree.Value.Name, Unit: tree.Value.Unit, Total: tally.Whole.After, Functions: []Function{}}
	changeOf := func(a calls.Amount) *Change {
		if !tree.IsComparison {
			return nil
		}
		return &Change{Before: a.Before, By: a.Change(), IsNoise: a.IsNoise(tally.Whole)}
	}
	l.Change = changeOf(tally.Whole)
	for _, row := range tally.Rows {
		entry := newEntry(tree, row, tree.Functions[row.Function].Line)
		l.Functions = append(l.Functions, Function{entry, changeOf(row.Own), changeOf(row.Total)})
	}
	return l
}

func newEntry(tree *calls.Tree, row calls.Row, line int) Entry {
	f := &tree.Functions[row.Function]
	return Entry{f.Shown, f.Home, line, row.Own.After, row.Total.After, Doubt(row.Uncertain())}
}

// A Source gives the text of a line in one of a tree's functions, or "".
type Source func(function, line int32) (text string, isNewer bool)

// AddLines lists all lines of a view.
func (l *Listing) AddLines(tree *calls.Tree, view calls.View, source Source) {
	l.Lines = []Line{}
	for _, row := range tree.ByLine(view).Rows {
		text, isNewer := source(row.Function, row.Line)
		l.Lines = append(l.Lines, Line{newEntry(tree, row, int(row.Line)), text, isNewer})
	}
}

// FindRegressions notes each function of a comparison whose own time has grown by more than a
// percentage of the earlier run's total, and beyond the chance in sampling.
func (l *Listing) FindRegressions(allowedPercent float64) {
	l.Regressions = slices.DeleteFunc(slices.Clone(l.Functions), func(f Function) bool {
		isAllowed := 100*float64(f.OwnChange.By) <= allowedPercent*float64(l.Change.Before)
		return isAllowed || f.OwnChange.IsNoise
	})
}

// First returns the listing with at most count functions and lines. A count of 0 keeps all.
func (l Listing) First(count int) *Listing {
	if count > 0 {
		l.Functions, l.Lines = l.Functions[:min(count, len(l.Functions))], l.Lines[:min(count, len(l.Lines))]
	}
	return &l
}
