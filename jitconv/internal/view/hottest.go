package view

import (
	"fmt"
	"path"

	"github.com/jitconv/jitconv/jitconv/internal/profile"
	"github.com/jitconv/jitconv/jitconv/internal/profile/calls"
)

// A Summary is where most of a profile's time has gone.
type Summary struct {
	// Hottest lists the functions with the most time of their own, and time without a stack under its cause.
	Hottest []Hot
	// IsNative is set if the program has no generated code, so that Hottest lists all frames.
	IsNative bool
	// Upkeep has the time in garbage collection and in compiling.
	Upkeep []Hot
}

// A Hot is a function or a category, and its share of a profile in percent.
type Hot struct {
	Name    string
	Percent float64
	// Line is the hottest line, such as "app.js:7", or "".
	Line      string
	Uncertain Doubt
}

// Summarize lists at most count functions.
func Summarize(tree *calls.Tree, count int) (summary Summary) {
	const leastGap = 1 // in percent
	view := tree.ProgramView()
	summary.IsNative = view == calls.AllFrames
	owned := tree.ByFunction(calls.OwnFrames)
	for _, row := range owned.Rows {
		if f := &tree.Functions[row.Function]; f.Category.IsUpkeep() {
			share := percent(row.Own.After, owned.Whole.After)
			summary.Upkeep = append(summary.Upkeep, Hot{Name: f.Category.String(), Percent: share})
		}
	}

	listed, lines := owned, hottestLines(tree, view)
	if summary.IsNative {
		listed = tree.ByFunction(view)
	}
	for _, row := range listed.Rows {
		f := &tree.Functions[row.Function]
		hot := Hot{f.Shown, percent(row.Own.After, listed.Whole.After), lines[row.Function], Doubt(row.Uncertain())}
		isTelling := f.Kind != profile.Placeholder || profile.IsGap(f.Shown) && hot.Percent >= leastGap
		if isTelling && hot.Percent > 0 && len(summary.Hottest) < count {
			summary.Hottest = append(summary.Hottest, hot)
		}
	}
	return summary
}

// hottestLines returns the line with the most own time, by the index of each function that has one.
func hottestLines(tree *calls.Tree, view calls.View) map[int32]string {
	lines := map[int32]string{}
	for _, row := range tree.ByLine(view).Rows {
		if home := tree.Functions[row.Function].Home; lines[row.Function] == "" && row.Own.After > 0 && home != "" {
			lines[row.Function] = fmt.Sprintf("%s:%d", path.Base(home), row.Line)
		}
	}
	return lines
}

func percent(part, whole int64) float64 {
	if whole == 0 {
		return 0
	}
	return 100 * float64(part) / float64(whole)
}
