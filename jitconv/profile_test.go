package jitconv_test

import (
	"bytes"
	"debug/elf"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	pprof "github.com/google/pprof/profile"

	"github.com/jitconv/jitconv/jitconv"
	"github.com/jitconv/jitconv/jitconv/internal/testing/dumptest"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

// rawProfile returns a profile with a sample at each address, and no mappings.
func rawProfile(addrs ...uint64) *pprof.Profile {
	p := &pprof.Profile{SampleType: []*pprof.ValueType{{Type: "samples", Unit: "count"}}}
	for i, addr := range addrs {
		p.Location = append(p.Location, &pprof.Location{ID: uint64(i + 1), Address: addr})
		p.Sample = append(p.Sample, &pprof.Sample{Location: p.Location[i : i+1], Value: []int64{1}})
	}
	return p
}

func encodeProfile(t *testing.T, p *pprof.Profile) []byte {
	t.Helper()
	var b bytes.Buffer
	Check(t, p.Write(&b))
	return b.Bytes()
}

// sampledOnce returns a recording with one sample in each of the functions.
func sampledOnce(t *testing.T, functions ...string) jitconv.Input {
	s := newScene(t)
	for i, name := range functions {
		addr := heap + uint64(i)*0x10
		s.dump.Load(2*second, addr, 0x10, name)
		s.Sample(3*second, vm, addr)
	}
	return fromPath(s.write())
}

func TestProfileValuesAndLabels(t *testing.T) {
	p, _ := makeProfile(t, sampledOnce(t, "f"), jitconv.ProfileOptions{})
	var types []string
	for _, v := range p.SampleType {
		types = append(types, v.Type+"/"+v.Unit)
	}
	Equal(t, "types", types, []string{"samples/count", "cpu-clock/nanoseconds"})
	Equal(t, "values", p.Sample[0].Value, []int64{1, 250_000})
	Equal(t, "labels", p.Sample[0].Label, map[string][]string{"comm": {"node"}})
	Equal(t, "numeric labels", p.Sample[0].NumLabel, map[string][]int64{"pid": {vm}, "tid": {vm}})
}

func TestProfileNames(t *testing.T) {
	type function struct {
		Name, SystemName, File string
		Line                   int64
	}
	for _, c := range []struct {
		raw          string
		plain, merge function
	}{
		{"LHot;alpha(I)J", function{"Hot.alpha(int)", "LHot;alpha(I)J", "", 0}, function{"Hot.alpha", "LHot;alpha(I)J", "", 0}},
		{"JS:*alpha /p/a.js:3:18", function{"JS:*alpha /p/a.js:3:18", "", "/p/a.js", 3}, function{"JS:alpha", "", "/p/a.js", 3}},
		{"py::<module>:x.py", function{"py::<module>:x.py", "", "x.py", 0}, function{"py::<module>", "", "x.py", 0}},
		{"bad\xff\nname", function{`bad\xff\nname`, "", "", 0}, function{`bad\xff\nname`, "", "", 0}},
	} {
		for merge, want := range map[bool]function{false: c.plain, true: c.merge} {
			p, _ := makeProfile(t, sampledOnce(t, c.raw), jitconv.ProfileOptions{MergeVersions: merge})
			line := p.Location[0].Line[0]
			Equal(t, c.raw, function{line.Function.Name, line.Function.SystemName, line.Function.Filename, line.Function.StartLine}, want)
		}
	}
}

func TestListingShowsCodeInlinedFromAbove(t *testing.T) {
	s := newScene(t)
	source := s.dir.Write("a.js", []byte("inlined()\n"+strings.Repeat("\n", 20)+"caller()\n"))
	s.dump.Lines(2*second, heap, dumptest.Row{Addr: heap, File: source, Line: 22}, dumptest.Row{Addr: heap + 8, File: source, Line: 1})
	s.dump.Load(2*second, heap, 0x10, "JS:*caller "+source+":22:1")
	s.Sample(3*second, vm, heap)
	s.Sample(4*second, vm, heap+8)
	p, _ := makeProfile(t, fromPath(s.write()), jitconv.ProfileOptions{MergeVersions: true})
	path := s.dir.Write("perf.pb.gz", encodeProfile(t, p))
	Contains(t, s.dir.Run("go", "tool", "pprof", "-list", "caller", "-tagfocus=tid=70001", path), "250us      1:inlined()", "250us     22:caller()")
	Equal(t, "rows in -top", strings.Count(s.dir.Run("go", "tool", "pprof", "-top", path), "JS:caller"), 1)
}

func TestFoldedNamesCannotBreakTheFormat(t *testing.T) {
	var out strings.Builder
	_, err := jitconv.Profile(t.Context(), sampledOnce(t, "a;b", "c\nd 5", "e\xff"), jitconv.Output{Writer: &out},
		jitconv.ProfileOptions{Format: jitconv.FormatFolded})
	Check(t, err)
	Equal(t, "stacks", lines(out.String()), []string{"node;a:b 1", `node;c\nd 5 1`, `node;e\xff 1`})
}

func TestExistingProfileGetsNamesAndNothingElse(t *testing.T) {
	p := rawProfile(0x1004, 0x1008, 0x9000)
	p.Comments, p.Period, p.Sample[0].Label = []string{"kept"}, 7, map[string][]string{"key": {"value"}}
	p.Sample[0].Value[0] = 3
	p.Function = []*pprof.Function{{ID: 5, Name: "named already"}}
	p.Location[1].Line = []pprof.Line{{Function: p.Function[0]}}
	original := encodeProfile(t, p)
	symbols := []jitconv.Symbols{{Path: NewDir(t).Write("perf-1.map", []byte("1000 10 f\n"))}}
	got, report := makeProfile(t, fromBytes(original), jitconv.ProfileOptions{Symbols: symbols})

	want, err := pprof.ParseData(original)
	Check(t, err)
	want.Function = append(want.Function, &pprof.Function{ID: 6, Name: "f"})
	want.Location[0].Line = []pprof.Line{{Function: want.Function[1]}}
	Equal(t, "profile", got.String(), want.String())
	Equal(t, "named", report.Processes[0].Named, 3)
}

func TestNativeFrames(t *testing.T) {
	// An ELF file from convert serves as a binary whose symbols are known.
	s := newScene(t)
	binary := convertFile(t, s.dir, s.dir.Write("lib.map", []byte("1000 10 _ZN2v88internal4Heap7CollectEi\n1010 10 _RNvCs1_3app4main\n")), jitconv.ConvertOptions{})
	text := openELF(t, binary).Section(".text").Offset
	s.Map(second, vm, 0x50_0000, 0x1000, binary)
	s.Map(second, vm, 0x60_0000, 0x1000, "/gone/libx.so")
	s.Sample(2*second, vm, 0x50_0000+text, 0x50_0020+text, 0x60_0123)
	p, report := makeProfile(t, fromPath(s.write()), jitconv.ProfileOptions{})
	stack := p.Sample[0].Location
	Equal(t, "names", []string{stack[0].Line[0].Function.Name, stack[1].Line[0].Function.Name}, []string{"v8::internal::Heap::Collect", "app::main"})
	if l := stack[2]; len(l.Line) > 0 || l.Address != 0x60_0123 || l.Mapping.File != "/gone/libx.so" || l.Mapping.HasFunctions {
		t.Errorf("the missing library's frame is not left for pprof: %+v in %+v", l, l.Mapping)
	}
	Contains(t, warningOf(t, report.Warnings, "native-symbols").Message, "/gone/libx.so")

	s.BuildID(binary, []byte("not the one recorded"))
	p, report = makeProfile(t, fromPath(s.write()), jitconv.ProfileOptions{})
	Equal(t, "lines in a replaced binary", len(p.Sample[0].Location[0].Line), 0)
	Equal(t, "replaced file", warningOf(t, report.Warnings, "build-id-mismatch").File, binary)
}

func TestBuildIDInASectionOfAnotherName(t *testing.T) {
	s := newScene(t)
	f, _ := convertBytes(t, []byte("1000 10 f\n"), jitconv.ConvertOptions{})
	note, err := f.Section(".note.gnu.build-id").Data()
	Check(t, err)
	binary := ReadFile(t, convertFile(t, s.dir, s.dir.Write("lib.map", []byte("1000 10 f\n")), jitconv.ConvertOptions{}))
	path := s.dir.Write("lib.so", bytes.Replace(binary, []byte(".note.gnu"), []byte(".note\x00gnu"), 1))
	s.BuildID(path, note[16:])
	s.Map(second, vm, 0x50_0000, 0x1000, path)
	s.Sample(2*second, vm, 0x50_0000+f.Section(".text").Offset)
	p, _ := makeProfile(t, fromPath(s.write()), jitconv.ProfileOptions{})
	Equal(t, "functions", flatCounts(p), map[string]int{"f": 1})
}

func TestNativeFramesFromASeparateDebugFile(t *testing.T) {
	s := newScene(t)
	whole := convertFile(t, s.dir, s.dir.Write("lib.map", []byte("1000 10 hidden\n")), jitconv.ConvertOptions{Machine: "x86-64"})
	s.dir.Run("llvm-objcopy", "--only-keep-debug", whole, "lib.debug")
	s.dir.Run("llvm-objcopy", "--strip-all", "--add-gnu-debuglink=lib.debug", whole, "lib.so")
	stripped := openELF(t, s.dir.Path("lib.so"))
	if _, err := stripped.Symbols(); err != elf.ErrNoSymbols {
		t.Fatalf("the library was not stripped: %v", err)
	}
	s.Map(second, vm, 0x50_0000, 0x1000, s.dir.Path("lib.so"))
	s.Sample(2*second, vm, 0x50_0000+stripped.Section(".text").Offset)
	p, _ := makeProfile(t, fromPath(s.write()), jitconv.ProfileOptions{})
	Equal(t, "functions", flatCounts(p), map[string]int{"hidden": 1})
	Check(t, os.Remove(s.dir.Path("lib.debug")))
	p, _ = makeProfile(t, fromPath(s.write()), jitconv.ProfileOptions{})
	Equal(t, "functions without the debug file", slices.Collect(maps.Keys(flatCounts(p))), nil)
}

// flatCounts sums the samples by the name of their innermost frame.
func flatCounts(p *pprof.Profile) map[string]int {
	counts := map[string]int{}
	for _, sample := range p.Sample {
		if line := sample.Location[0].Line; len(line) > 0 {
			counts[line[0].Function.Name] += int(sample.Value[0])
		}
	}
	return counts
}
