package jitconv_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jitconv/jitconv/jitconv"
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

const otherStacks = `
#include <signal.h>
#include <stdlib.h>
#include <ucontext.h>
volatile long sink;
__attribute__((noinline)) void spin(void) { for (long i = 0; i < 150000000; i++) sink += i; }
void in_fiber(void) { spin(); sink++; }
void on_signal(int number) { spin(); sink++; }
int main(void) {
	ucontext_t home, fiber;
	getcontext(&fiber);
	fiber.uc_stack = (stack_t){.ss_sp = malloc(65536), .ss_size = 65536};
	fiber.uc_link = &home;
	makecontext(&fiber, in_fiber, 0);
	swapcontext(&home, &fiber);
	sigaltstack(&fiber.uc_stack, 0);
	sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, 0);
	return raise(SIGUSR1);
}`

func TestLiveStacksOfFibersAndSignalHandlers(t *testing.T) {
	NeedRecording(t)
	dir, command := NewDir(t), Command(t)
	dir.Run("gcc", "-O2", "-o", "program", dir.Write("a.c", []byte(otherStacks)))
	dir.Run(command, "record", "--call-graph", "dwarf", "--", "./program")
	recording := dir.Path("jitconv.out")
	_, report := makeProfile(t, fromPath(recording), jitconv.ProfileOptions{})
	share := func(count int) float64 { return float64(count) / float64(report.Samples) }
	inFiber, onSignal := foldedShare(t, recording, "in_fiber;spin", ""), foldedShare(t, recording, "on_signal;spin", "")
	checkBetween(t, "the share in the fiber", inFiber, 0.1, 0.9)
	checkBetween(t, "the share of whole stacks", share(report.Stacks.Whole), inFiber, inFiber+0.1)
	checkBetween(t, "the share on another stack", share(report.Stacks.OtherStack), onSignal, onSignal+0.1)
}

func TestLivePythonPoolGivesNoWarning(t *testing.T) {
	NeedRecording(t)
	dir := NewDir(t)
	dir.Write("pool.py", []byte(`import multiprocessing
def square_all(n): return sum(i * i for i in range(n))
if __name__ == "__main__":
    with multiprocessing.Pool(2) as pool: pool.map(square_all, [2000000] * 4)
`))
	dir.Run(Command(t), "record", "--strict", "--", Python(t), "pool.py")
	checkShare(t, dir, "py::<module>.*py::worker.*py::square_all", 0.3)
}
