package assemble

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/profile"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
	"github.com/jitconv/jitconv/jitconv/internal/recording/replay"
)

// isWaiting reports whether a value is time off the CPU, which a count of samples says nothing of.
func isWaiting(value string) bool {
	return value == profile.WallTime || strings.HasPrefix(value, perfdata.WaitingEvent)
}

// A column is one of a profile's values after the count of samples: the sum of the
// periods of some events.
type column struct {
	name, unit string
	events     []*perfdata.Event
}

// columnsOf returns a column for each event, and then those that make events comparable.
// shown is the one that perf would show first.
func columnsOf(events []*perfdata.Event) (columns []column, shown int) {
	for _, e := range events {
		if e.IsDummy() {
			continue
		}
		c := column{e.Name, "count", []*perfdata.Event{e}}
		if e.CountsTime() || e.IsOffCPU() {
			c.unit = profile.Nanoseconds
		}
		columns = append(columns, c)
	}
	if len(columns) == 0 {
		return nil, -1
	}
	first := columns[0].events[0]
	for _, common := range commonColumns(columns) {
		if slices.ContainsFunc(columns, func(c column) bool { return c.name == common.name }) {
			continue
		}
		if slices.Contains(common.events, first) {
			shown = len(columns)
		}
		columns = append(columns, common)
	}
	waits := slices.IndexFunc(events, (*perfdata.Event).IsRecordedWait)
	if waits >= 0 && first.CountsTime() {
		return append(columns, column{profile.WallTime, profile.Nanoseconds, []*perfdata.Event{first, events[waits]}}), len(columns)
	}
	return columns, shown
}

// cpuTime is the name under which all clocks of CPU time can be compared.
const cpuTime = "cpu-clock"

// commonColumns returns one for CPU time, and one for each event that was recorded on
// several kinds of core, such as cpu_atom/cycles/P and cpu_core/cycles/P.
func commonColumns(columns []column) (common []column) {
	if i := slices.IndexFunc(columns, func(c column) bool { return c.events[0].CountsTime() }); i >= 0 {
		common = append(common, column{cpuTime, columns[i].unit, columns[i].events})
	}
	onCores, names := map[string][]*perfdata.Event{}, []string(nil)
	for _, c := range columns {
		parts := strings.Split(c.name, "/")
		if len(parts) != 3 || !isKindOfCore(parts[0]) {
			continue
		}
		name := strings.TrimSuffix(parts[1]+":"+parts[2], ":")
		onCores[name] = append(onCores[name], c.events...)
		if len(onCores[name]) == 2 {
			names = append(names, name)
		}
	}
	for _, name := range names {
		common = append(common, column{name, "count", onCores[name]})
	}
	return common
}

func isKindOfCore(unit string) bool {
	return strings.HasPrefix(unit, "cpu_") || strings.HasPrefix(unit, "arm") || strings.HasPrefix(unit, "apple_")
}

// pick returns the index of the one among names that the user means. Modifiers such
// as :u may be left out.
func pick(names []string, wanted string) (int, error) {
	if i := slices.Index(names, wanted); i >= 0 {
		return i, nil
	}
	if i := slices.IndexFunc(names, func(name string) bool {
		return strings.HasPrefix(name, wanted+":") || strings.HasPrefix(name, wanted+"/")
	}); i >= 0 {
		return i, nil
	}
	return 0, diag.Errorf(diag.ErrNoMatch, "it has no event %q, only %s", wanted, strings.Join(names, ", "))
}

func namesOf(columns []column) (names []string) {
	for _, c := range columns {
		names = append(names, c.name)
	}
	return names
}

// selectEvent narrows a session to the event that the user has named. Folded stacks have
// one value, so they always get one event.
func selectEvent(session *replay.Session, options Options) (columns []column, shown int, warnings []diag.Warning, err error) {
	columns, shown = columnsOf(session.Recording.Events)
	if options.Event != "" {
		if shown, err = pick(namesOf(columns), options.Event); err != nil {
			return nil, 0, nil, diag.InFile(session.Recording.Content.Name, err)
		}
	} else if !options.OneEvent || shown < 0 {
		return columns, shown, nil, nil
	}
	chosen := columns[shown]
	session.Only = chosen.events
	others := slices.DeleteFunc(slices.Clone(columns), func(c column) bool { return slices.Contains(chosen.events, c.events[0]) })
	if options.Event == "" && len(others) > 0 {
		warnings = warnOfOtherEvents(chosen.name, namesOf(others))
	}
	columns, shown = columnsOf(chosen.events)
	return columns, shown, warnings, nil
}

func warnOfOtherEvents(chosen string, others []string) []diag.Warning {
	const format = "folded stacks hold one event, so %s is written and not %s; --event picks one"
	return []diag.Warning{diag.NewWarning(diag.KindOtherEvents, "", fmt.Sprintf(format, chosen, diag.List(others)))}
}

// selectValue is selectEvent for an existing profile, which keeps all its values.
func selectValue(p *profile.Profile, options Options) ([]diag.Warning, error) {
	var names []string
	for _, v := range p.Values {
		names = append(names, v.Name)
	}
	picked := options.Event != ""
	if picked {
		i, err := pick(names, options.Event)
		if err != nil {
			return nil, err
		}
		p.Shown = names[i]
	}
	shown := p.ShownIndex()
	if shown <= 0 {
		return nil, nil
	}
	// A count only stands for a value if the samples were taken by that value, which is not so for a heap.
	if names[0] != profile.SamplesValue || p.Values[shown].Unit == "bytes" {
		p.Counted = shown
		return nil, nil
	}
	// The count of samples is that of all events together, so it only stands for a lone one.
	var others []string
	for i := 1; i < len(names); i++ {
		if !areEqualValues(&p.Samples, i, shown) {
			others = append(others, names[i])
		}
	}
	if len(others) > 0 || isWaiting(p.Shown) {
		p.Counted = shown
	}
	if len(others) > 0 && options.OneEvent && !picked {
		return warnOfOtherEvents(names[shown], others), nil
	}
	return nil, nil
}

func areEqualValues(samples *profile.Samples, a, b int) bool {
	for i := range samples.List {
		if values := samples.Values(i); values[a] != values[b] {
			return false
		}
	}
	return true
}
