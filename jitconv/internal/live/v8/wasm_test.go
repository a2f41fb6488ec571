package v8

import (
	"bytes"
	"encoding/binary"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/live"
	"github.com/jitconv/jitconv/jitconv/internal/native/unwind"
	"github.com/jitconv/jitconv/jitconv/internal/remote"
	"github.com/jitconv/jitconv/jitconv/internal/testing/livetest"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

func TestRemakeWasmCaptures(t *testing.T) {
	livetest.NeedCapturing(t)
	nodes := Nodes(t)
	for i, node := range nodes {
		major, _, _ := strings.Cut(NewDir(t).Run(node, "--version"), ".")
		runtime := Runtime
		if isOldestOrNewest := i == 0 || i == len(nodes)-1; isOldestOrNewest { // a survey needs many pages
			runtime = surveying(new(nameList))
		}
		livetest.Record(t, runtime, "testdata/wasm"+major[1:]+".capture", livetest.Program{
			Command: []string{
				node, "--always-sparkplug", "--sparkplug-filter=back",
				"--wasm-tiering-budget=10000", "--wasm-inlining-max-size=0", "wasm.js",
			},
			Files: []string{"testdata/wasm.js"}, Samples: 40,
		})
	}
}

var surveyedCaptures = []string{"testdata/wasm20.capture", "testdata/wasm26.capture"}

// wasmStack matches the stacks that wasm.js allows, innermost first.
var wasmStack = regexp.MustCompile(`^(` +
	`JS:(größe two-2|wasm-function\[3\]-3|wasm-function\[4\]-4)-turbofan;|` +
	`(JS:.back wasm.js:30:14;)?JS:wasm-to-js;|Stub:\(WebAssembly's jump table\);|` +
	`)(JS:outer-1-(liftoff|turbofan);)(Stub:\(generated\);)?JS:.main wasm.js:36:14$|^JS:.main wasm.js:36:14$`)

func namesIn(s livetest.Stack) string {
	return regexp.MustCompile(` line \d+`).ReplaceAllString(strings.Join(functionsIn(s), ";"), "")
}

func TestWasmStacksAreThoseOfTheSource(t *testing.T) {
	paths := Glob(t, "testdata/wasm*.capture")
	Equal(t, "captures", len(paths), 4)
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			stacks, err := livetest.Load(t, path).Replay(Runtime)
			Check(t, err)
			var all string
			for i, s := range stacks {
				if all += namesIn(s); s.End != unwind.Whole || !wasmStack.MatchString(namesIn(s)) {
					t.Errorf("sample %d ends with %d in %s", i, s.End, namesIn(s))
				}
			}
			Contains(t, all, "größe two", "wasm-function[3]", "wasm-function[4]", "JS:*back")
		})
	}
}

func TestAModuleWithoutItsFileKeepsTheMark(t *testing.T) {
	c := livetest.Load(t, "testdata/wasm22.capture")
	for _, s := range c.Samples {
		for start, page := range s.Pages {
			s.Pages[start] = bytes.ReplaceAll(page, []byte("\x00asm\x01"), []byte("\x00asm\x02"))
		}
	}
	stacks, err := c.Replay(Runtime)
	Check(t, err)
	for _, s := range stacks {
		if got := namesIn(s); !strings.Contains(got, wasmMark) || strings.Contains(got, "-turbofan") {
			t.Errorf("got %s", got)
		}
	}
}

// A nameList is a [live.Dump] that keeps only names.
type nameList []string

func (l *nameList) Load(code *dump.Observed) {
	*l = append(*l, directory.ReplaceAllString(code.Name, " "))
}
func (*nameList) Lose(*dump.Observed, uint64) {}

// surveying returns a runtime that also makes one survey, so that a capture holds the pages for that.
func surveying(names *nameList) *live.Runtime {
	runtime := *Runtime
	runtime.Learn = func(p *live.Process) (live.Layout, error) {
		learned, err := learn(p)
		return &surveyingReader{layout: learned, names: names}, err
	}
	return &runtime
}

type surveyingReader struct {
	*reader
	layout      live.Layout
	names       *nameList
	hasSurveyed bool
}

func (s *surveyingReader) Attach(p *live.Process) (live.Reader, error) {
	attached, err := s.layout.Attach(p)
	s.reader, _ = attached.(*reader)
	return s, err
}

