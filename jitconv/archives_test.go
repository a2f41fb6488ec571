package jitconv_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/jitconv/jitconv/jitconv"
	"github.com/jitconv/jitconv/jitconv/internal/testing/dumptest"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

func mapMember(path, function string) dumptest.Member {
	return dumptest.Member{Name: path, Data: []byte("1000 8 " + function + "\n")}
}

// leaveNoTemporaryFiles fails the test if any remains at its end.
func leaveNoTemporaryFiles(t *testing.T) {
	scratch := t.TempDir()
	t.Setenv("TMPDIR", scratch)
	t.Cleanup(func() { Equal(t, "temporary files", Entries(t, scratch), nil) })
}

// convertTrees returns, by input, the output and its symbol, or else the status and its cause.
func convertTrees(t *testing.T, outDir string, inputs ...string) map[string]string {
	t.Helper()
	conversions, err := jitconv.ConvertAll(t.Context(), inputs, jitconv.BatchOptions{OutputDir: outDir})
	Check(t, err)
	outcomes := map[string]string{}
	for _, c := range conversions {
		switch c.Status {
		case jitconv.StatusSkipped:
			why := warningOf(t, c.Warnings, jitconv.KindSkippedFile)
			outcomes[c.Input] = strings.TrimPrefix(why.Message, c.Input+": ")
		case jitconv.StatusFailed:
			outcomes[c.Input], _, _ = strings.Cut("failed"+strings.TrimPrefix(c.Err.Error(), c.Input), ",")
		default:
			outcomes[c.Input] = string(c.Status) + " " + c.Output + " " + elfNames(t, openELF(t, c.Output))[0]
		}
	}
	return outcomes
}

func TestABatchAccountsForEveryDumpMapAndArchive(t *testing.T) {
	dir := NewDir(t)
	leaveNoTemporaryFiles(t)
	t.Chdir(dir.Path("."))
	dir.Write("in/hosts.tgz", dumptest.Gzip(dumptest.Tar(
		mapMember("a/perf-7.map", "a"), mapMember("../perf-8.map", "up"), mapMember("notes.txt", "ignored"),
		dumptest.Member{Name: "b.tar", Data: dumptest.Tar(mapMember("perf-7.map", "b"))},
		dumptest.Member{Name: "c.tar", Data: dumptest.Tar()}, dumptest.Member{Name: "bad.dump", Data: []byte("?")},
	)))
	dir.Write("in/hosts/a/perf-7.map", mapMember("", "unpacked").Data)
	dir.Write("in/sources.tar", dumptest.Tar(mapMember("main.c", "ignored")))
	dir.Write("in/text.tar", []byte("no archive"))
	dir.Write("in/hosts.zip", nil)
	dir.Write("in/jit-1.dump.lz4", nil)
	dir.Write("in/notes.lz4", nil)
	Check(t, errors.Join(syscall.Mkfifo("in/fifo.dump", 0o600), os.Symlink("gone", "in/gone.dump")))

	const unread = "skipped, because only tar, gzip, zstd, xz and bzip2 are read; unpack it first"
	const broken = "skipped, because it is a broken link, or cannot be reached: no such file or directory"
	for _, status := range []string{"converted", "up-to-date"} {
		Equal(t, "outcomes", convertTrees(t, "", "in"), map[string]string{
			"in/hosts.tgz/a/perf-7.map":     status + " in/hosts.tgz.d/a/perf-7.elf a",
			"in/hosts.tgz/b.tar/perf-7.map": status + " in/hosts.tgz.d/b.tar/perf-7.elf b",
			"in/hosts/a/perf-7.map":         status + " in/hosts/a/perf-7.elf unpacked",
			"in/hosts.tgz/../perf-8.map":    "skipped, because its name leads out of the archive",
			"in/hosts.tgz/c.tar":            "skipped, because it holds no dump or map",
			"in/sources.tar":                "skipped, because it holds no dump or map",
			"in/hosts.tgz/bad.dump":         "failed: it is no jitdump",
			"in/text.tar":                   "failed: it is cut short",
			"in/hosts.zip":                  unread,
			"in/jit-1.dump.lz4":             unread,
			"in/fifo.dump":                  "skipped, because it is no regular file",
			"in/gone.dump":                  broken,
		})
	}
}

