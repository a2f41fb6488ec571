package open_test

import (
	"context"
	"errors"
	"testing"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/dump/open"
	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/testing/dumptest"
	"github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

func TestContentTellsTheFormatAndTheNameFillsInThePID(t *testing.T) {
	for _, c := range []struct {
		data   []byte
		format dump.Format
		pid    int
	}{
		{dumptest.NewJitdump(42).Data, dump.Jitdump, 42},
		{dumptest.NewOProfile().Data, dump.OProfile, 7},
		{[]byte("10 8 f\n"), dump.PerfMap, 7},
	} {
		d, err := open.Input(t.Context(), files.Input{Path: testenv.NewDir(t).Write("perf-7.map", c.data)}, dump.ReadOptions{})
		testenv.Check(t, err)
		testenv.Equal(t, "format", d.Format, c.format)
		testenv.Equal(t, "pid", d.PID, c.pid)
		testenv.Check(t, d.Content.Close())
	}
}

func TestRecordingDoesNotPassForAMap(t *testing.T) {
	_, err := open.Content(t.Context(), &files.Content{Name: "input", Data: []byte("PERFILE2\n10 8 f\n")}, dump.ReadOptions{})
	testenv.Fails(t, err, "input: ", "recording")
	testenv.Equal(t, "is ErrFormat", errors.Is(err, diag.ErrFormat), true)
}

func TestCancellationStopsReading(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, data := range [][]byte{dumptest.Shaped("flat", 1), []byte("10 8 f\n")} {
		if _, err := open.Content(ctx, &files.Content{Data: data}, dump.ReadOptions{}); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v, want cancellation", err)
		}
	}
}

func TestNames(t *testing.T) {
	for _, c := range []struct {
		path, stem string
		input      bool
	}{
		{"dir/jit-7.dump", "jit-7", true},
		{"7.dump.zst", "7", true},
		{"perf-7.map.gz", "perf-7", true},
		{"perf-7.resolved.map", "perf-7.resolved", false},
		{"linker.map", "linker", false},
		{".map", ".map", false},
	} {
		testenv.Equal(t, "stem of "+c.path, open.Stem(c.path), c.stem)
		testenv.Equal(t, c.path+" is an input", open.LooksLikeInput(c.path), c.input)
	}
}
