package jitconv_test

import (
	"encoding/binary"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/jitconv/jitconv/jitconv"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
	"github.com/jitconv/jitconv/jitconv/internal/testing/dumptest"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

func framesOf(t *testing.T, in jitconv.Input, options jitconv.FramesOptions) (map[string]jitconv.FrameSize, *jitconv.FramesReport) {
	t.Helper()
	report, err := jitconv.Frames(t.Context(), in, options)
	Check(t, err)
	byName := map[string]jitconv.FrameSize{}
	for _, f := range slices.Backward(report.Over) {
		byName[f.Function] = f
	}
	return byName, report
}

func checkSize(t *testing.T, name string, got, want, slack uint64) {
	t.Helper()
	if got+slack < want || got > want+slack {
		t.Errorf("%s has %d bytes, want %d", name, got, want)
	}
}

// framed returns an x86-64 function that pushes its frame pointer, and then takes size bytes.
func framed(size uint32) []byte {
	return append(binary.LittleEndian.AppendUint32([]byte("\x55\x48\x89\xe5\x48\x81\xec"), size), 0xc9, 0xc3)
}

// dumpOfCode takes each function's name, and then its code.
func dumpOfCode(functions ...string) []byte {
	d := dumptest.NewJitdump(1)
	for f := range slices.Chunk(functions, 2) {
		d.LoadCode(second, 0x1000, uint64(len(f[1])), f[0], []byte(f[1]))
	}
	return d.Data
}

func TestFramesOfADump(t *testing.T) {
	const (
		pushed  = 16                                     // the return address and the frame pointer
		dynamic = "\x55\x48\x89\xe5\x48\x29\xfc\xc9\xc3" // sub rsp, rdi
		// lea r11, [rsp-0x8000]; again: sub rsp, 0x1000; cmp rsp, r11; jne again; sub rsp, 8
		probed = "\x55\x48\x89\xe5\x4c\x8d\x9c\x24\x00\x80\xff\xff\x48\x81\xec\x00\x10\x00\x00\x4c\x39\xdc\x75\xf4\x48\x83\xec\x08\xc9\xc3"
	)
	_, report := framesOf(t, fromBytes(dumpOfCode(
		"JS:+big /a.js:3:1", string(framed(5000)),
		"JS:*big /a.js:3:1", string(framed(6000)),
		"JS:*big /a.js:9:1", string(framed(7000)),
		"JS:~interpreted /a.js:20:1", string(framed(8000)),
		"at_the_limit", string(framed(4096-pushed)),
		"dynamic", dynamic,
		"large_and_dynamic", string(framed(9000)[:11])+dynamic[4:],
		"probed", probed,
		"no_code_yet", "\x00\x00\x00\x00",
	)), jitconv.FramesOptions{Limit: jitconv.DefaultFrameLimit})
	Equal(t, "report", report, &jitconv.FramesReport{Checked: 8, Unknown: 3, Over: []jitconv.FrameSize{
		{Function: "probed", Bytes: 0x8008 + pushed, Excess: 0x7008 + pushed, How: jitconv.SizePrologue},
		{Function: "large_and_dynamic", Bytes: 9016, Excess: 4920, How: jitconv.SizeLowerBound},
		{Function: "JS:big", File: "/a.js", Line: 9, Bytes: 7016, Excess: 2920, How: jitconv.SizePrologue},
		{Function: "JS:big", File: "/a.js", Line: 3, Bytes: 6016, Excess: 1920, How: jitconv.SizePrologue},
	}})
}

func TestFramesRefusesWhatHasNoCode(t *testing.T) {
	_, err := jitconv.Frames(t.Context(), fromBytes([]byte("1000 10 f\n")), jitconv.FramesOptions{})
	Fails(t, err, "holds no code")
}

func TestFramesFailsOnlyIfStrict(t *testing.T) {
	dir, command := NewDir(t), Command(t)
	dir.Write("jit-1.dump", dumpOfCode("odd\x1b[2J", string(framed(5000))))
	Contains(t, dir.Run(command, "frames", "jit-1.dump"), "5,016", "920", `odd\x1b[2J`, "1 of 1 function over 4,096 bytes")
	Equal(t, "JSON", dir.Run(command, "frames", "--json", "jit-1.dump"), `{"function":"odd\u001b[2J","bytes":5016,"excess":920,"how":"prologue"}`+"\n")
	dir.Run(command, "frames", "--strict", "--limit", "5016", "jit-1.dump")
	Fails(t, dir.Command(command, "frames", "--strict", "jit-1.dump").Run(), "exit status 1")
}

func TestFramesAgreeWithTheCompiler(t *testing.T) {
	for _, table := range Corpus(t, "stacks/*-dwarf/frames.tsv") {
		dir := filepath.Dir(table)
		t.Run(filepath.Base(dir), func(t *testing.T) {
			recorded, _ := framesOf(t, fromPath(dir+"/perf.data"), jitconv.FramesOptions{SymFS: dir + "/root"})
			dumped, _ := framesOf(t, fromPath(Glob(t, dir+"/jit-*.dump")[0]), jitconv.FramesOptions{})
			for _, line := range lines(string(ReadFile(t, table))) {
				fields := strings.Fields(line)
				size, name, kind := number(t, fields[0], 10), fields[1], fields[2]
				// On ARM, such a function first pushes the four argument registers. gcc does not count those.
				if name == "with_varargs" && strings.HasPrefix(filepath.Base(dir), "arm-") {
					size += 16
				}
				// This one lies beyond the end of the stack dumps, unless a link register points to it.
				if _, isListed := recorded[name]; name == "small_outer" && !isListed {
					continue
				}
				if kind != "dynamic" {
					Equal(t, name, recorded[name].Bytes, size)
				}
				if kind == "jit" {
					Equal(t, name+" in the dump", dumped[name].Bytes, size)
				}
			}
		})
	}
}

func TestOversizedFramesHaveTheirLines(t *testing.T) {
	source := lines(string(ReadFile(t, Corpus(t, "stacks/src/oversized.c")[0])))
	for _, dir := range Corpus(t, "stacks/*-oversized-dwarf") {
		_, report := framesOf(t, fromPath(dir+"/perf.data"), jitconv.FramesOptions{Limit: jitconv.DefaultFrameLimit, SymFS: dir + "/root"})
		var names []string
		for _, f := range report.Over {
			if f.Function == "_dl_get_origin" { // one sample has caught glibc with a buffer for a path
				continue
			}
			names = append(names, f.Function)
			Contains(t, source[f.Line-1], f.Function+"(")
		}
		Equal(t, dir, names, []string{"untouched_40000", "big_20000", "alloca_12000"})
	}
}

// Every compiled method takes its frame with the first subtraction from the stack pointer.
func TestJVMFramesAgreeWithADisassembler(t *testing.T) {
	dir, dump := NewDir(t), Corpus(t, "captures/java17-jvmti/jit-*.dump")[0]
	largest := map[string]uint64{}
	for _, function := range strings.Split(dir.Run("objdump", "-d", convertFile(t, dir, dump, jitconv.ConvertOptions{})), "\n\n") {
		if m := regexp.MustCompile(`(?s)^\w+ <(L[^\n]*?)(~\d+)?>:\n.*?(push +%rbp.*?)?sub +\$0x(\w+),%rsp`).FindStringSubmatch(function); m != nil {
			size := 8 + number(t, m[4], 16)
			if m[3] != "" {
				size += 8
			}
			largest[runtimes.DemangleJVM(m[1])] = max(largest[runtimes.DemangleJVM(m[1])], size)
		}
	}
	got, _ := framesOf(t, fromPath(dump), jitconv.FramesOptions{})
	for name, size := range largest {
		checkSize(t, name, got[name].Bytes, size, 16)
	}
	if len(largest) < 8 {
		t.Errorf("only %d methods were compared", len(largest))
	}
}

func TestLiveWideJavaScriptFrame(t *testing.T) {
	NeedPerfRecord(t)
	const variables = 3000
	var declare, use strings.Builder
	for i := range variables {
		fmt.Fprintf(&declare, "let v%d = x + %d;", i, i)
		fmt.Fprintf(&use, "t ^= v%d;", i)
	}
	dir := NewDir(t)
	script := dir.Write("wide.js", fmt.Appendf(nil, `function spin(x) { for (let i = 0; i < 20000; i++) x = (x * 31 + i) | 0; return x; }
function wide(x) { %s let t = spin(x); %s return t; }
for (let i = 0; i < 5000; i++) wide(i);`, &declare, &use))
	dir.Run("perf", slices.Concat(record, strings.Fields("-e cpu-clock -F 199 --call-graph dwarf,32768 node --perf-prof"), []string{script})...)
	for _, input := range []string{dir.Path("perf.data"), Glob(t, dir.Path("jit-*.dump"))[0]} {
		over, _ := framesOf(t, fromPath(input), jitconv.FramesOptions{Limit: jitconv.DefaultFrameLimit})
		wide := over["JS:wide"]
		Equal(t, "place", fmt.Sprint(wide.File, ":", wide.Line), script+":2")
		checkSize(t, "wide", wide.Bytes, 8*variables, 128)
	}
}
