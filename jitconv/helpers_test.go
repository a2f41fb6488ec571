package jitconv_test

import (
	"bytes"
	"debug/elf"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/jitconv/jitconv/jitconv"
	"github.com/jitconv/jitconv/jitconv/internal/testing/dumptest"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

const (
	second      = dumptest.Second
	millisecond = second / 1000
)

func fromBytes(data []byte) jitconv.Input {
	return jitconv.Input{Path: "input", Reader: bytes.NewReader(data)}
}

func fromPath(path string) jitconv.Input { return jitconv.Input{Path: path} }
func toPath(path string) jitconv.Output  { return jitconv.Output{Path: path} }

// convertBytes converts data, which must work, and returns the ELF file.
func convertBytes(t *testing.T, data []byte, options jitconv.ConvertOptions) (*elf.File, *jitconv.Conversion) {
	t.Helper()
	var out bytes.Buffer
	conversion, err := jitconv.Convert(t.Context(), fromBytes(data), jitconv.Output{Writer: &out}, options)
	Check(t, err)
	return parseELF(t, out.Bytes()), conversion
}

// convertFile converts a file into dir, and returns the output's path.
func convertFile(t *testing.T, dir Dir, path string, options jitconv.ConvertOptions) string {
	t.Helper()
	conversion, err := jitconv.Convert(t.Context(), fromPath(path), toPath(dir.Path(filepath.Base(path)+".elf")), options)
	Check(t, err)
	return conversion.Output
}

func parseELF(t *testing.T, data []byte) *elf.File {
	t.Helper()
	f, err := elf.NewFile(bytes.NewReader(data))
	Check(t, err)
	return f
}

func openELF(t *testing.T, path string) *elf.File {
	t.Helper()
	f, err := elf.Open(path)
	Check(t, err)
	t.Cleanup(func() { f.Close() })
	return f
}

func openDump(t *testing.T, in jitconv.Input) *jitconv.Dump {
	t.Helper()
	dump, err := jitconv.Open(t.Context(), in)
	Check(t, err)
	t.Cleanup(func() { dump.Close() })
	return dump
}

func tableOf(t *testing.T, dump *jitconv.Dump) *jitconv.Table {
	t.Helper()
	table, err := dump.Resolve(t.Context(), jitconv.TableOptions{})
	Check(t, err)
	return table
}

// row formats a symbol as the expected tables do.
func row(addr, size uint64, name string) string { return fmt.Sprintf("%#x\t%d\t%s", addr, size, name) }

// elfRows reads the symbols of f with debug/elf.
func elfRows(t *testing.T, f *elf.File) (rows []string) {
	t.Helper()
	symbols, err := f.Symbols()
	Check(t, err)
	for _, s := range symbols {
		rows = append(rows, row(s.Value, s.Size, s.Name))
	}
	return rows
}

func tableRows(t *testing.T, table *jitconv.Table) (rows []string) {
	t.Helper()
	Check(t, table.Symbols(func(s jitconv.Symbol) error {
		rows = append(rows, row(uint64(s.Address), s.Size, s.Name))
		return nil
	}))
	return rows
}

// elfNames returns the names of the symbols of f, in address order.
func elfNames(t *testing.T, f *elf.File) []string {
	t.Helper()
	rows := elfRows(t, f)
	for i := range rows {
		rows[i] = strings.SplitN(rows[i], "\t", 3)[2]
	}
	return rows
}

func kinds(warnings []jitconv.Warning) (kinds []string) {
	for _, w := range warnings {
		kinds = append(kinds, w.Kind)
	}
	return kinds
}

// warningOf returns the first warning of a kind, which must be there.
func warningOf(t *testing.T, warnings []jitconv.Warning, kind string) jitconv.Warning {
	t.Helper()
	i := slices.Index(kinds(warnings), kind)
	if i < 0 {
		t.Fatalf("no warning of kind %s among %v", kind, warnings)
	}
	return warnings[i]
}

func lines(text string) []string { return strings.Split(strings.TrimSuffix(text, "\n"), "\n") }

func number(t *testing.T, text string, base int) uint64 {
	t.Helper()
	n, err := strconv.ParseUint(text, base, 64)
	Check(t, err)
	return n
}

// everywhere runs a test on each match among the fixtures, and in the corpus.
func everywhere(t *testing.T, inFixtures string, inCorpus []string, test func(t *testing.T, path string)) {
	run := func(t *testing.T, paths []string) {
		if len(paths) == 0 {
			t.Fatal("no file matches")
		}
		for _, path := range paths {
			t.Run(filepath.Base(filepath.Dir(path))+"/"+filepath.Base(path), func(t *testing.T) {
				t.Parallel()
				test(t, path)
			})
		}
	}
	t.Run("fixtures", func(t *testing.T) { run(t, Glob(t, Fixture(inFixtures))) })
	t.Run("corpus", func(t *testing.T) {
		for _, pattern := range inCorpus {
			run(t, Corpus(t, pattern))
		}
	})
}
