package frames

import (
	"testing"

	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

func TestTheLargerAndThenTheBetterSizeWins(t *testing.T) {
	for _, c := range []struct{ first, second, want Size }{
		{Size{32, Measured}, Size{48, LowerBound}, Size{48, LowerBound}},
		{Size{32, Prologue}, Size{32, Measured}, Size{32, Measured}},
		{Size{32, LowerBound}, Size{32, UnwindTable}, Size{32, UnwindTable}},
		{Size{}, Size{0, Prologue}, Size{0, Prologue}},
	} {
		forward, backward := c.first, c.second
		forward.raise(c.second)
		backward.raise(c.first)
		Equal(t, "in either order", []Size{forward, backward}, []Size{c.want, c.want})
	}
}

func TestAReportListsWhatIsOverAndCountsWhatMayBe(t *testing.T) {
	all := functions{}
	for name, size := range map[string]Size{
		"at the limit": {100, Measured}, "over": {101, Prologue}, "far over": {900, LowerBound}, "growing": {16, LowerBound}, "unseen": {},
	} {
		all.at(Place{Name: name}).raise(size)
	}
	report := all.report(100, nil)
	var over []string
	for _, f := range report.Over {
		over = append(over, f.Name)
	}
	Equal(t, "over", over, []string{"far over", "over"})
	Equal(t, "checked and unknown", []int{report.Checked, report.Unknown}, []int{5, 2})
}