func TestWhereTheOutputsOfArchivesGo(t *testing.T) {
	dir := NewDir(t)
	leaveNoTemporaryFiles(t)
	t.Chdir(dir.Path("."))
	for _, host := range []string{"a", "b"} {
		dir.Write(host+".tar", dumptest.Tar(mapMember("tmp/perf-7.map", host)))
	}
	const a, b = "a.tar/tmp/perf-7.map", "b.tar/tmp/perf-7.map"
	Equal(t, "beside", convertTrees(t, "", "a.tar"), map[string]string{a: "converted a.tar.d/tmp/perf-7.elf a"})
	Equal(t, "one member", convertTrees(t, "", b), map[string]string{b: "converted b.tar.d/tmp/perf-7.elf b"})
	Equal(t, "alone", convertTrees(t, "out", "./a.tar"), map[string]string{a: "converted out/tmp/perf-7.elf a"})
	Equal(t, "several", convertTrees(t, "out", "a.tar", "b.tar"), map[string]string{
		a: "converted out/a.tar.d/tmp/perf-7.elf a", b: "converted out/b.tar.d/tmp/perf-7.elf b",
	})
	Equal(t, "by Convert", elfNames(t, openELF(t, convertFile(t, dir, b, jitconv.ConvertOptions{}))), []string{"b"})
	_, err := jitconv.Convert(t.Context(), fromPath(a), toPath("a.tar"), jitconv.ConvertOptions{})
	Fails(t, err, "it is the input a.tar")
}

func TestATarFileIsNeverTakenForAMap(t *testing.T) {
	archive := dumptest.Tar(mapMember("perf-7.map", "f\n2000 8 g"))
	_, err := jitconv.Open(t.Context(), fromBytes(archive))
	Fails(t, err, "it is a tar file")
}

func TestOpeningTheDumpsInAnArchive(t *testing.T) {
	dir := NewDir(t)
	leaveNoTemporaryFiles(t)
	one := dir.Write("one.tar", dumptest.Tar(mapMember("a/perf-7.map", "a\n?? damaged\x00")))
	opened := openDump(t, fromPath(one))
	Equal(t, "path", opened.Path(), one+"/a/perf-7.map")
	Equal(t, "file of a warning", opened.Warnings()[0].File, one+"/a/perf-7.map")

	two := dir.Write("two.tar", dumptest.Tar(mapMember("a/perf-7.map", "a"), mapMember("b/perf-7.map", "b")))
	_, err := jitconv.Open(t.Context(), fromPath(two))
	Fails(t, err, "more than one", two+"/a/perf-7.map", two+"/b/perf-7.map")
	_, err = jitconv.Open(t.Context(), fromPath(two+"/c/perf-7.map"))
	located, _ := errors.AsType[*jitconv.FileError](err)
	Equal(t, "missing member", located.File, two+"/c/perf-7.map")
	Equal(t, "its class", errors.Is(err, fs.ErrNotExist), true)
	var rows []string
	for dump, err := range jitconv.OpenAll(t.Context(), two) {
		Check(t, err)
		rows = append(rows, tableRows(t, tableOf(t, dump))...)
	}
	Equal(t, "tables", rows, []string{row(0x1000, 8, "a"), row(0x1000, 8, "b")})
}

func TestSymbolsComeFromAnArchive(t *testing.T) {
	s := newScene(t)
	leaveNoTemporaryFiles(t)
	s.dumpAt = ""
	s.dump.Load(2*second, heap, 0x10, "f")
	s.Sample(3*second, vm, heap)
	archive := s.dir.Write("given/hosts.tar", dumptest.Tar(dumptest.Member{Name: dumpName, Data: s.dump.Data}))
	member := filepath.Join(archive, dumpName)
	for _, given := range []jitconv.Symbols{{Path: archive}, {Path: s.dir.Path("given")}, {Path: member, PID: vm}} {
		report := s.expect([]stack{{"f"}}, given)
		Equal(t, "symbols", report.Processes[0].Symbols, []string{member})
	}
	options := jitconv.ProfileOptions{Symbols: []jitconv.Symbols{{Path: archive}}}
	_, err := jitconv.Profile(t.Context(), fromPath(s.write()), toPath(archive), options)
	Fails(t, err, "it is the input")
}

func TestFramesOfADumpInAnArchive(t *testing.T) {
	leaveNoTemporaryFiles(t)
	path := Fixture("julia/jit-4626.dump")
	archive := NewDir(t).Write("a.tar", dumptest.Tar(dumptest.Member{Name: "a/jit-4626.dump", Data: ReadFile(t, path)}))
	want, err := jitconv.Frames(t.Context(), fromPath(path), jitconv.FramesOptions{})
	Check(t, err)
	got, err := jitconv.Frames(t.Context(), fromPath(archive), jitconv.FramesOptions{})
	Check(t, err)
	Equal(t, "report", got, want)
}
