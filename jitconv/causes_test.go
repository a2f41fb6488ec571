package jitconv_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jitconv/jitconv/jitconv"
	"github.com/jitconv/jitconv/jitconv/internal/testing/dumptest"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

// acted returns the messages of the warnings that are no notes.
func acted(warnings []jitconv.Warning) string {
	var messages []string
	for _, w := range warnings {
		if !w.Note && w.Kind != jitconv.KindNativeSymbols {
			messages = append(messages, w.Message)
		}
	}
	return strings.Join(messages, "\n")
}

func TestUnwindingIsAdvisedOnlyWhereItCanWork(t *testing.T) {
	report := func(s *scene) *jitconv.Report {
		for i := range uint64(100) {
			s.Sample(3*second+i, vm, heap)
		}
		_, report := makeProfile(t, fromPath(s.write()), jitconv.ProfileOptions{})
		Equal(t, "short chains", report.Processes[0].ShortChains, 100)
		return report
	}
	withCode := newScene(t)
	withCode.dump.Load(2*second, heap, 0x10, "f")
	Contains(t, acted(report(withCode).Warnings), "--call-graph dwarf")

	withMap := newMapScene(t, "luajit")
	withMap.dir.Write(fmt.Sprintf("perf-%d.map", vm), fmt.Appendf(nil, "%x 10 TRACE_1::a.lua:1\n", heap))
	Equal(t, "warnings for a map", acted(report(withMap).Warnings), "")

	said := acted(report(newMapScene(t, "pypy3")).Warnings)
	Contains(t, said, "PyPy writes neither")
	Equal(t, "advice for PyPy", strings.Contains(said, "dwarf"), false)
}

func TestHiddenFramesAreToldOf(t *testing.T) {
	for file, want := range map[string]string{
		"python3.13": "__init__", "python3.14": "", "libruby.so.4.0": "stack of its own", "php8.2": "innermost", "node": "",
		"mono-sgen mscorlib.dll.so": "precompiled", "mono-sgen": "",
	} {
		s := newMapScene(t, "program")
		for i, name := range strings.Fields(file) {
			s.Map(second, vm, uint64(i+1)<<20, 0x1000, "/gone/"+name)
		}
		s.Sample(3*second, vm, heap)
		_, report := makeProfile(t, fromPath(s.write()), jitconv.ProfileOptions{})
		hidden := report.Processes[0].HiddenFrames
		Equal(t, file+" hides frames", hidden != "", want != "")
		Contains(t, hidden, want)
	}
}

func TestADumpOnAnUnknownClockIsNamedFromItsTable(t *testing.T) {
	wall := uint64(wallAtZero.UnixNano()) + 2*second
	for name, time := range map[string]uint64{"microseconds": wall / 1e3, "milliseconds": wall / 1e6, "a week later": 7 * 24 * 3600 * second} {
		for _, hasEnded := range []bool{false, true} {
			s := newScene(t)
			s.tellWallTime()
			s.dump.Load(time, heap, 0x10, "f")
			s.Sample(3*second, vm, heap)
			if hasEnded {
				s.Exit(4*second, vm)
			}
			t.Log(name, hasEnded)
			Contains(t, warningOf(t, s.expect([]stack{{"f"}}).Warnings, jitconv.KindClock).Message, "a clock that jitconv does not know")
		}
	}
}

func TestAForkedPythonHasItsOwnMapAndItsParents(t *testing.T) {
	s := newMapScene(t, "python3")
	s.Fork(2*second, child, vm)
	s.Map(2*second, child, heap+1<<20, 1<<20, "//anon")
	s.Sample(3*second, child, heap+1<<20, heap+4)
	s.dir.Write(fmt.Sprintf("perf-%d.map", vm), fmt.Appendf(nil, "%x 10 py::main:a.py\n%x 10 py::later:a.py\n", heap, heap+1<<20))
	s.dir.Write(fmt.Sprintf("perf-%d.map", child), fmt.Appendf(nil, "%x 10 py::work:a.py\n", heap+1<<20))
	s.expect([]stack{{"py::work:a.py", "py::main:a.py"}})
}

func TestPythonsMissingMapIsToldOfWithoutAnyJITSample(t *testing.T) {
	warnings := func(codeSize uint64, perfMap string) string {
		s := &scene{Recording: dumptest.NewRecording(), t: t, dir: NewDir(t)}
		s.Exec(second, vm, "python3")
		s.Map(second, vm, 0x40_0000, 0x1000, "/gone/python3.12")
		s.Map(second, vm, heap, codeSize, "//anon")
		s.Sample(2*second, vm, 0x40_0010)
		if perfMap != "" {
			s.dir.Write("perf-70001.map", []byte(perfMap))
		}
		_, report := makeProfile(t, fromPath(s.write()), jitconv.ProfileOptions{})
		return acted(report.Warnings)
	}
	Contains(t, warnings(64<<10, ""), "its map /tmp/perf-70001.map was not found")
	Equal(t, "told with the map", strings.Contains(warnings(64<<10, "7f0000000000 10 py::f:a.py\n"), "not found"), false)
	Equal(t, "with only a callback of ctypes", warnings(4<<10, ""), "")
}

func TestChainsThatNothingCanMendHaveTheirCauseInTheSummary(t *testing.T) {
	hidden := func(samples uint64) string {
		s := newMapScene(t, "guile")
		s.dir.Write("perf-70001.map", fmt.Appendf(nil, "%x 10 fib\n", heap))
		for i := range samples {
			s.Sample(3*second+i, vm, heap)
		}
		_, report := makeProfile(t, fromPath(s.write()), jitconv.ProfileOptions{})
		return report.Processes[0].HiddenFrames
	}
	Contains(t, hidden(50), "keeps no frame pointers")
	Equal(t, "for a few", hidden(49), "")
}
