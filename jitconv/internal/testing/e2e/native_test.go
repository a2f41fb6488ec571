package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/jitconv/jitconv/jitconv"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

func TestLiveNativeCode(t *testing.T) {
	NeedRecording(t)
	Need(t, "gcc")
	t.Run("shares agree with perf's, which reads the file", func(t *testing.T) {
		NeedPerfRecord(t)
		dir := NewDir(t)
		// Each round waits for a division. A loop that only adds would run at another speed in each run.
		dir.Write("split.c", []byte(`long sink, divisor = 1009;
void one_part(void) { for (long i = 0; i < 200000; i++) sink = (sink + i) % divisor; }
void three_parts(void) { for (long i = 0; i < 600000; i++) sink = (sink + i) % divisor; }
int main(void) { for (int i = 0; i < 250; i++) { one_part(); three_parts(); } }`))
		dir.Run("gcc", "-falign-functions=64", "-o", "split", "split.c")
		dir.Run("perf", "record", "-N", "-e", "cpu-clock", "-F", "999", "-g", "-o", "perf.data", "./split")
		const bothParts = "one_part|three_parts"
		want := foldedShare(t, dir.Path("perf.data"), "one_part", bothParts)
		recordWithoutPerf(t, dir, "--", "./split")
		for _, perf := range Perfs(t) {
			names := dir.Run(perf, "script", "-G", "-F", "ip,sym", "-i", usualRecording)
			one, three := float64(strings.Count(names, "one_part")), float64(strings.Count(names, "three_parts"))
			Between(t, "the share in "+perf, one/(one+three), want-0.1, want+0.1)
		}
		Check(t, os.RemoveAll(dir.Path("jitconv.out")))
		recordWithoutPerf(t, dir, "--", "/bin/sh", "-c", "./split & /bin/sleep 0.3; /bin/rm split; wait")
		Between(t, "the share of a deleted binary", foldedShare(t, dir.Path(usualRecording), bothParts, "^split;"), 0.9, 1)
	})
	t.Run("a replaced library has the names of each version", func(t *testing.T) {
		dir := NewDir(t)
		dir.Write("plugin.c", []byte("volatile long sink; void WORK(void) { for (long i = 0; i < 200000000; i++) sink += i; } void run(void) { WORK(); }"))
		dir.Write("host.c", []byte(`#include <dlfcn.h>
#include <stdio.h>
void use(void) { void *h = dlopen("./plugin.so", RTLD_NOW); ((void (*)(void))dlsym(h, "run"))(); dlclose(h); }
int main(void) { use(); rename("next.so", "plugin.so"); use(); }`))
		dir.Run("sh", "-ec", "gcc -o host host.c; gcc -shared -fPIC -DWORK=older -o plugin.so plugin.c; gcc -shared -fPIC -DWORK=newer -o next.so plugin.c")
		recordWithoutPerf(t, dir, "--", "./host")
		Between(t, "the share of the older", foldedShare(t, dir.Path(usualRecording), "older", "older|newer"), 0.2, 0.8)
	})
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
	_, report := profileOf(t, recording, jitconv.ProfileOptions{})
	share := func(count int) float64 { return float64(count) / float64(report.Samples) }
	inFiber, onSignal := foldedShare(t, recording, "in_fiber;spin", ""), foldedShare(t, recording, "on_signal;spin", "")
	Between(t, "the share in the fiber", inFiber, 0.1, 0.9)
	Between(t, "the share of whole stacks", share(report.Stacks.Whole), inFiber, inFiber+0.1)
	Between(t, "the share on another stack", share(report.Stacks.OtherStack), onSignal, onSignal+0.1)
}
