package merge

import (
	"fmt"
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/profile"
)

// values holds what the parts of a sum measure. The sum has each value that any part has.
type values struct {
	all []profile.Value
	// common holds the indexes of those that every part has.
	common []int
	parts  int
	// shown and counted are the indexes of the values that the first part shows and counts.
	shown, counted int
	// areCountedAlike is set if all parts count that value.
	areCountedAlike bool
	// periodType is that of the first part.
	periodType profile.Value
	// lightest and heaviest are the parts whose samples stand for the least and the most.
	lightest, heaviest weight
	// first names the first part. other says what the first part that lacks its shown value shows.
	first, other string
}

// A weight is how much of its shown value a usual sample of a recording stands for.
type weight struct {
	recording string
	amount    float64
}

// add returns the index in the sum for each of a part's values.
func (v *values) add(part *profile.Profile, recording string) (columns []int, err error) {
	shown := part.Values[part.ShownIndex()]
	isShared := func(column int) bool { return slices.Contains(part.Values, v.all[column]) }
	if v.parts > 0 && !slices.ContainsFunc(v.common, isShared) {
		const format = "it measures %s, which cannot be added to the %s of %s"
		return nil, diag.Errorf(diag.ErrFormat, format, shown.Name, v.all[v.shown].Name, v.first)
	}
	for _, value := range part.Values {
		columns = append(columns, v.columnFor(value, columns))
	}
	if v.parts++; v.parts == 1 {
		v.common, v.shown, v.counted = slices.Clone(columns), part.ShownIndex(), part.Counted
		v.first, v.periodType, v.areCountedAlike = recording, part.PeriodType, true
	}
	v.common = slices.DeleteFunc(v.common, func(column int) bool { return !slices.Contains(columns, column) })
	v.areCountedAlike = v.areCountedAlike && columns[part.Counted] == v.counted
	if v.other == "" && !slices.Contains(columns, v.shown) {
		v.other = recording + " measures " + shown.Name
	}
	v.weigh(part, recording)
	return columns, nil
}

// columnFor finds or adds a value. A part that has one event twice has taken its first column already.
func (v *values) columnFor(value profile.Value, taken []int) int {
	for column, known := range v.all {
		if known == value && !slices.Contains(taken, column) {
			return column
		}
	}
	v.all = append(v.all, value)
	return len(v.all) - 1
}

func (v *values) weigh(part *profile.Profile, recording string) {
	var amount, count int64
	shown := part.ShownIndex()
	for i := range part.Samples.List {
		values := part.Samples.Values(i)
		amount, count = amount+values[shown], count+part.Count(values)
	}
	if count == 0 || amount == 0 {
		return
	}
	w := weight{recording, float64(amount) / float64(count)}
	if v.lightest.amount == 0 || w.amount < v.lightest.amount {
		v.lightest = w
	}
	if w.amount > v.heaviest.amount {
		v.heaviest = w
	}
}

// describe fills a header. It shows a value that all parts have, so that none is hidden.
func (v *values) describe(h *profile.Header, isCounted bool) (warnings []diag.Warning) {
	warn := func(format string, args ...any) {
		warnings = append(warnings, diag.NewWarning(diag.KindOtherEvents, "", fmt.Sprintf(format, args...)))
	}
	shown := v.shown
	h.PeriodType = v.periodType
	if !slices.Contains(v.common, shown) {
		shown = v.common[len(v.common)-1]
		h.PeriodType, h.Period = v.all[shown], 0
	}
	h.Values, h.Shown, h.Counted = v.all, v.all[shown].Name, shown
	if v.areCountedAlike {
		h.Counted = v.counted
	}

	const noticeable = 1.5
	isTime := v.all[shown].Unit == profile.Nanoseconds // which folded stacks weigh by themselves
	countsSamples := isCounted && v.all[h.Counted].Name == profile.SamplesValue && !isTime
	if shown != v.shown && h.Shown == profile.SamplesValue {
		const format = "%s measures %s and %s, so only counts of samples are added up; --event picks one event"
		warn(format, v.first, v.all[v.shown].Name, v.other)
	} else if countsSamples && v.heaviest.amount > noticeable*v.lightest.amount {
		const format = "folded stacks count samples, and one of %s stands for %.1f times as much as one of %s; " +
			"the other formats weigh each sample"
		warn(format, v.heaviest.recording, v.heaviest.amount/v.lightest.amount, v.lightest.recording)
	}
	return warnings
}
