package jitconv_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/jitconv/jitconv/jitconv"
	"github.com/jitconv/jitconv/jitconv/internal/testing/dumptest"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

// warmServer returns a scene whose dump ends as its steady state begins. By the dump alone, "warm-up"
// lives longest. All samples are in "steady".
func warmServer(t *testing.T) *scene {
	s := newScene(t)
	s.dump.Load(2*second, heap, 0x10, "warm-up")
	s.dump.Load(50*second, heap, 0x10, "steady")
	s.Sample(60*second, vm, heap)
	s.Sample(90*second, vm, heap)
	s.dir.Write(dumpName, s.dump.Data)
	return s
}

// winner returns the one name in the table of a dump, on which Convert and Resolve must agree.
func winner(t *testing.T, path string, options jitconv.TableOptions) (string, *jitconv.Conversion) {
	t.Helper()
	options.PlainNames = true
	var out bytes.Buffer
	converting := jitconv.ConvertOptions{TableOptions: options}
	conversion, err := jitconv.Convert(t.Context(), fromPath(path), jitconv.Output{Writer: &out}, converting)
	Check(t, err)
	table, err := openDump(t, fromPath(path)).Resolve(t.Context(), options)
	Check(t, err)
	f := parseELF(t, out.Bytes())
	Equal(t, "the table of Resolve", tableRows(t, table), elfRows(t, f))
	Equal(t, "the window of Resolve", fmt.Sprint(table.Window()), fmt.Sprint(conversion.Window))
	return elfNames(t, f)[0], conversion
}

func TestTheRecordingBesideADumpGivesItsWindow(t *testing.T) {
	for name, encode := range map[string]func(*scene) []byte{
		"perf.data":         (*scene).Bytes,
		"perf.jit.data":     (*scene).Bytes,
		"web.data.gz":       func(s *scene) []byte { return dumptest.Gzip(s.Bytes()) },
		"piped.perf":        (*scene).Piped,
		"perf.data.2026010": func(s *scene) []byte { return s.Compressed(64).Bytes() },
		"killed.data":       func(s *scene) []byte { return slices.Concat(s.Header(0), s.Data, []byte{9, 0, 0}) },
	} {
		s := warmServer(t)
		path := s.dir.Write(name, encode(s))
		got, conversion := winner(t, s.dir.Path(dumpName), jitconv.TableOptions{})
		Equal(t, name, got, "steady")
		w := conversion.Window
		Equal(t, "window", []string{w.Recording, w.Start.String(), w.End.String()}, []string{path, "60", "90"})
		isWarning := func(w jitconv.Warning) bool { return !w.Note }
		Equal(t, "has warnings", slices.ContainsFunc(conversion.Warnings, isWarning), false)
	}
}

func TestOptionsOverrideTheRecordingBeside(t *testing.T) {
	s := warmServer(t)
	recording, dump := s.write(), s.dir.Path(dumpName)
	for _, options := range []jitconv.TableOptions{
		{DumpAlone: true}, {Start: jitconv.ClockTime(second)}, {End: jitconv.ClockTime(51 * second)},
	} {
		got, conversion := winner(t, dump, options)
		Equal(t, fmt.Sprint(options), got, "warm-up")
		Equal(t, "has a window", conversion.Window != nil, false)
	}
	byDefault := ReadFile(t, convertFile(t, NewDir(t), dump, jitconv.ConvertOptions{}))
	asked := ReadFile(t, convertFile(t, NewDir(t), dump, jitconv.ConvertOptions{During: fromPath(recording)}))
	Equal(t, "the default is as with During", byDefault, asked)

	early := newScene(t)
	early.Sample(3*second, vm, heap)
	opened := openDump(t, fromPath(dump))
	Check(t, opened.SetRecording(t.Context(), fromBytes(early.Bytes())))
	Equal(t, "table", tableRows(t, tableOf(t, opened)), []string{row(heap, 0x10, "warm-up")})

	_, err := jitconv.Convert(t.Context(), fromPath(dump), toPath(recording), jitconv.ConvertOptions{})
	Fails(t, err, "it is the input")
}

