package opsession_test

import (
	"bytes"
	"debug/elf"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/jitconv/jitconv/jitconv/internal/convert/opsession"
	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/testing/dumptest"
	"github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

// newSession returns a session in which process 7 has a dump, and samples under two programs.
func newSession(t *testing.T) (dir testenv.Dir, options opsession.Options, outputs []string) {
	dir = testenv.NewDir(t)
	dir.Write("dumps/7.dump", dumptest.Shaped("flat", 1))
	for _, program := range []string{"a", "b"} {
		anon := "samples/current/{root}/" + program + "/{dep}/{anon:anon}/"
		dir.Write(anon+"7.0x1000.0x2000/CYCLES", nil)
		dir.Write(anon+"7.0x3000.0x4000/{cg}/{anon:anon}/7.0x1000.0x2000/CYCLES", nil)
		outputs = append(outputs, dir.Path(anon+"7.jo"))
	}
	return dir, opsession.Options{SessionDir: dir.Path("."), DumpDir: dir.Path("dumps")}, outputs
}

func TestOutputsGoOnceBesideEachSetOfSamples(t *testing.T) {
	dir, options, want := newSession(t)
	unsampled := dir.Write("dumps/8.dump", dumptest.Shaped("flat", 1))
	dir.Write("dumps/other.dump", nil)
	results, err := opsession.Run(t.Context(), options)
	testenv.Check(t, err)
	var outputs, skipped []string
	for _, r := range results {
		testenv.Check(t, r.Err)
		if r.Skipped {
			skipped = append(skipped, r.Input)
			continue
		}
		outputs = append(outputs, r.Output)
		_, err := elf.NewFile(bytes.NewReader(testenv.ReadFile(t, r.Output)))
		testenv.Check(t, err)
	}
	testenv.Equal(t, "outputs", outputs, want)
	testenv.Equal(t, "skipped", skipped, []string{unsampled})
}

func TestDumpStaysIfOneOfItsOutputsFails(t *testing.T) {
	dir, options, outputs := newSession(t)
	options.Delete = true
	testenv.Check(t, os.Mkdir(outputs[0], 0o777))
	results, err := opsession.Run(t.Context(), options)
	testenv.Check(t, err)
	if len(results) != 2 || !errors.Is(results[0].Err, diag.ErrRefused) || results[1].Err != nil {
		t.Fatalf("got %+v, want a refusal and a success", results)
	}
	_, err = os.Stat(dir.Path("dumps/7.dump"))
	testenv.Check(t, err)
}

func TestOutputsSuitOProfilesTools(t *testing.T) {
	dir, options, outputs := newSession(t)
	testenv.Check(t, os.Chmod(dir.Path("dumps/7.dump"), 0o600))
	testenv.Check(t, os.Chmod(filepath.Dir(outputs[1]), 0o700))
	_, err := opsession.Run(t.Context(), options)
	testenv.Check(t, err)
	for _, output := range outputs {
		samples, err := os.Stat(filepath.Dir(output))
		testenv.Check(t, err)
		info, err := os.Stat(output)
		testenv.Check(t, err)
		testenv.Equal(t, "who else may read", info.Mode()&0o044, samples.Mode()&0o044)
		testenv.Equal(t, "it has rows in the file ??", bytes.Contains(testenv.ReadFile(t, output), []byte("??\x00")), false)
	}
}
