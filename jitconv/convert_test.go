package jitconv_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"
	"testing"

	"github.com/jitconv/jitconv/jitconv"
	"github.com/jitconv/jitconv/jitconv/internal/testing/dumptest"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

func stat(t *testing.T, path string) fs.FileInfo {
	t.Helper()
	info, err := os.Lstat(path)
	Check(t, err)
	return info
}

func TestPiecesKeepTheirOwnCode(t *testing.T) {
	d := dumptest.NewOProfile()
	d.Load(1, 0x1000, 0x30, "outer")
	d.Unload(2, 0x1000)
	d.Load(2, 0x1010, 0x10, "inner")
	d.Close(9)
	f, _ := convertBytes(t, d.Data, jitconv.ConvertOptions{})
	want := dumptest.Code("outer", 0x30)
	copy(want[0x10:], dumptest.Code("inner", 0x10))
	got, err := f.Section(".text").Data()
	Check(t, err)
	Equal(t, "code", got, want)
}

// The dumps are large enough for both processors to work on them.
func TestTheSameInputGivesTheSameBytes(t *testing.T) {
	for _, shape := range []string{"samename", "churn", "chain"} {
		dir := NewDir(t)
		input := dir.Write("1.dump", dumptest.Shaped(shape, 30_000))
		first := ReadFile(t, convertFile(t, dir, input, jitconv.ConvertOptions{}))
		again := ReadFile(t, convertFile(t, dir, input, jitconv.ConvertOptions{Rebuild: true}))
		Equal(t, shape, bytes.Equal(first, again), true)
	}
}

func TestEmptySpaceCostsNoDisk(t *testing.T) {
	var scattered []byte
	for i := range 100_000 {
		scattered = fmt.Appendf(scattered, "%x 10 f%d\n", i<<30, i)
	}
	for name, text := range map[string]string{
		"128 TiB apart": "1000 10 low\n7fffffff0000 10 high\n", "2 GiB without code": "1000 80000000 heap\n", "scattered": string(scattered),
	} {
		dir := NewDir(t)
		path := convertFile(t, dir, dir.Write("perf-1.map", []byte(text)), jitconv.ConvertOptions{})
		if info := stat(t, path); info.Size() > 1100<<20 || info.Sys().(*syscall.Stat_t).Blocks*512 > 10<<20 {
			t.Errorf("%s: the file has %d bytes in %d blocks", name, info.Size(), info.Sys().(*syscall.Stat_t).Blocks)
		}
		Equal(t, name, len(elfRows(t, openELF(t, path))), len(lines(text)))
		t.Run(name, func(t *testing.T) { Equal(t, "eu-elflint", NewDir(t).Run("eu-elflint", path), "No errors\n") })
	}
}

func TestAllocationsDoNotGrowWithRecords(t *testing.T) {
	allocations := func(n int) float64 {
		in := fromPath(NewDir(t).Write("1.dump", dumptest.Shaped("fifo", n)))
		return testing.AllocsPerRun(1, func() { openDump(t, in) })
	}
	if few, many := allocations(5000), allocations(100_000); many > few+100 {
		t.Errorf("reading allocates %v times for 5,000 loads, and %v times for 100,000", few, many)
	}
}

func TestPermissionsAreNoWiderThanTheInputs(t *testing.T) {
	dir := NewDir(t)
	input := dir.Write("perf-1.map", []byte("1000 8 f\n"))
	convertFile(t, dir, input, jitconv.ConvertOptions{})
	Check(t, os.Chmod(input, 0o700))
	Equal(t, "mode", stat(t, convertFile(t, dir, input, jitconv.ConvertOptions{})).Mode(), 0o600)
}

func TestRefusedOutputs(t *testing.T) {
	dir := NewDir(t)
	input, victim := dir.Write("perf-1.map", []byte("1000 8 f\n")), dir.Write("victim", []byte("precious"))
	Check(t, errors.Join(os.Symlink(victim, dir.Path("planted")), os.Link(input, dir.Path("alias")), syscall.Mkfifo(dir.Path("fifo"), 0o600)))
	for output, message := range map[string]string{
		input: "it is the input", dir.Path("alias"): "it is the input", dir.Path("planted"): "symbolic link", dir.Path("fifo"): "pipe",
		dir.Path("missing/out"): "no such file", dir.Path("victim/out"): "not a directory",
	} {
		_, err := jitconv.Convert(t.Context(), fromPath(input), toPath(output), jitconv.ConvertOptions{})
		Fails(t, err, "cannot write "+output, message)
	}
	Equal(t, "victim", string(ReadFile(t, victim)), "precious")
	Equal(t, "input", string(ReadFile(t, input)), "1000 8 f\n")
}

