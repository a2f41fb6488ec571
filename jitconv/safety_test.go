package jitconv_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/jitconv/jitconv/jitconv"

	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

const stranger = 54321

// plant makes a link of another user's in a shared directory.
func plant(t *testing.T, dir Dir, name, target string) string {
	NeedRoot(t)
	Check(t, os.Chmod(dir.Path("."), 0o777|fs.ModeSticky))
	Check(t, os.Symlink(target, dir.Path(name)))
	Check(t, os.Lchown(dir.Path(name), stranger, stranger))
	return dir.Path(name)
}

func TestPlantedLinksAreNotRead(t *testing.T) {
	s := newMapScene(t, "vm")
	s.Sample(2*second, vm, heap)
	secret := s.writeMap("private/perf-70001.map", 0, "secret")
	plant(t, s.dir, "perf-70001.map", secret)
	report := s.expect([]stack{{other}})
	Contains(t, warningOf(t, report.Warnings, jitconv.KindUnreadable).Message, "symbolic link of uid 54321")

	Check(t, os.Symlink(plant(t, s.dir, "middle", "private"), s.dir.Path("ours")))
	for _, path := range []string{"middle/perf-70001.map", "ours/perf-70001.map"} {
		_, err := jitconv.Open(t.Context(), fromPath(s.dir.Path(path)))
		Equal(t, path+" is refused", errors.Is(err, jitconv.ErrRefused), true)
	}
	Check(t, os.Lchown(s.dir.Path("middle"), 0, 0))
	openDump(t, fromPath(s.dir.Path("ours/perf-70001.map")))
}

func TestPlantedLinksAreNotWrittenThrough(t *testing.T) {
	s, recording, _ := newRerunScene(t)
	victim := s.dir.Path("victim")
	Check(t, os.Mkdir(victim, 0o700))
	link := plant(t, s.dir, "link", victim)
	_, err := jitconv.Convert(t.Context(), fromPath(s.dir.Path(dumpName)), toPath(link+"/out.elf"), jitconv.ConvertOptions{})
	Fails(t, err, "not followed")
	_, err = jitconv.Inject(t.Context(), fromPath(recording), toPath(s.dir.Path("out")), jitconv.InjectOptions{SymsDir: link + "/a/b"})
	Fails(t, err, "not followed")
	out, _ := s.dir.Command(Command(t), "convert", ".", "-o", link).CombinedOutput()
	Contains(t, string(out), "not followed")
	Equal(t, "files", Glob(t, victim+"/*"), nil)
}

func TestAStrangersFileIsUsedAndNamed(t *testing.T) {
	NeedRoot(t)
	s := newMapScene(t, "vm")
	s.Sample(2*second, vm, heap)
	path := s.writeMap("perf-70001.map", 0, "f")
	Check(t, os.Chown(path, stranger, stranger))
	Contains(t, warningOf(t, s.expect([]stack{{"f"}}).Warnings, jitconv.KindOtherOwner).Message, "uid 54321")
	Equal(t, "warnings once it is named", s.expect([]stack{{"f"}}, jitconv.Symbols{Path: path}).Warnings, nil)

	recording := s.dir.Path("perf.data")
	Check(t, os.Chown(recording, stranger, stranger))
	_, report := makeProfile(t, fromPath(recording), jitconv.ProfileOptions{})
	Equal(t, "warnings if the recording is the stranger's too", report.Warnings, nil)
}

// mapOfLines returns a map of one entry, and so many lines in all.
func mapOfLines(lines int) []byte {
	return append(fmt.Appendf(nil, "%x 10 f", heap), bytes.Repeat([]byte("\n"), lines)...)
}

func TestLimitsOnRegions(t *testing.T) {
	s := newScene(t)
	s.dump.Load(2*second, heap+0x100, 0x10, "good")
	s.Sample(3*second, vm, heap+0x100, heap)
	s.dir.Write("perf-70001.map", mapOfLines(8_000_001))
	report := s.expect([]stack{{"good", other}})
	Contains(t, warningOf(t, report.Warnings, jitconv.KindUnreadable).Message, "limit of 8 million", "--symbols")

	_, err := jitconv.Open(t.Context(), fromPath(s.dir.Write("huge.map", mapOfLines(50_000_001))))
	Fails(t, err, "limit of 50 million")
}

func TestLimitOnWhatAProfileExpandsTo(t *testing.T) {
	const emptySample, cost = "\x12\x00", 256
	_, err := jitconv.Profile(t.Context(), fromBytes(bytes.Repeat([]byte(emptySample), 2<<30/cost+1)), jitconv.Output{Writer: io.Discard}, jitconv.ProfileOptions{})
	Equal(t, "it is past a limit", errors.Is(err, jitconv.ErrLimit), true)
}

func TestLimitOnAFoldedName(t *testing.T) {
	s := newMapScene(t, "vm")
	s.writeMap("perf-70001.map", 0, strings.Repeat("x", 16<<10+1))
	s.Sample(2*second, vm, heap)
	Equal(t, "stacks", folded(t, fromPath(s.write()), jitconv.ProfileOptions{}), []string{"vm;" + strings.Repeat("x", 16<<10) + "... 1"})
}

func TestHugeEntriesMakeNoHugeFile(t *testing.T) {
	const samples = 40
	s := newMapScene(t, "vm")
	s.Map(second, vm, heap, 1<<39, "//anon")
	s.dir.Write("perf-70001.map", fmt.Appendf(nil, "%x %x whole heap\n", heap, 1<<39))
	for i := range uint64(samples) {
		s.Sample(2*second+i, vm, heap+i<<24)
	}
	want := slices.Repeat([]stack{{"whole heap"}}, samples)
	report := s.expect(want)
	info, err := os.Stat(report.Processes[0].Written[0])
	Check(t, err)
	Equal(t, "the file has under 40 MiB", info.Size() < 40<<20, true)
	Equal(t, "read again", folded(t, fromPath(report.Output), jitconv.ProfileOptions{}), []string{"vm;whole heap 40"})
	for _, perf := range Perfs(t) {
		Equal(t, "names in "+perf, strings.Count(s.dir.Run(perf, "script", "-i", report.Output, "-F", "ip,sym"), "whole heap"), samples)
	}
}

func TestNamesCannotSteerATerminal(t *testing.T) {
	const name, shown = "a\x1b[2Jb\u202ec\u2028d", `a\x1b[2Jb\u202ec\u2028d`
	dir, command := NewDir(t), Command(t)
	dir.Write("perf-1.map", []byte("1000 10 "+name+"\n"))
	Contains(t, dir.Run(command, "info", "--table", "perf-1.map"), shown)
	Contains(t, dir.Run(command, "info", "--table", "--json", "perf-1.map"), `b\u202ec\u2028d`)
	Contains(t, dir.Run(command, "convert", "--format", "perfmap", "-o", "-", "perf-1.map"), name)
	Contains(t, dir.Run("script", "-qec", command+" convert --format perfmap -o - perf-1.map", os.DevNull), shown)
}

func TestAFullDiskIsToldOnce(t *testing.T) {
	s, _, _ := newRerunScene(t)
	for i := range uint64(5000) {
		s.Sample(4*second+i, vm, heap+i%32, heap+i/32%32, heap+i/1024)
	}
	s.write()
	command := Command(t)
	for _, job := range []string{"inject --no-buildid-cache", "pprof"} {
		out, _ := s.dir.Command("sh", "-c", "ulimit -f 1 && exec $0 "+job, command).CombinedOutput()
		Equal(t, string(out), strings.Count(string(out), "too large"), 1)
	}
}
