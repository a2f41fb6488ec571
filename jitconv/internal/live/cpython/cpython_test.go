package cpython

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/native/unwind"
	"github.com/jitconv/jitconv/jitconv/internal/remote"
	"github.com/jitconv/jitconv/jitconv/internal/testing/livetest"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

const chainSource = "testdata/chain.py"

func TestRemakeCaptures(t *testing.T) {
	livetest.NeedCapturing(t)
	for _, python := range Pythons(t) {
		t.Run(python.Name, func(t *testing.T) {
			livetest.Record(t, Runtime, "testdata/"+python.Name+".capture", livetest.Program{
				Command: []string{python.Path, "-S", "chain.py"}, Files: []string{chainSource}, Samples: 25,
			})
		})
	}
}

// describe returns a stack from its outermost Python function on, with "C" for each run of native frames.
func describe(stack livetest.Stack) (frames []string) {
	for _, f := range slices.Backward(stack.Frames) {
		if f.Binary == "" {
			name := regexp.MustCompile(":[^:]*chain.py$").ReplaceAllString(f.Function, "")
			frames = append(frames, fmt.Sprintf("%s %d", name, f.Line))
		} else if len(frames) > 0 {
			frames = append(frames, "C")
		}
	}
	return slices.Compact(frames)
}

func TestRealStacksAreThoseOfTheSource(t *testing.T) {
	lines := strings.Split(string(ReadFile(t, chainSource)), "\n")
	at := func(qualifier, name string) string {
		i := slices.IndexFunc(lines, func(line string) bool { return strings.HasSuffix(line, "# in "+name) })
		return fmt.Sprintf("py::%s%s %d", qualifier, name, i+1)
	}
	captures := Glob(t, "testdata/*.capture")
	Equal(t, "captures", len(captures) >= 7, true)
	for _, path := range captures {
		t.Run(filepath.Base(path), func(t *testing.T) {
			var minor int
			_, err := fmt.Sscanf(filepath.Base(path), "3.%d", &minor)
			Check(t, err)
			class := "Größe."
			if minor < 11 { // which has no qualified names
				class = ""
			}
			want := []string{at("", "work"), at("", "key"), at("", "数える"), at(class, "__init__"), at("", "spin")}
			stacks, err := livetest.Load(t, path).Replay(Runtime)
			Check(t, err)
			inSpin := 0
			for _, stack := range stacks {
				Equal(t, "the end", stack.End, unwind.Whole)
				frames := describe(stack)
				python := slices.DeleteFunc(slices.Clone(frames), func(f string) bool { return f == "C" })
				callers := len(python) - 1
				Equal(t, "callers", python[:callers], want[:callers])
				Equal(t, "the function", strings.Fields(python[callers])[0], strings.Fields(want[callers])[0])
				if slices.Equal(python, want) {
					inSpin++
					Equal(t, "the calls through C", frames[:5], []string{want[0], "C", want[1], "C", want[2]})
				}
			}
			Between(t, "the share of spin's loop", float64(inSpin)/float64(len(stacks)), 0.8, 1)
		})
	}
}

// overwrite changes memory in each version of its page.
func overwrite(c *livetest.Capture, addr uint64, data []byte) {
	for _, s := range c.Samples {
		if page := s.Pages[addr&^(remote.PageSize-1)]; page != nil {
			copy(page[addr%remote.PageSize:], data)
		}
	}
}

func TestUnknownVersionsAreRefusedByName(t *testing.T) {
	for version, said := range map[uint64]string{
		0x036300f0: "does not know version 3.99", 0x040000f0: "does not know version 4.0",
		0x030f00b1: "alpha and beta versions of 3.15",
	} {
		c := livetest.Load(t, "testdata/3.15.capture")
		overwrite(c, c.Base+c.Symbols[versionSymbol].Lo, binary.LittleEndian.AppendUint64(nil, version))
		_, err := c.Replay(Runtime)
		Fails(t, err, said)
	}
	c := livetest.Load(t, "testdata/3.8.capture")
	delete(c.Symbols, newSymbols[0])
	_, err := c.Replay(Runtime)
	Fails(t, err, "versions before 3.8")
}

