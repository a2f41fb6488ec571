package jitconv_test

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/jitconv/jitconv/jitconv"
	"github.com/jitconv/jitconv/jitconv/internal/testing/dumptest"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

// newRerunScene returns a recording whose ELF file differs with AllCode, and its stacks.
func newRerunScene(t *testing.T) (s *scene, recording string, want []stack) {
	s = newScene(t)
	s.dump.Load(2*second, heap, 0x10, "cold")
	s.dump.Load(2*second, heap+0x10, 0x10, "hot")
	s.Sample(3*second, vm, heap+0x10)
	return s, s.write(), []stack{{"hot"}}
}

func (s *scene) elfFiles() (paths []string) {
	Check(s.t, filepath.WalkDir(s.dir.Path("perf.jit.data.syms"), func(path string, entry fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".so") {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}

func TestARerunClearsAwayWhatItReplaces(t *testing.T) {
	s, recording, want := newRerunScene(t)
	usual := []string{s.dir.Path("perf.jit.data.syms/70001/jitted-node.so")}
	for i, allCode := range []bool{false, false, true, true, false} {
		report := injectWith(t, s.dir, recording, jitconv.InjectOptions{AllCode: allCode})
		Equal(t, fmt.Sprint("stacks after run ", i), modelStacks(t, report.Output), want)
		Equal(t, "files", s.elfFiles(), report.Processes[0].Written)
		Equal(t, "the file is in its usual place", slices.Equal(s.elfFiles(), usual), !allCode)
	}
	Equal(t, "stacks in perf", perfStacks(t, s.dir, injectWith(t, s.dir, recording, jitconv.InjectOptions{AllCode: true}).Output), want)
}

func TestOtherRecordingsKeepTheirFiles(t *testing.T) {
	for how, keep := range map[string]func(s *scene, from, to string){
		"moved":  func(s *scene, from, to string) { Check(t, os.Rename(from, to)) },
		"linked": func(s *scene, from, to string) { Check(t, os.Link(from, to)) },
		"piped": func(s *scene, _, to string) {
			var piped bytes.Buffer
			options := jitconv.InjectOptions{SymsDir: s.dir.Path("perf.jit.data.syms"), NoBuildIDCache: true}
			_, err := jitconv.Inject(t.Context(), fromPath(s.dir.Path("perf.data")), jitconv.Output{Writer: &piped}, options)
			Check(t, err)
			s.dir.Write(filepath.Base(to), piped.Bytes())
		},
	} {
		s, recording, want := newRerunScene(t)
		keep(s, inject(t, s.dir, recording).Output, s.dir.Path("kept.data"))
		inject(t, s.dir, recording)
		injectWith(t, s.dir, recording, jitconv.InjectOptions{AllCode: true})
		Equal(t, how, modelStacks(t, s.dir.Path("kept.data")), want)
	}
}

// A copy of a recording cannot be known of, so it may lose its files. It gets no others.
func TestARetiredPathGetsNoOtherContent(t *testing.T) {
	s, recording, _ := newRerunScene(t)
	usual := inject(t, s.dir, recording).Processes[0].Written[0]
	injectWith(t, s.dir, recording, jitconv.InjectOptions{AllCode: true})
	s.Sample(4*second, vm, heap)
	s.dump.Load(3500*millisecond, heap, 0x10, "new")
	inject(t, s.dir, s.write())
	_, err := os.Lstat(usual)
	Equal(t, "the first path is empty", errors.Is(err, fs.ErrNotExist), true)
}

func TestConvertingAgainLeavesARecordingWhole(t *testing.T) {
	s, recording, want := newRerunScene(t)
	table := convertFile(t, s.dir, s.dir.Path(dumpName), jitconv.ConvertOptions{})
	output := inject(t, s.dir, recording, jitconv.Symbols{Path: table}).Output
	s.dump.Load(4*second, heap+0x10, 0x10, "other")
	s.write()
	convertFile(t, s.dir, s.dir.Path(dumpName), jitconv.ConvertOptions{TableOptions: jitconv.TableOptions{Keep: jitconv.KeepLatest}})
	Equal(t, "stacks", modelStacks(t, output), want)
}

// Runs of the command race each other, and are killed at any moment.
func TestKilledAndRacingReruns(t *testing.T) {
	const processes, rounds = 60, 6
	s := &scene{Recording: dumptest.NewRecording(), t: t, dir: NewDir(t)}
	var want []stack
	for pid := uint32(vm); pid < vm+processes; pid++ {
		d, name := dumptest.NewJitdump(pid), fmt.Sprint("hot", pid)
		d.Load(2*second, heap, 0x10, "cold")
		d.Load(2*second, heap+0x10, 0x10, name)
		s.dir.Write(fmt.Sprintf("jit-%d.dump", pid), d.Data)
		s.start(pid, fmt.Sprintf("jit-%d.dump", pid))
		s.Sample(3*second, pid, heap+0x10)
		want = append(want, stack{name})
	}
	s.write()
	command := Command(t)
	s.dir.Run("sh", "-c", "ulimit -n 32 && exec $0 inject --no-buildid-cache", command)
	landed := 0
	defer func() { Equal(t, "some kills came in mid-write", landed >= rounds, true) }()
	// Each round lets a run get further with its ELF files. The last ones find it at the recording itself.
	kill := func(run *exec.Cmd, round int) {
		isReached := func(path string, size int64) bool {
			_, below, _ := strings.Cut(path, ".syms/")
			pid, _ := strconv.Atoi(strings.Split(below, "/")[0])
			return pid >= vm+round*processes/(rounds-2) || round >= rounds-2 && size > 0
		}
		if SignalWhileWriting(t, run.Process, os.Kill, isReached) {
			landed++
		}
		_ = run.Wait()
	}
	for round := range rounds {
		var runs []*exec.Cmd
		for _, option := range []string{"--all-code", "--quiet"} {
			runs = append(runs, s.dir.Command(command, "inject", "--no-buildid-cache", option))
			Check(t, runs[len(runs)-1].Start())
		}
		kill(runs[round%2], round)
		Check(t, runs[1-round%2].Wait())
		Equal(t, "stacks", modelStacks(t, s.dir.Path("perf.jit.data")), want)

		lone := s.dir.Command(command, "inject", "--no-buildid-cache", []string{"--quiet", "--all-code"}[round%2])
		Check(t, lone.Start())
		kill(lone, round)
		Equal(t, "stacks after a lone run is killed", modelStacks(t, s.dir.Path("perf.jit.data")), want)
	}
}
