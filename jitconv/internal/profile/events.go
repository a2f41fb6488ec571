package profile

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
	"github.com/jitconv/jitconv/jitconv/internal/recording/replay"
)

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
			c.unit = "nanoseconds"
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
		if len(parts) != 3 || !strings.HasPrefix(parts[0], "cpu_") && !strings.HasPrefix(parts[0], "arm") && !strings.HasPrefix(parts[0], "apple_") {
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
	return 0, fmt.Errorf("it has no event %q, only %s", wanted, strings.Join(names, ", "))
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
	} else if !options.Folded || shown < 0 {
		return columns, shown, nil, nil
	}
	chosen := columns[shown]
	session.Only = chosen.events
	others := slices.DeleteFunc(slices.Clone(columns), func(c column) bool { return slices.Contains(chosen.events, c.events[0]) })
	if options.Event == "" && len(others) > 0 {
		warnings = append(warnings, diag.NewWarning(diag.KindOtherEvents, "",
			fmt.Sprintf("folded stacks hold one event, so %s is written and not %s; --event picks one", chosen.name, diag.List(namesOf(others)))))
	}
	columns, shown = columnsOf(chosen.events)
	return columns, shown, warnings, nil
}