// From the second half of the samples on, the name of spin has another text at the same address.
func TestCodeThatTakesAnotherOnesAddressesGetsItsOwnName(t *testing.T) {
	c := livetest.Load(t, "testdata/3.11.capture")
	pages, half := map[uint64][]byte{}, len(c.Samples)/2
	for i, s := range c.Samples {
		for addr, page := range s.Pages {
			pages[addr] = page
		}
		for addr, page := range pages {
			if i >= half {
				s.Pages[addr] = []byte(strings.ReplaceAll(string(page), "spin\x00", "turn\x00"))
			}
		}
	}
	stacks, err := c.Replay(Runtime)
	Check(t, err)
	before, after := fmt.Sprint(stacks[:half]), fmt.Sprint(stacks[half:])
	Contains(t, before, "py::spin")
	Contains(t, after, "py::turn")
	Equal(t, "the old name is left", strings.Contains(after, "py::spin"), false)
}

func TestAnotherThreadsFramesAreNeverTaken(t *testing.T) {
	for _, path := range Glob(t, "testdata/*.capture") {
		c := livetest.Load(t, path)
		c.Thread += 1000
		stacks, err := c.Replay(Runtime)
		Check(t, err)
		Contains(t, fmt.Sprint(stacks), "[unread CPython frames]")
		Equal(t, "functions in "+path, strings.Contains(fmt.Sprint(stacks), "py::"), false)
	}
}

func FuzzMemory(f *testing.F) { livetest.Fuzz(f, Runtime, Glob(f, "testdata/*.capture")...) }

func FuzzLineTables(f *testing.F) {
	f.Add(uint8(8), int32(1), uint16(300), []byte{0, 1, 255, 0, 8, 0x80, 4, 127})
	f.Add(uint8(10), int32(1), uint16(20), []byte{4, 1, 4, 0x80, 0, 127, 6, 0xff})
	f.Add(uint8(13), int32(7), uint16(40), []byte{0x80, 0, 0xf3, 0x43, 0x7f, 1, 0, 0, 0, 0xf8, 0xe9, 3, 0xd8, 1, 2})
	f.Fuzz(func(t *testing.T, minor uint8, firstLine int32, size uint16, data []byte) {
		rows := lineTable{data, int(minor), "file", int(firstLine), uint64(size)}.rows()
		for i, row := range rows {
			if row.Offset >= uint64(size) || i > 0 && row.Offset <= rows[i-1].Offset {
				t.Fatalf("the rows %v do not ascend within %d bytes", rows, size)
			}
		}
	})
}

func TestLinesAreThoseThatTheInterpreterGives(t *testing.T) {
	script, err := filepath.Abs("testdata/lines.py")
	Check(t, err)
	for _, python := range Pythons(t) {
		t.Run(python.Name, func(t *testing.T) {
			tables := 0
			for line := range strings.Lines(NewDir(t).Run(python.Path, script)) {
				var code struct {
					Minor, FirstLine int
					Name             string
					Table            []byte
					Lines            []uint32
				}
				Check(t, json.Unmarshal([]byte(line), &code))
				size := uint64(len(code.Lines)) * instructionSize
				rows, got := lineTable{code.Table, code.Minor, "file", code.FirstLine, size}.rows(), []uint32{}
				for offset := uint64(0); offset < size; offset += instructionSize {
					got = append(got, dump.RowAt(rows, offset).Line)
				}
				if tables++; !slices.Equal(got, code.Lines) {
					t.Fatalf("%s has the lines %v, want %v", code.Name, got, code.Lines)
				}
			}
			Equal(t, "some hundred tables", tables > 300, true)
		})
	}
}

func TestTheTableAgreesWithTheInstalledHeaders(t *testing.T) {
	Need(t, "cc", "gofmt", "bash")
	generator, err := filepath.Abs("generator/generate")
	Check(t, err)
	for _, python := range Pythons(t) {
		_, rows, _ := strings.Cut(NewDir(t).Run(generator, python.Path), "row{\n")
		Contains(t, rows, "threadSerial")
		Contains(t, string(ReadFile(t, "table.go")), strings.TrimSuffix(rows, "}\n"))
	}
}
