package view

import (
	"cmp"
	"slices"
	"strings"

	"github.com/jitconv/jitconv/jitconv/internal/profile"
)

// A Hot is a function, and its share of a profile in percent.
type Hot struct {
	Name    string
	Percent float64
}

// Hottest returns the functions with the most time. The program's own functions get the
// time in the native code that they call, which for an interpreter is all of it.
func Hottest(p *profile.Profile, count int) (hottest []Hot) {
	isOwn, shown := p.OwnTest(), p.ShownIndex()
	times, total := map[string]int64{}, int64(0)
	var stack []profile.FrameID
	for i, sample := range p.Samples.List {
		time := p.Samples.Values(i)[shown]
		total += time
		stack = p.Stacks.Append(stack[:0], sample.Stack)
		if len(stack) > 0 {
			times[p.NameOf(charged(p, stack, isOwn)).Shown] += time
		}
	}
	for name, time := range times {
		hottest = append(hottest, Hot{name, 100 * float64(time) / float64(max(total, 1))})
	}
	slices.SortFunc(hottest, func(a, b Hot) int {
		return cmp.Or(cmp.Compare(b.Percent, a.Percent), strings.Compare(a.Name, b.Name))
	})
	return hottest[:min(count, len(hottest))]
}

// charged returns the innermost of the program's own functions on a stack, or else the innermost of all.
func charged(p *profile.Profile, stack []profile.FrameID, isOwn func(*profile.Function) bool) *profile.Function {
	for _, id := range stack {
		for _, line := range p.Frame(id).Lines {
			if isOwn(line.Function) {
				return line.Function
			}
		}
	}
	return p.Frame(stack[0]).Lines[0].Function
}
