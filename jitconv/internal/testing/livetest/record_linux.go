package livetest

import (
	"bufio"
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jitconv/jitconv/jitconv/internal/arch"
	"github.com/jitconv/jitconv/jitconv/internal/live"
	"github.com/jitconv/jitconv/jitconv/internal/native/unwind"
	"github.com/jitconv/jitconv/jitconv/internal/remote"
	"github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

// A recorder makes a capture of a process that it has started.
type recorder struct {
	*walker
	memory   remote.Process
	binaries *binaries
	// private holds the texts that tell of this machine, each directory before its parents.
	private []string
	// sample is the one being taken, and fresh holds the pages that have been read for that sample.
	sample *Sample
	fresh  map[uint64][]byte
	// stored holds the last version of each page in the capture.
	stored map[uint64][]byte
}

func record(t testing.TB, runtime *live.Runtime, p Program) *Capture {
	const pause = 20 * time.Millisecond
	command := p.prepare(t)
	machine, stop := arch.Host(), stopper(stopWithPtrace)
	output, err := command.StdoutPipe()
	testenv.Check(t, err)
	testenv.Check(t, command.Start())
	defer func() {
		_ = command.Process.Kill() // the program may have ended by itself
		_ = command.Wait()
	}()
	pid := command.Process.Pid
	if p.AArch64Root != "" {
		machine, stop = arch.Named("aarch64"), connectToQEMU(t, command).stop
	}
	if !bufio.NewScanner(output).Scan() {
		t.Fatal("the program has ended without a line of output")
	}
	thread := busiestThread(t, pid)

	list := filepath.Join(command.Dir, "maps")
	if _, err := os.Stat(list); err != nil {
		list = fmt.Sprintf("/proc/%d/maps", pid)
	}
	r := &recorder{memory: remote.Process(pid), stored: map[uint64][]byte{}}
	r.binaries = binariesOf(t, pid, list, machine)
	r.private = privateTexts(t, command.Dir, p.AArch64Root, r.binaries)
	c := &Capture{Machine: machine.Name, Thread: thread}
	r.binaries.describe(t, runtime, c)
	r.walker = newWalker(runtime, c, &pagedMemory{pageAt: r.pageAt})
	for range p.Samples {
		time.Sleep(pause)
		stop(t, thread, func(registers Registers) {
			if r.take(registers); p.Late == 0 {
				r.complete(t)
			}
		})
		if p.Late > 0 {
			time.Sleep(p.Late)
			stop(t, thread, func(Registers) { r.complete(t) })
		}
		c.Samples = append(c.Samples, r.sample)
	}
	return c
}

// prepare makes the program's directory and its command.
func (p Program) prepare(t testing.TB) *exec.Cmd {
	dir, err := os.MkdirTemp("", "capture") // a test's own directory may be too long for a socket
	testenv.Check(t, err)
	t.Cleanup(func() { testenv.Check(t, os.RemoveAll(dir)) })
	for _, path := range p.Files {
		testenv.Check(t, os.WriteFile(filepath.Join(dir, filepath.Base(path)), testenv.ReadFile(t, path), 0o644))
	}
	words := p.Command
	if p.AArch64Root != "" {
		words = append([]string{"qemu-aarch64", "-L", p.AArch64Root, "-g", qemuSocket}, words...)
	}
	command := exec.Command(words[0], words[1:]...)
	command.Dir, command.Env, command.Stderr = dir, []string{}, os.Stderr
	return command
}

// take copies the stack of a thread that has been stopped.
func (r *recorder) take(registers Registers) {
	const longestStack = 64 << 10
	stack := make([]byte, longestStack)
	size, _ := r.memory.ReadAt(stack, int64(registers[r.process.Machine.ABI.SP])) // most stacks end earlier
	r.sample = &Sample{Registers: registers, Stack: r.scrub(stack[:size]), Pages: map[uint64][]byte{}}
}

// complete walks the sample that has been taken, and so gives that sample its pages and steps.
func (r *recorder) complete(t testing.TB) {
	const margin = 64
	s := r.sample
	r.fresh = map[uint64][]byte{}
	walked, err := r.walk(s, func(c *unwind.Cursor) Step {
		step := r.binaries.step(c)
		s.Steps = append(s.Steps, step)
		return step
	})
	testenv.Check(t, err)
	if walked.End == unwind.Whole && len(s.Steps) > 0 {
		outermost := s.Steps[len(s.Steps)-1]
		used := outermost.SP - s.Registers[r.process.Machine.ABI.SP]
		s.Stack = s.Stack[:min(used+margin, uint64(len(s.Stack)))]
	}
}

// pageAt reads a page only once for each sample, since other threads run on and a replay has one version.
func (r *recorder) pageAt(start uint64) []byte {
	if page := r.fresh[start]; page != nil {
		return page
	}
	page := make([]byte, remote.PageSize)
	if _, err := r.memory.ReadAt(page, int64(start)); err != nil {
		return nil
	}
	r.fresh[start] = r.scrub(page)
	if !bytes.Equal(r.fresh[start], r.stored[start]) {
		r.sample.Pages[start], r.stored[start] = r.fresh[start], r.fresh[start]
	}
	return r.fresh[start]
}

// scrub overwrites each private text with as many x's, also where it is a string of wchar_t.
func (r *recorder) scrub(data []byte) []byte {
	for _, text := range r.private {
		for _, padding := range []string{"", "\x00\x00\x00"} {
			spelled := strings.Join(strings.Split(text, ""), padding) + padding
			data = bytes.ReplaceAll(data, []byte(spelled), bytes.Repeat([]byte("x"+padding), len(text)))
		}
	}
	return data
}

// privateTexts returns the host's name, and the directories of the program and its binaries with all their parents.
func privateTexts(t testing.TB, workingDir, root string, b *binaries) (texts []string) {
	const shortest = 6 // shorter texts occur by chance
	host, err := os.Hostname()
	testenv.Check(t, err)
	dirs := []string{workingDir, root}
	for _, m := range b.mappings {
		dirs = append(dirs, filepath.Dir(m.path))
	}
	for _, dir := range dirs {
		for ; len(dir) >= shortest; dir = filepath.Dir(dir) {
			texts = append(texts, dir)
		}
	}
	if len(host) >= shortest {
		texts = append(texts, host)
	}
	slices.Sort(texts)
	slices.Reverse(texts) // a directory now precedes its parents
	return slices.Compact(texts)
}
