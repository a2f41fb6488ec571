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

// Hottest returns the functions with the most time. That includes the native code that they
// call, which for an interpreter is all of it.
func Hottest(p *profile.Profile, count int) (hottest []Hot) {
	byFunction, total := p.OwnTimes()
	times := map[string]int64{}
	for f, time := range byFunction {
		times[p.NameOf(f).Shown] += time
	}
	for name, time := range times {
		hottest = append(hottest, Hot{name, 100 * float64(time) / float64(max(total, 1))})
	}
	slices.SortFunc(hottest, func(a, b Hot) int {
		return cmp.Or(cmp.Compare(b.Percent, a.Percent), strings.Compare(a.Name, b.Name))
	})
	return hottest[:min(count, len(hottest))]
}
