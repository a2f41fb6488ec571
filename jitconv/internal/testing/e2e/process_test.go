package e2e

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

var wasmProgram = Root("jitconv/internal/live/v8/testdata/wasm.js")

// mapInTmp returns where perf looks for a process's map, and removes that file after the test.
func mapInTmp(t *testing.T, pid int) string {
	path := fmt.Sprintf("/tmp/perf-%d.map", pid)
	t.Cleanup(func() { os.Remove(path) })
	return path
}

// entriesIn returns the lines of a map that match a pattern, in one spelling. The marks of V8's
// tiers lose the details that only its own log has, and addresses lose any prefix.
func entriesIn(text, pattern string) []string {
	text = regexp.MustCompile(`(?m)^(?:0x)?0*(\w+) (?:0x)?0*(\w+) `).ReplaceAllString(text, "$1 $2 ")
	text = regexp.MustCompile(`JS:o?([+*])'?`).ReplaceAllString(text, "JS:$1")
	return regexp.MustCompile(`(?m)^\w+ \w+ (?:`+pattern+`)$`).FindAllString(text, -1)
}

func checkAllAmong(t *testing.T, what string, entries, others []string) {
	t.Helper()
	for _, entry := range entries {
		if !slices.Contains(others, entry) {
			t.Errorf("%s lacks %q", what, entry)
		}
	}
}

const wasmFunction = `JS:(?:outer|größe two|wasm-function\[\d\])-\d-(?:liftoff|turbofan)`

func TestLiveConvertGivesNodesOwnMap(t *testing.T) {
	NeedRecording(t)
	command := Command(t)
	for _, node := range Nodes(t) {
		dir := NewDir(t)
		process, _ := startBehind(t, dir, node, "--perf-basic-prof", "--always-sparkplug", wasmProgram)
		pid, own := strconv.Itoa(process.Pid), mapInTmp(t, process.Pid)
		dir.Run(command, "convert", "-p", pid, "--format", "perfmap", "--plain-names", "-o", "new.map")
		said, status := withEnvironment(t, dir, nil, command, "convert", "-p", pid, "--format", "perfmap")
		Check(t, process.Kill())
		Equal(t, "the status where Node has a map", status, 1)
		Contains(t, said, own)

		const function = `JS:[*+^].*|` + wasmFunction
		ours, theirs := string(ReadFile(t, dir.Path("new.map"))), string(ReadFile(t, own))
		// V8 does not log code that it has compiled in the background, but not used yet.
		isUnlogged := func(entry string) bool { return !strings.Contains(theirs, strings.Fields(entry)[0]) }
		logged := slices.DeleteFunc(entriesIn(ours, function), isUnlogged)
		checkAllAmong(t, node+"'s map", logged, entriesIn(theirs, function))
		checkAllAmong(t, "our map", entriesIn(theirs, `JS:\^(?:main|back) .*`), entriesIn(ours, function))
		Contains(t, ours, "JS:^main ", "JS:^back ", "JS:outer-1-")
	}
}

func TestLiveConvertNamesARunningNodeForPerf(t *testing.T) {
	NeedPerfRecord(t)
	dir, command := NewDir(t), Command(t)
	process, _ := startBehind(t, dir, "node", "--no-liftoff", wasmProgram)
	pid := strconv.Itoa(process.Pid)
	path := mapInTmp(t, process.Pid)
	dir.Run("perf", "record", "-N", "-o", "perf.data", "-e", "cpu-clock", "-p", pid, "--", "sleep", "0.5")
	for range 2 { // the second run replaces the first one's map
		dir.Run(command, "convert", "-p", pid, "--format", "perfmap")
	}
	dir.Run(command, "convert", "-p", pid)
	Check(t, process.Kill())
	report := dir.Run("perf", "report", "-i", "perf.data", "--stdio", "--sort", "sym")
	Contains(t, report, "JS:größe two-2-turbofan", "JS:*back ")
	info, err := os.Stat(path)
	Check(t, err)
	Equal(t, "the map's permissions", info.Mode().Perm(), 0o600)

	Check(t, os.Remove(path))
	folded := dir.Run(command, "pprof", "--symbols", "jit-"+pid+".elf", "--format", "folded", "-o", "-")
	Between(t, "the share that the ELF file names", Share(t, folded, `turbofan|JS:\*back`, ""), 0.7, 1)
}

func TestLiveConvertGivesTheJVMsOwnAddresses(t *testing.T) {
	NeedRecording(t)
	Need(t, "java", "javac", "jcmd")
	dir, command := NewDir(t), Command(t)
	dir.Write("Hot.java", []byte(`public class Hot {
  static long mix(long x) { return x * 31 ^ x >>> 7; }
  public static void main(String[] args) throws Exception {
    long x = 1;
    for (int i = 0; i < 100000; i++) x = mix(x);
    System.out.println(x);
    Thread.sleep(600000);
  }
}`))
	dir.Run("javac", "Hot.java")
	process, _ := startBehind(t, dir, "java", "-Xbatch", "-XX:-UsePerfData", "-cp", ".", "Hot")
	pid, own := strconv.Itoa(process.Pid), mapInTmp(t, process.Pid)
	dir.Run(command, "convert", "-p", pid, "--format", "perfmap", "--plain-names", "-o", "new.map")
	dir.Run("jcmd", pid, "Compiler.perfmap")
	Check(t, process.Signal(syscall.SIGTERM)) // the JVM then removes its socket
	starts := func(path string) (addresses []string) {
		for _, entry := range entriesIn(string(ReadFile(t, path)), `long Hot\.mix\(long\).*`) {
			addresses = append(addresses, strings.Fields(entry)[0])
		}
		return addresses
	}
	Between(t, "the versions of mix", float64(len(starts(own))), 1, 4)
	checkAllAmong(t, "our map", starts(own), starts(dir.Path("new.map")))

	denied := withoutMemory(t, command)
	other, _ := startBehind(t, dir, "java", "-XX:-UsePerfData", "-cp", ".", "Hot")
	said, _ := withEnvironment(t, dir, nil, denied[0], denied[1], "convert", "-p", strconv.Itoa(other.Pid))
	Contains(t, said, "you may not read the memory")
}

func TestLiveRecordNamesWebAssemblyAsNodeDoes(t *testing.T) {
	NeedRecording(t)
	command := Command(t)
	for _, node := range Nodes(t) {
		dir := NewDir(t)
		process, _ := startBehind(t, dir, node, "--perf-basic-prof", wasmProgram)
		own := mapInTmp(t, process.Pid)
		Check(t, os.Rename(own, own+".kept")) // record must not see the map
		t.Cleanup(func() { os.Remove(own + ".kept") })
		dir.Run(command, "record", "-p", strconv.Itoa(process.Pid), "--duration", "700ms")
		Check(t, process.Kill())

		dump := fmt.Sprintf("jitconv.out/jit-%d.dump", process.Pid)
		asMap := dir.Run(command, "convert", dump, "--format", "perfmap", "--plain-names", "-o", "-")
		ours := entriesIn(asMap, `.*-(?:liftoff|turbofan)`)
		checkAllAmong(t, node+"'s map", ours, entriesIn(string(ReadFile(t, own+".kept")), wasmFunction))
		named := foldedShare(t, dir.Path(usualRecording), `JS:.main [^[\n]*;JS:outer-1-`, `JS:.main `)
		Between(t, "the share that has outer under main", named, 0.7, 1)
	}
}
