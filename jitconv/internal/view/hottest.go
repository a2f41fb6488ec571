package view

import (
	"cmp"
	"slices"
	"strings"

	pprof "github.com/google/pprof/profile"

	"github.com/jitconv/jitconv/jitconv/internal/profile"
)

// A Hot is a function, and its share of a profile in percent.
type Hot struct {
	Name    string
	Percent float64
}

// Hottest returns the functions with the most time. The program's own functions get the
// time in the native code that they call, which for an interpreter is all of it.
func Hottest(p *pprof.Profile, count int) (hottest []Hot) {
	value, err := p.SampleIndexByName("")
	if err != nil {
		return nil
	}
	own, times, total := profile.OwnLocations(p), map[string]int64{}, int64(0)
	for _, sample := range p.Sample {
		total += sample.Value[value]
		if len(sample.Location) > 0 {
			innermost := max(slices.IndexFunc(sample.Location, func(l *pprof.Location) bool { return own[l] }), 0)
			times[sample.Location[innermost].Line[0].Function.Name] += sample.Value[value]
		}
	}
	for name, time := range times {
		hottest = append(hottest, Hot{name, 100 * float64(time) / float64(max(total, 1))})
	}
	slices.SortFunc(hottest, func(a, b Hot) int { return cmp.Or(cmp.Compare(b.Percent, a.Percent), strings.Compare(a.Name, b.Name)) })
	return hottest[:min(count, len(hottest))]
}
