package convert_test

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/jitconv/jitconv/jitconv/internal/convert"
	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/testing/dumptest"
	"github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

func TestOutputIsRewrittenOnlyIfItWouldDiffer(t *testing.T) {
	const one, two = "1000 8 f\n", "1000 8 f\n2000 8 g\n"
	for _, asMap := range []bool{false, true} {
		dir := testenv.NewDir(t)
		for _, step := range []struct {
			name, input, key  string
			rebuild, upToDate bool
		}{
			{name: "first run", input: one},
			{name: "same input", input: one, upToDate: true},
			{name: "longer input", input: two},
			{name: "shorter input", input: one},
			{name: "rebuild", input: one, rebuild: true},
			// A map is compared by content, and an ELF file by its recipe.
			{name: "other options", input: one, key: "latest", upToDate: asMap},
		} {
			options := convert.Options{}
			options.AsMap, options.Table.Keep, options.Rebuild = asMap, step.key, step.rebuild
			result := convert.File(t.Context(), files.Input{Path: dir.Write("input", []byte(step.input))}, files.Output{Path: dir.Path("output")}, options)
			testenv.Check(t, result.Err)
			what := fmt.Sprintf("%s, as a map: %t: ", step.name, asMap)
			testenv.Equal(t, what+"up to date", result.UpToDate, step.upToDate)
			testenv.Equal(t, what+"count", result.Stats.Symbols, strings.Count(step.input, "\n"))
			testenv.Equal(t, what+"symbols", symbols(t, dir.Path("output"), asMap), step.input)
		}
	}
}

// symbols returns the functions in an output as the lines of a map.
func symbols(t *testing.T, path string, isMap bool) (text string) {
	t.Helper()
	data := testenv.ReadFile(t, path)
	if isMap {
		return string(data)
	}
	f, err := elf.NewFile(bytes.NewReader(data))
	testenv.Check(t, err)
	list, err := f.Symbols()
	testenv.Check(t, err)
	for _, s := range list {
		if elf.ST_TYPE(s.Info) == elf.STT_FUNC {
			text += fmt.Sprintf("%x %x %s\n", s.Value, s.Size, s.Name)
		}
	}
	return text
}

func TestBatchMirrorsATreeAndFailsJobsOneByOne(t *testing.T) {
	dir, good := testenv.NewDir(t), []byte("1000 8 f\n")
	want := map[string]error{
		dir.Write("in/sub/perf-1.map", good):                    nil,
		dir.Write("in/perf-2.map", good):                        diag.ErrRefused, // shares its output with the next
		dir.Write("in/perf-2.dump", good):                       diag.ErrRefused,
		dir.Write("in/jit-3.dump", dumptest.NewJitdump(3).Data): diag.ErrNoSymbols,
		dir.Path("missing"):                                     fs.ErrNotExist,
	}
	dir.Write("in/notes.txt", good)
	inputs := []string{dir.Path("in"), dir.Path("in/sub/perf-1.map"), dir.Path("missing")}
	batch, err := convert.Plan(t.Context(), inputs, dir.Path("out"), convert.Options{})
	testenv.Check(t, err)
	done := 0
	testenv.Check(t, batch.Run(t.Context(), 2, func(i int, result *convert.Result) {
		done++
		if input := batch.Jobs[i].Input; !errors.Is(result.Err, want[input]) {
			t.Errorf("%s: got %v, want %v", input, result.Err, want[input])
		}
	}))
	testenv.Equal(t, "jobs done", done, len(want))
	testenv.Equal(t, "symbols", symbols(t, dir.Path("out/sub/perf-1.elf"), false), string(good))
	entries, err := os.ReadDir(dir.Path("out"))
	testenv.Check(t, err)
	testenv.Equal(t, "entries in the output directory", len(entries), 1)
}
