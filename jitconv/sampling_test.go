package jitconv_test

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/jitconv/jitconv/jitconv"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

// recordWithoutPerf runs record with nothing on the PATH, and returns what it says.
func recordWithoutPerf(t *testing.T, dir Dir, args ...string) string {
	t.Helper()
	said, status := withEnvironment(t, dir, []string{"PATH=/nowhere"}, Command(t), append([]string{"record"}, args...)...)
	if status != 0 {
		t.Fatalf("record has failed:\n%s", said)
	}
	return said
}

// foldedShare returns the share of the stacks that match part, among those that match whole.
func foldedShare(t *testing.T, recording, part, whole string) float64 {
	t.Helper()
	var out strings.Builder
	_, err := jitconv.Profile(t.Context(), fromPath(recording), jitconv.Output{Writer: &out}, jitconv.ProfileOptions{Format: jitconv.FormatFolded})
	Check(t, err)
	weight := func(pattern string) (sum float64) {
		for _, line := range regexp.MustCompile(`(?m)^.*(?:`+pattern+`).* (\d+)$`).FindAllStringSubmatch(out.String(), -1) {
			sum += float64(number(t, line[1], 10))
		}
		return sum
	}
	return weight(part) / weight(whole)
}

func checkBetween(t *testing.T, what string, got, least, most float64) {
	t.Helper()
	if !(least <= got && got <= most) {
		t.Errorf("%s is %.3f, want %.3f to %.3f", what, got, least, most)
	}
}

func TestLiveSampler(t *testing.T) {
	NeedRecording(t)
	Need(t, "node", "gcc")
	node, err := exec.LookPath("node")
	Check(t, err)
	const recording = "jitconv.out/perf.data"
	t.Run("a stack of 300 frames reaches its root", func(t *testing.T) {
		dir := NewDir(t)
		dir.Write("app.js", []byte(spinJS+`function down(n) { return n ? down(n - 1) + 1 : spin(); }
function root() { for (let i = 0; i < 60; i++) down(300); }
root();`))
		recordWithoutPerf(t, dir, "--", node, "app.js")
		checkBetween(t, "the share with a root", foldedShare(t, dir.Path(recording), `root.*spin`, `JS:.spin`), 0.98, 1)
	})
	t.Run("shares agree with perf's, which reads the file", func(t *testing.T) {
		dir := NewDir(t)
		dir.Write("split.c", []byte(`volatile long sink;
void quarter(void) { for (long i = 0; i < 1000000; i++) sink += i; }
void rest(void) { for (long i = 0; i < 3000000; i++) sink += i; }
int main(void) { for (int i = 0; i < 250; i++) { quarter(); rest(); } }`))
		dir.Run("gcc", "-falign-functions=64", "-o", "split", "split.c")
		dir.Run("perf", "record", "-N", "-e", "cpu-clock", "-F", "999", "-g", "-o", "perf.data", "./split")
		want := foldedShare(t, dir.Path("perf.data"), "quarter", "quarter|rest")
		recordWithoutPerf(t, dir, "--", "./split")
		for _, perf := range Perfs(t) {
			names := dir.Run(perf, "script", "-G", "-F", "ip,sym", "-i", recording)
			quarter, rest := float64(strings.Count(names, "quarter")), float64(strings.Count(names, "rest"))
			checkBetween(t, "the share in "+perf, quarter/(quarter+rest), want-0.1, want+0.1)
		}
		Check(t, os.RemoveAll(dir.Path("jitconv.out")))
		recordWithoutPerf(t, dir, "--", "/bin/sh", "-c", "./split & /bin/sleep 0.3; /bin/rm split; wait")
		checkBetween(t, "the share of a deleted binary", foldedShare(t, dir.Path(recording), "quarter|rest", "split"), 0.9, 1)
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
		checkBetween(t, "the share of the older", foldedShare(t, dir.Path(recording), "older", "older|newer"), 0.2, 0.8)
	})
	t.Run("a wait shows with --wall, and is hinted at without", func(t *testing.T) {
		dir := NewDir(t)
		dir.Write("app.py", []byte("import time\ndef fetch(): time.sleep(0.2)\nfor _ in range(8): fetch()\n"))
		Contains(t, recordWithoutPerf(t, dir, "-o", "plain", "--", Python(t), "app.py"), "--wall")
		recordWithoutPerf(t, dir, "--wall", "--", Python(t), "app.py")
		checkBetween(t, "the share of fetch", foldedShare(t, dir.Path(recording), "py::fetch", "python"), 0.6, 1)
	})
}