func TestWithoutAFittingRecordingTheRuleStays(t *testing.T) {
	// other returns a recording of a process that starts at some time, and has its code somewhere.
	other := func(pid uint32, start, code, sampled uint64) []byte {
		r := dumptest.NewRecording()
		r.Exec(start, pid, "node")
		r.Map(start, pid, code, 1<<20, "//anon")
		r.Sample(sampled, pid, code)
		return r.Bytes()
	}
	s := warmServer(t)
	good := s.Bytes()
	s.DefaultClock = true
	for _, c := range []struct {
		missing string
		beside  map[string][]byte
	}{
		{"no recording lies beside", nil},
		{"no recording lies beside", map[string][]byte{"perf.data.txt": []byte("text"), "sub/perf.data": good}},
		{"record with perf record -k mono", map[string][]byte{"perf.data": s.Bytes()}},
		{"header is cut short", map[string][]byte{"perf.data": good[:50]}},
		{"no samples", map[string][]byte{"perf.data": dumptest.NewRecording().Bytes()}},
		{"process is not in it", map[string][]byte{"perf.data": other(vm+1, second, heap, 60*second)}},
		{"another run, since it begins 53.00 s before",
			map[string][]byte{"perf.data": other(vm, 55*second, heap, 60*second)}},
		{"another run, since none of its code", map[string][]byte{"perf.data": other(vm, second, heap<<8, 60*second)}},
		{"end before the dump's first code", map[string][]byte{"perf.data": other(vm, second, heap, second+1)}},
		{"cover different times",
			map[string][]byte{"perf.data": good, "perf.data.old": other(vm, second, heap, 3*second)}},
		{"process is not in it",
			map[string][]byte{"perf.data": other(vm+1, second, heap, 60*second), "perf.jit.data": good}},
	} {
		dir := NewDir(t)
		for name, data := range c.beside {
			dir.Write(name, data)
		}
		got, conversion := winner(t, dir.Write(dumpName, s.dump.Data), jitconv.TableOptions{})
		Equal(t, c.missing, got, "warm-up")
		Contains(t, conversion.Window.Missing, c.missing)
		Equal(t, "warnings", kinds(conversion.Warnings), nil)
	}
}

func TestCopiesAndOtherProcessesAreNoRivals(t *testing.T) {
	s := warmServer(t)
	inject(t, s.dir, s.write())
	s.dir.Write("copy.data.gz", dumptest.Gzip(s.Bytes()))
	s.dir.Write("broken.data", s.Bytes()[:50])
	other := dumptest.NewRecording()
	other.Sample(5*second, vm+1, heap)
	s.dir.Write("other.data", other.Bytes())
	got, _ := winner(t, s.dir.Path(dumpName), jitconv.TableOptions{})
	Equal(t, "name", got, "steady")
}

func TestAStrangersRecordingGivesNoWindow(t *testing.T) {
	NeedRoot(t)
	s := warmServer(t)
	Check(t, os.Chown(s.write(), 12345, 12345))
	got, conversion := winner(t, s.dir.Path(dumpName), jitconv.TableOptions{})
	Equal(t, "name", got, "warm-up")
	Contains(t, conversion.Window.Missing, "belongs to uid 12345")
	Check(t, os.Chown(s.dir.Path(dumpName), 12345, 12345))
	got, _ = winner(t, s.dir.Path(dumpName), jitconv.TableOptions{})
	Equal(t, "name, if both are that user's", got, "steady")
}

func TestAnOProfileDumpGetsItsWindowInWallTime(t *testing.T) {
	const boot, clockData = 1_700_000_000, 29
	s := warmServer(t)
	header, _ := binary.Append(nil, binary.NativeEndian, []uint64{1<<32 | 1, boot * second, 0})
	s.Features = map[int][]byte{clockData: header}
	s.write()
	d := dumptest.NewOProfile()
	d.Load(boot+2, heap, 0x10, "warm-up")
	d.Unload(boot+50, heap)
	name := fmt.Sprint(vm, ".dump")
	_, conversion := winner(t, s.dir.Write(name, d.Data), jitconv.TableOptions{})
	Contains(t, conversion.Window.Missing, "unloaded before")
	d.Load(boot+50, heap, 0x10, "steady")
	got, _ := winner(t, s.dir.Write(name, d.Data), jitconv.TableOptions{})
	Equal(t, "name", got, "steady")
}

func TestEachDirectoryOfATreeHasItsOwnWindow(t *testing.T) {
	dir, late, early := NewDir(t), warmServer(t), newScene(t)
	early.Sample(3*second, vm, heap)
	for _, host := range []string{"a/", "b/", "c/"} {
		dir.Write("in/"+host+dumpName, late.dump.Data)
	}
	dir.Write("in/a/perf.data", late.Bytes())
	dir.Write("in/b/perf.data", early.Bytes())
	dir.Write("in/d.tar", dumptest.Tar(
		dumptest.Member{Name: dumpName, Data: late.dump.Data}, dumptest.Member{Name: "perf.data", Data: late.Bytes()},
	))
	t.Chdir(dir.Path("in"))
	expect := func(want ...string) {
		t.Helper()
		conversions, err := jitconv.ConvertAll(t.Context(), []string{"."}, jitconv.BatchOptions{OutputDir: "../out"})
		Check(t, err)
		var got []string
		for _, c := range conversions {
			got = append(got, fmt.Sprint(c.Status, " ", elfNames(t, openELF(t, c.Output))[0], " ", c.Window.Recording))
		}
		Equal(t, "conversions", got, want)
	}
	expect("converted steady a/perf.data", "converted warm-up b/perf.data", "converted warm-up%100 ",
		"converted steady d.tar/perf.data")
	expect("up-to-date steady a/perf.data", "up-to-date warm-up b/perf.data", "up-to-date warm-up%100 ",
		"up-to-date steady d.tar/perf.data")

	// One recording goes, one changes and one comes.
	Check(t, os.Rename("a/perf.data", "c/perf.data"))
	dir.Write("in/b/perf.data", late.Bytes())
	expect("converted warm-up%100 ", "converted steady b/perf.data", "converted steady c/perf.data",
		"up-to-date steady d.tar/perf.data")
}
