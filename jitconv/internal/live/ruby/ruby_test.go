package ruby

import (
	"encoding/binary"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/native/unwind"
	"github.com/jitconv/jitconv/jitconv/internal/remote"
	"github.com/jitconv/jitconv/jitconv/internal/testing/livetest"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

const chainSource = "testdata/chain.rb"

func TestRemakeCaptures(t *testing.T) {
	livetest.NeedCapturing(t)
	for _, ruby := range Rubies(t) {
		t.Run(ruby.Name, func(t *testing.T) {
			livetest.Record(t, Runtime, "testdata/"+ruby.Name+".capture", livetest.Program{
				Command: ruby.With("--disable-gems", "chain.rb"), Files: []string{chainSource}, Samples: 25,
			})
		})
	}
}

// describe returns Ruby's frames, outermost first, each with its line.
func describe(stack livetest.Stack) (frames []string) {
	for _, f := range slices.Backward(stack.Frames) {
		name, _, _ := strings.Cut(f.Function, " at ")
		// Which of these are frames, and in which language, differs between versions.
		isBuiltIn := strings.HasSuffix(name, "#new") || strings.HasSuffix(name, ".new") || name == "rb::Array#initialize"
		if f.Binary == "" && name != "" && !isBuiltIn {
			frames = append(frames, fmt.Sprintf("%s %d", name, f.Line))
		}
	}
	return frames
}

func checkChain(t *testing.T, c *livetest.Capture, isCompiled bool) {
	t.Helper()
	lines := strings.Split(string(ReadFile(t, chainSource)), "\n")
	at := func(nesting, name string) string {
		i := slices.IndexFunc(lines, func(line string) bool { return strings.HasSuffix(line, "# in "+name) })
		return fmt.Sprintf("rb::%s%s %d", nesting, name, i+1)
	}
	want := []string{
		at("", "block (2 levels) in <main>"), at("", "Object#work"), "rb::Object#long 701", at("", "Shapes::Größe.make"),
		at("block in ", "Shapes::Größe.make"), at("", "Shapes::Größe#initialize"), at("", "Counting#数える"),
	}
	if isCompiled {
		want[len(want)-1] = "rb::Counting#数える 0"
	}
	stacks, err := c.Replay(Runtime)
	Check(t, err)
	inLoop := 0
	for _, stack := range stacks {
		frames := describe(stack)
		callers := min(len(frames), len(want)-1) - 1
		Equal(t, "callers", frames[:callers], want[:callers])
		if !slices.Equal(frames, want) {
			continue
		}
		inLoop++
		Equal(t, "the end", stack.End != unwind.Cut && stack.Frames[len(stack.Frames)-1].Binary != "", true)
		index := func(start string) int {
			return slices.IndexFunc(stack.Frames, func(f livetest.Frame) bool { return strings.HasPrefix(f.Function, start) })
		}
		block := index("rb::block in Shapes")
		Equal(t, "native code calls the block", stack.Frames[block+1].Binary != "", true)
		Equal(t, "Array#initialize calls that code", index("rb::Array#initialize") > block+1, true)
	}
	Between(t, "the share of the loop", float64(inLoop)/float64(len(stacks)), 0.7, 1)
}

func TestRealStacksAreThoseOfTheSource(t *testing.T) {
	captures := Glob(t, "testdata/*.capture")
	Equal(t, "captures", len(captures) >= 7, true)
	for _, path := range captures {
		t.Run(filepath.Base(path), func(t *testing.T) {
			checkChain(t, livetest.Load(t, path), strings.Contains(path, "yjit"))
		})
	}
	for version := range table {
		Equal(t, version+" has a capture", slices.Contains(captures, "testdata/"+version+".capture"), true)
	}
}

func TestTheLoopIsFoundWithoutItsSymbols(t *testing.T) {
	for _, name := range []string{"3.4", "4.0", "4.0-yjit"} {
		t.Run(name, func(t *testing.T) {
			c := livetest.Load(t, "testdata/"+name+".capture")
			for symbol := range c.Symbols {
				if strings.Contains(symbol, "vm_exec") {
					delete(c.Symbols, symbol)
				}
			}
			checkChain(t, c, strings.Contains(name, "yjit"))
		})
	}
}

// replaceText changes a text in all pages, from a sample on.
func replaceText(c *livetest.Capture, from int, old, new string) {
	pages := map[uint64][]byte{}
	for i, s := range c.Samples {
		for addr, page := range s.Pages {
			pages[addr] = page
		}
		for addr, page := range pages {
			if i >= from {
				s.Pages[addr] = []byte(strings.ReplaceAll(string(page), old, new))
			}
		}
	}
}

func TestUnknownVersionsAreRefusedByName(t *testing.T) {
	c := livetest.Load(t, "testdata/3.1.capture")
	replaceText(c, 0, "\x003.1.", "\x003.0.")
	_, err := c.Replay(Runtime)
	Fails(t, err, `does not know version "3.0.`)

	c = livetest.Load(t, "testdata/4.0.capture")
	c.Machine = "aarch64"
	_, err = c.Replay(Runtime)
	Fails(t, err, "does not know version 4.0 on aarch64")
}

func TestCodeThatTakesAnotherOnesAddressesGetsItsOwnFile(t *testing.T) {
	const from = 5
	for _, path := range Glob(t, "testdata/*.capture") {
		c := livetest.Load(t, path)
		replaceText(c, from, "long.rb", "next.rb")
		stacks, err := c.Replay(Runtime)
		Check(t, err)
		Contains(t, fmt.Sprint(stacks[:from]), "long.rb:701")
		Contains(t, fmt.Sprint(stacks[from:]), "next.rb:701")
		Equal(t, "the old file is left in "+path, strings.Contains(fmt.Sprint(stacks[from:]), "long.rb"), false)
	}
}

// A thread's registers may well point to the context of another thread, as they do while it wakes that thread.
func TestAnotherThreadsFramesAreNeverTaken(t *testing.T) {
	const stackPointer, twoStacksAway = 7, 4 << 20
	for _, path := range Glob(t, "testdata/*.capture") {
		c := livetest.Load(t, path)
		for _, s := range c.Samples {
			s.Registers[stackPointer] -= twoStacksAway
		}
		stacks, err := c.Replay(Runtime)
		Check(t, err)
		Equal(t, "functions in "+path, strings.Contains(fmt.Sprint(stacks), "rb::"), false)
	}
}

// Here the innermost frame gets the sequence of its caller, as if that were left from an earlier call.
func TestAFrameThatIsHalfPushedIsLeftOut(t *testing.T) {
	const frameRegister, frameSize = 13, 64 // YJIT keeps the current frame in r13
	c := livetest.Load(t, "testdata/3.1-yjit.capture")
	c.Samples = c.Samples[:1]
	field := func(depth uint64) []byte {
		addr := c.Samples[0].Registers[frameRegister] + depth*frameSize + frameSequence
		return c.Samples[0].Pages[addr&^(remote.PageSize-1)][addr%remote.PageSize:][:remote.WordSize]
	}
	copy(field(0), field(1))
	stacks, err := c.Replay(Runtime)
	Check(t, err)
	frames := describe(stacks[0])
	Equal(t, "the innermost", frames[len(frames)-2:], []string{
		"rb::block in Shapes::Größe.make 18", "rb::Shapes::Größe#initialize 0",
	})
}

func TestTheInnermostFrameHasNoLineBetweenTwoLines(t *testing.T) {
	// Line 7 has the words 0 and 1, and line 9 the words 2 and 3.
	entries := make([]byte, 2*lineEntrySize)
	entries[0], entries[lineEntrySize] = 7, 9
	index := binary.LittleEndian.AppendUint64(nil, 1|1<<countBits|2<<(2*countBits)|2<<(3*countBits))
	rows := lineTable{entries: entries, index: index, length: 4}.rows()
	for isLeaf, want := range map[bool][]uint32{false: {7, 7, 7, 9, 9}, true: {7, 7, 0, 9, 9}} {
		for position, line := range want {
			Equal(t, fmt.Sprint(position, isLeaf), dump.RowAt(rows, offsetOf(uint64(position), isLeaf)).Line, line)
		}
	}
}

func FuzzMemory(f *testing.F) { livetest.Fuzz(f, Runtime, Glob(f, "testdata/*.capture")...) }

func TestTheTableAgreesWithTheInstalledRubies(t *testing.T) {
	Need(t, "gofmt", "bash")
	generator, err := filepath.Abs("generator/generate")
	Check(t, err)
	for _, ruby := range Rubies(t) {
		_, rows, _ := strings.Cut(NewDir(t).Run(generator, ruby.Command[0]), "offsets{\n")
		Contains(t, rows, "frameSize")
		Contains(t, string(ReadFile(t, "table.go")), strings.TrimSuffix(rows, "}\n"))
	}
}
