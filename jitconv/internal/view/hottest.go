package view

import (
	"cmp"
	"slices"
	"strings"

	"github.com/jitconv/jitconv/jitconv/internal/profile"
)

// A Hot is a function or a category, and its share of a profile in percent.
type Hot struct {
	Name    string
	Percent float64
}

// Hottest returns the program's functions with the most time, which includes the native code
// that they call. It also returns what the runtime has spent on collecting garbage and compiling.
func Hottest(p *profile.Profile, count int) (hottest, upkeep []Hot) {
	charges := p.Charge()
	share := func(name string, time int64) Hot {
		return Hot{name, 100 * float64(time) / float64(max(charges.Total, 1))}
	}
	times := map[string]int64{}
	for f, time := range charges.ByFunction {
		times[p.NameOf(f).Shown] += time
	}
	for name, time := range times {
		hottest = append(hottest, share(name, time))
	}
	slices.SortFunc(hottest, func(a, b Hot) int {
		return cmp.Or(cmp.Compare(b.Percent, a.Percent), strings.Compare(a.Name, b.Name))
	})
	for _, c := range []profile.Category{profile.Collecting, profile.Compiling} {
		if charges.ByCategory[c] > 0 {
			upkeep = append(upkeep, share(c.String(), charges.ByCategory[c]))
		}
	}
	return hottest[:min(count, len(hottest))], upkeep
}
