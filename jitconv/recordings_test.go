package jitconv_test

import (
	"bytes"
	"io"
	"os"
	"regexp"
	"slices"
	"testing"

	"github.com/jitconv/jitconv/jitconv"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

func busyScene(t *testing.T) (s *scene, want []stack) {
	s = newScene(t)
	for i, name := range []string{"one", "two", "three"} {
		s.dump.Load(uint64(2+i)*second, heap, 0x10, name)
		for k := range uint64(20) {
			s.Sample(uint64(2+i)*second+k, vm, heap, heap+8)
			want = append(want, stack{name, name})
		}
		s.Round()
	}
	return s, want
}

func TestFormsOfARecording(t *testing.T) {
	for name, encode := range map[string]func(*scene) []byte{
		"pipe":                 func(s *scene) []byte { return s.Piped() },
		"compressed":           func(s *scene) []byte { return s.Compressed(100).Bytes() },
		"a future attribute":   func(s *scene) []byte { s.AttrSize = 200; return s.Bytes() },
		"an old attribute":     func(s *scene) []byte { s.AttrSize = 96; return s.Bytes() },
		"an unknown record":    func(s *scene) []byte { s.Add(200, 0, 1, 2); return s.Bytes() },
		"a malformed sample":   func(s *scene) []byte { s.Add(9, 0, 1); return s.Bytes() },
		"a call chain too big": func(s *scene) []byte { s.Add(9, 0, 1, 1, 1, 1, 1<<61); return s.Bytes() },
	} {
		t.Run(name, func(t *testing.T) {
			s, want := busyScene(t)
			s.write()
			Equal(t, "stacks", modelStacks(t, inject(t, s.dir, s.dir.Write("perf.data", encode(s))).Output), want)
		})
	}
}

func TestRefusedRecordings(t *testing.T) {
	for message, encode := range map[string]func(*scene) []byte{
		"hardware traces":      func(s *scene) []byte { s.Add(70, 0, 1); return s.Bytes() },
		"directory recordings": func(s *scene) []byte { s.Features = map[int][]byte{24: make([]byte, 8)}; return s.Bytes() },
		"other byte order":     func(s *scene) []byte { b := s.Bytes(); slices.Reverse(b[:8]); return b },
		"header is cut short":  func(s *scene) []byte { return s.Bytes()[:150] },
		"not a perf.data":      func(s *scene) []byte { return s.dump.Data },
	} {
		_, err := jitconv.Inject(t.Context(), fromBytes(encode(newScene(t))), jitconv.Output{Writer: io.Discard}, jitconv.InjectOptions{})
		Fails(t, err, message)
	}
}

func TestInjectFromPipeToPipe(t *testing.T) {
	s, want := busyScene(t)
	s.write()
	var out bytes.Buffer
	_, err := jitconv.Inject(t.Context(), jitconv.Input{Reader: bytes.NewReader(s.Piped())}, jitconv.Output{Writer: &out},
		jitconv.InjectOptions{Symbols: []jitconv.Symbols{{Path: s.dir.Path(dumpName)}}, SymsDir: s.dir.Path("syms"), NoBuildIDCache: true})
	Check(t, err)
	script := s.dir.Command("perf", "script", "-i", "-", "-G", "-F", "ip,sym")
	script.Stdin = &out
	shown, err := script.Output()
	Check(t, err)
	Equal(t, "samples in the last version", bytes.Count(shown, []byte(" three\n")), len(want)/3)
}

func TestHeaderPassesThrough(t *testing.T) {
	dir := NewDir(t)
	header := func(recording string) string {
		text := dir.Run("perf", "report", "--header-only", "-I", "-i", recording)
		return regexp.MustCompile(`(?m)^# (captured on|data offset|data size|feat offset).*$`).ReplaceAllString(text, "")
	}
	original := header(Fixture("julia/perf.data"))
	Contains(t, original, "hostname", "cpu-clock")
	Equal(t, "header", header(inject(t, dir, Fixture("julia/perf.data")).Output), original)
}

func TestPerfDiffPairsTwoRuns(t *testing.T) {
	var outputs []string
	for _, cold := range []uint64{0, 0x200} { // which moves the function in its file
		s := newScene(t)
		s.dump.Load(2*second, heap+0x1000, 0x10+cold, "other")
		s.dump.Load(2*second, heap+cold, 0x10, "paired")
		s.Sample(3*second, vm, heap+0x1000)
		for i := range 1 + cold/0x100 {
			s.Sample(4*second+i, vm, heap+cold)
		}
		outputs = append(outputs, inject(t, s.dir, s.write()).Output)
	}
	diff := NewDir(t).Run("perf", "diff", outputs[0], outputs[1])
	if !regexp.MustCompile(`50\.00% +\+25\.00% +jitted-node\.so +\[\.\] paired`).MatchString(diff) {
		t.Errorf("the function is not paired:\n%s", diff)
	}
}

func TestPerfArchiveCarriesTheNames(t *testing.T) {
	s, want := busyScene(t)
	t.Setenv("PERF_BUILDID_DIR", s.dir.Path(".debug"))
	_, err := jitconv.Inject(t.Context(), fromPath(s.write()), toPath(s.dir.Path("perf.jit.data")), jitconv.InjectOptions{})
	Check(t, err)
	s.dir.Run("perf", "archive", "perf.jit.data")

	elsewhere := NewDir(t)
	t.Setenv("PERF_BUILDID_DIR", elsewhere.Path(".debug"))
	Check(t, os.Mkdir(elsewhere.Path(".debug"), 0o777))
	elsewhere.Run("tar", "-xf", s.dir.Path("perf.jit.data.tar.bz2"), "-C", ".debug")
	elsewhere.Write("perf.jit.data", ReadFile(t, s.dir.Path("perf.jit.data")))
	Check(t, os.RemoveAll(s.dir.Path(".")))
	Equal(t, "stacks", perfStacks(t, elsewhere, "perf.jit.data"), want)
}