// Walk surveys the chunks around the first optimised code that it meets, with a reader that knows nothing yet.
func (s *surveyingReader) Walk(stack *live.Stack) unwind.End {
	const around = 2 * chunkSize
	end := s.reader.Walk(stack)
	for entry := range s.known.tree.Overlapping(interval.Everything()) {
		if s.hasSurveyed || entry.Value.kind != optimised {
			continue
		}
		s.hasSurveyed = true
		generated := interval.NewSet()
		chunk := entry.Lo &^ (chunkSize - 1)
		for page := chunk - around; page < chunk+around; page += remote.PageSize {
			if s.process.Locate(page).IsGenerated {
				generated.Add(interval.Range{Lo: page, Hi: page + remote.PageSize})
			}
		}
		other := *s.process
		other.Log = live.NewLog(s.names, s.process.Log.Now, 0)
		if layout, err := learn(&other); err == nil {
			fresh, _ := layout.Attach(&other) // as the first reader did
			fresh.(live.Surveyor).Survey(slices.Collect(generated.All()))
		}
	}
	return end
}

func TestASurveyFindsEachKindOfCodeWithoutAFrame(t *testing.T) {
	for _, path := range surveyedCaptures {
		var names nameList
		_, err := livetest.Load(t, path).Replay(surveying(&names))
		Check(t, err)
		Contains(t, strings.Join(names, "\n"), "JS:^back wasm.js:30:14", "JS:*back wasm.js:30:14", "JS:outer-1-liftoff",
			"JS:größe two-2-liftoff", "JS:größe two-2-turbofan", "JS:wasm-function[4]-4-turbofan", jumpTableName)
	}
}

func FuzzWasmAndSurveys(f *testing.F) {
	livetest.Fuzz(f, surveying(new(nameList)), surveyedCaptures...)
}

func FuzzWasmFrames(f *testing.F) {
	livetest.Fuzz(f, Runtime, "testdata/wasm22.capture", "testdata/wasm24.capture")
}

// fileMemory has a file at the address fileStart, and zeros up to the end of its last page.
type fileMemory struct{ *bytes.Reader }

const fileStart = remote.PageSize

func (fileMemory) ReadPieces([]remote.Piece) int { return 0 }

func readWasmFile(sections []byte) wasmFile {
	file := slices.Concat(binary.LittleEndian.AppendUint64(nil, wasmHeader), sections)
	memory := fileMemory{bytes.NewReader(slices.Concat(make([]byte, fileStart), file, make([]byte, remote.PageSize)))}
	return (&reader{pages: remote.NewCache(memory)}).heap().wasmFileAt(fileStart, uint64(len(file)))
}

func sized(parts ...string) string {
	content := strings.Join(parts, "")
	return string(binary.AppendUvarint(nil, uint64(len(content)))) + content
}

func nameSection(functions string) string {
	return "\x00" + sized(sized("name"), "\x00", sized(sized("module")), "\x01", sized(functions))
}

var wasmFiles = map[string]struct {
	sections string
	want     map[uint32]string
}{
	"no names":    {"\x03" + sized("\x01\x00"), nil},
	"large index": {nameSection("\x01\x81\x01" + sized("a")), map[uint32]string{129: "a"}},
	"after another custom section": {
		"\x00" + sized(sized("names"), "x") + nameSection("\x01\x02"+sized("a")), map[uint32]string{2: "a"},
	},
	"two names": {nameSection("\x02\x00" + sized("a") + "\x00" + sized("b")), map[uint32]string{0: "a"}},
	"two sections": {
		nameSection("\x01\x00"+sized("a")) + nameSection("\x01\x01"+sized("b")), map[uint32]string{0: "a"},
	},
	"no UTF-8":        {nameSection("\x02\x00" + sized("\xff") + "\x01" + sized("b")), map[uint32]string{1: "b"}},
	"a name too long": {nameSection("\x02\x00" + sized("a") + "\x01\x7fb"), map[uint32]string{0: "a"}},
}

func TestNamesInAModulesFile(t *testing.T) {
	for name, file := range wasmFiles {
		got := readWasmFile([]byte(file.sections))
		maps.DeleteFunc(got.names, func(_ uint32, name string) bool { return name == "" })
		Equal(t, name, got.names, file.want)
		Equal(t, name, got.nameOf(7), "wasm-function[7]")
	}
}

func FuzzWasmFile(f *testing.F) {
	for _, file := range wasmFiles {
		f.Add([]byte(file.sections))
	}
	f.Fuzz(func(t *testing.T, sections []byte) {
		for _, name := range readWasmFile(sections).names {
			if !bytes.Contains(sections, []byte(name)) {
				t.Errorf("%q is not in the file", name)
			}
		}
	})
}