func TestFileThatChangesWhileOpen(t *testing.T) {
	data := dumptest.Shaped("flat", 20_000)
	path := NewDir(t).Write("1.dump", data)
	dump := openDump(t, fromPath(path))
	Check(t, os.Truncate(path, 2*int64(len(data))))
	Equal(t, "symbols after it grew", tableOf(t, dump).Stats().Symbols, 20_000)

	Check(t, os.Truncate(path, int64(len(data))/2)) // the half that a second goroutine reads
	_, err := dump.Resolve(t.Context(), jitconv.TableOptions{})
	Fails(t, err, path, "shrank")
	Check(t, dump.Close())
	_, err = dump.Info(t.Context())
	Fails(t, err, "closed")
}

// An eventContext runs an action at the given look at it, and so at a chosen
// point in a conversion.
type eventContext struct {
	context.Context
	looks  chan struct{}
	action func()
}

func (c eventContext) Err() error {
	select {
	case c.looks <- struct{}{}:
	default:
		c.action()
	}
	return c.Context.Err()
}

func TestInterruptionsAtAnyPoint(t *testing.T) {
	s, _ := busyScene(t)
	for i := range uint64(5000) { // large enough to be mapped
		s.dump.Load(9*second, heap+i*0x40, 0x40, "filler")
		s.Sample(10*second+i, vm, heap+i*0x40)
	}
	out := s.dir.Path("out")
	for name, run := range map[string]func(context.Context) error{
		"convert": func(ctx context.Context) error {
			_, err := jitconv.Convert(ctx, fromPath(s.dir.Path(dumpName)), toPath(out), jitconv.ConvertOptions{})
			return err
		},
		"inject": func(ctx context.Context) error {
			_, err := jitconv.Inject(ctx, fromPath(s.dir.Path("perf.data")), toPath(out), jitconv.InjectOptions{NoBuildIDCache: true})
			return err
		},
	} {
		for _, shrink := range []bool{false, true} {
			failures := 0
			// Some steps look at the context for each region, so the later points are spread out.
			for looks, isDone := 0, false; !isDone; looks += 1 + looks/16 {
				s.write()
				s.dir.Write("out", []byte("old"))
				ctx, cancel := context.WithCancel(t.Context())
				action, want := cancel, "canceled"
				if shrink {
					action, want = func() { os.Truncate(s.dir.Path(dumpName), 5000); os.Truncate(s.dir.Path("perf.data"), 5000) }, "shrank"
				}
				err := run(eventContext{ctx, make(chan struct{}, looks), action})
				if isDone = err == nil; !isDone {
					failures++
					Fails(t, err, want)
					Equal(t, name+": the old output", string(ReadFile(t, out)), "old")
					Equal(t, name+": files", len(Glob(t, s.dir.Path("*"))), 3)
				}
				cancel()
			}
			Check(t, os.RemoveAll(out+".syms"))
			if failures < 5 {
				t.Errorf("%s could only be interrupted at %d points", name, failures)
			}
		}
	}
}

func TestBadOptions(t *testing.T) {
	for message, options := range map[string]jitconv.ConvertOptions{
		"cannot convert to": {Format: jitconv.FormatPprof},
		"unknown machine":   {Machine: "vax"},
		"cannot keep":       {TableOptions: jitconv.TableOptions{Keep: "all"}},
		"after it ends":     {TableOptions: jitconv.TableOptions{Start: jitconv.ClockTime(2), End: jitconv.ClockTime(1)}},
		"outside the time":  {TableOptions: jitconv.TableOptions{End: jitconv.ClockTime(1)}},
	} {
		_, err := jitconv.Convert(t.Context(), fromPath(Fixture("julia/jit-4626.dump")), jitconv.Output{Writer: io.Discard}, options)
		Fails(t, err, message)
	}
}
