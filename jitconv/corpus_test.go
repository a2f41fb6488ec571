package jitconv_test

import (
	"encoding/binary"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jitconv/jitconv/jitconv"
	"github.com/jitconv/jitconv/jitconv/internal/diag"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

// expectedTable reads the options and the rows in STEM.expected.tsv.
func expectedTable(t *testing.T, stem string) (options jitconv.TableOptions, rows []string) {
	rows = lines(string(ReadFile(t, stem+".expected.tsv")))
	for _, word := range strings.Fields(rows[0]) {
		if name, value, found := strings.Cut(word, "="); found {
			Check(t, map[string]*jitconv.Time{"start": &options.Start, "end": &options.End}[name].UnmarshalText([]byte(value)))
		}
	}
	return options, rows[1:]
}

func TestExpectedTables(t *testing.T) {
	everywhere(t, "*/*.expected.tsv", []string{"*/*/*.expected.tsv"}, func(t *testing.T, path string) {
		stem := strings.TrimSuffix(path, ".expected.tsv")
		table, want := expectedTable(t, stem)
		table.DumpAlone = true
		input, options := Glob(t, stem+".dump", stem+".map")[0], jitconv.ConvertOptions{TableOptions: table}
		if len(want) == 0 {
			_, err := jitconv.Convert(t.Context(), fromPath(input), jitconv.Output{Writer: io.Discard}, options)
			Fails(t, err, "no symbols")
			return
		}
		Equal(t, "symbols", elfRows(t, openELF(t, convertFile(t, NewDir(t), input, options))), want)
	})
}

// checkFloors compares stacks with the least counts that a capture lists.
func checkFloors(t *testing.T, capture string, stacks []stack) {
	t.Helper()
	tables := Glob(t, filepath.Join(capture, "leaf.tsv"), filepath.Join(capture, "on-stack.tsv"))
	if len(tables) == 0 && filepath.Base(capture) != "luajit-nomap" {
		t.Fatal("the capture lists no counts")
	}
	for _, path := range tables {
		counts := map[string]uint64{}
		for _, frames := range stacks {
			if filepath.Base(path) == "leaf.tsv" {
				frames = frames[:min(1, len(frames))]
			}
			for _, name := range slices.Compact(slices.Sorted(slices.Values(frames))) {
				counts[name]++
			}
		}
		for _, line := range lines(string(ReadFile(t, path)))[1:] {
			if floor, name, _ := strings.Cut(line, "\t"); counts[diag.Escape(name)] < number(t, floor, 10) {
				t.Errorf("%s has %d samples, want at least %s", name, counts[name], floor)
			}
		}
	}
}

func TestCaptures(t *testing.T) {
	everywhere(t, "*/perf.data", []string{"captures/*/perf.data"}, func(t *testing.T, recording string) {
		capture, dir := filepath.Dir(recording), NewDir(t)
		report := inject(t, dir, recording)
		injected := modelStacks(t, report.Output)
		checkFloors(t, capture, injected)
		p, _ := makeProfile(t, fromPath(recording), jitconv.ProfileOptions{})
		Equal(t, "stacks in the profile", tally(profileStacks(p)), tally(injected))

		switch filepath.Base(capture) {
		case "luajit-nomap":
			Contains(t, warningOf(t, report.Warnings, "unnamed-samples").Message, "no dump or map was found", "LUAJIT_USE_PERFTOOLS")
		case "node-perf612": // which older versions of perf cannot open
			return
		}
		t.Run("perf", func(t *testing.T) {
			dir := NewDir(t)
			shown := perfStacks(t, dir, report.Output)
			checkFloors(t, capture, shown)
			Equal(t, "stacks", tally(onlyJIT(shown)), tally(onlyJIT(injected)))
			Equal(t, "samples", len(shown), len(lines(dir.Run("perf", "script", "-i", recording, "-G", "-F", "tid"))))
		})
	})
}

func TestChurnWithoutUsableTimes(t *testing.T) {
	capture := Corpus(t, "captures/node-churn")[0]
	dumpPath := Glob(t, filepath.Join(capture, "jit-*.dump"))[0]
	run := func(t *testing.T, recording, dump []byte, cause string) {
		dir := NewDir(t)
		dir.Write(filepath.Base(dumpPath), dump)
		report := inject(t, dir, dir.Write("perf.data", recording))
		Contains(t, warningOf(t, report.Warnings, "uncertain-samples").Message, cause)
		if p := report.Processes[0]; p.Uncertain < 100 || p.Uncertain > p.Named {
			t.Errorf("got %+v, want most samples in made functions to be uncertain", p)
		}
	}
	recording, dump := ReadFile(t, filepath.Join(capture, "perf.data")), ReadFile(t, dumpPath)
	t.Run("the clock setting cleared", func(t *testing.T) {
		const useClockByte, useClockBit = 43, 1 << 1
		cleared := slices.Clone(recording)
		cleared[binary.LittleEndian.Uint64(cleared[24:])+useClockByte] &^= useClockBit
		run(t, cleared, dump, "-k mono")
	})
	t.Run("the dump cut in half", func(t *testing.T) { run(t, recording, dump[:len(dump)/2], "cut short") })
}

func TestLeftoverOfARealRun(t *testing.T) {
	dir := NewDir(t)
	dir.Write("jit-4626.dump", ReadFile(t, Fixture("postgres/jit-18057.dump")))
	Check(t, os.Symlink(Fixture("julia/perf.data"), dir.Path("perf.data")))
	report := inject(t, dir, dir.Path("perf.data"))
	Equal(t, "file", warningOf(t, report.Warnings, "leftover").File, dir.Path("jit-4626.dump"))
	Equal(t, "named", report.Processes[0].Named, 0)
}

func TestRuntimesAreRecognised(t *testing.T) {
	for pattern, want := range map[string]string{
		"bun/*.dump": "JavaScriptCore", "dotnet/*.map": ".NET", "erlang/*.dump": "Erlang", "java17-jvmti/*.dump": "JVM",
		"java17-map/*.map": "JVM", "julia/*.dump": "Julia", "mono-map/*.map": "Mono", "node/*.dump": "V8", "php-jitdump/*.dump": "PHP",
		"postgres/*.dump": "PostgreSQL", "python-map/*.map": "CPython", "ruby-yjit/*.map": "Ruby",
	} {
		info, err := openDump(t, fromPath(Corpus(t, "captures/"+pattern)[0])).Info(t.Context())
		Check(t, err)
		Equal(t, pattern, info.Runtime, want)
	}
}
