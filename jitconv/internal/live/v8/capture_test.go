package v8

import (
	"encoding/binary"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/live"
	"github.com/jitconv/jitconv/jitconv/internal/native/unwind"
	"github.com/jitconv/jitconv/jitconv/internal/remote"
	"github.com/jitconv/jitconv/jitconv/internal/testing/livetest"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

const chainSource, churnSource = "testdata/chain.js", "testdata/churn.js"

func TestRemakeCaptures(t *testing.T) {
	livetest.NeedCapturing(t)
	record := func(t *testing.T, p livetest.Program) {
		livetest.Record(t, Runtime, filepath.Join("testdata", filepath.Base(t.Name())+".capture"), p)
	}
	chain := func(node, root string) livetest.Program {
		return livetest.Program{
			Command: []string{node, "--allow-natives-syntax", "--sparkplug-filter=quick", "--no-use-osr", "chain.js"},
			Files:   []string{chainSource}, Samples: 60, AArch64Root: root,
		}
	}
	var newest string
	for _, node := range Nodes(t) {
		major, _, _ := strings.Cut(NewDir(t).Run(node, "--version"), ".")
		t.Run("node"+major[1:], func(t *testing.T) { record(t, chain(node, "")) })
		newest = node
	}
	t.Run("churn", func(t *testing.T) {
		record(t, livetest.Program{
			Command: []string{newest, "--expose-gc", "--single-threaded-gc", "churn.js"},
			Files:   []string{churnSource}, Samples: 40, Late: 5 * time.Millisecond,
		})
	})
	t.Run("node24-aarch64", func(t *testing.T) {
		root := os.Getenv("JITCONV_ARM64_ROOT")
		if root == "" {
			t.Skip("JITCONV_ARM64_ROOT is not set")
		}
		record(t, chain(filepath.Join(root, "usr/bin/node"), root))
	})
}

// sourceStacks returns each stack that chain.js allows, by its innermost function.
func sourceStacks(t *testing.T) map[string][]string {
	lines := strings.Split(string(ReadFile(t, chainSource)), "\n")
	at := func(function, declaration, comment string) string {
		declared := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, declaration) })
		calls := slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, "; // "+comment) })
		return fmt.Sprintf("%s chain.js:%d:%d line %d", function, declared+1, len([]rune(declaration))+1, calls+1)
	}
	main := func(comment string) string { return at("JS:~main", "function main", "main, "+comment) }
	quick := []string{at("JS:^quick", "function quick", "quick"), main("through a builtin")}
	hot := append([]string{at("JS:*hot", "function hot", "hot")}, quick...)
	return map[string][]string{
		"JS:~main": {main("")}, "JS:^quick": quick, "JS:*hot": hot,
		"JS:leaf":        append([]string{at("JS:leaf", "function leaf", "leaf")}, hot...),
		"JS:~größe":      {at("JS:~größe", "const größe = ", "slow"), main("to the interpreter")},
		"RegExp:^(a+)+b": {"RegExp:^(a+)+b line 0", main("to a pattern")},
	}
}

var directory = regexp.MustCompile(` [x/]\S*/`)

// functionsIn returns the frames of a stack that the reader has named. Builtins have no name in the dump.
func functionsIn(s livetest.Stack) (names []string) {
	for _, f := range s.Frames {
		if f.Binary == "" && f.Function != "" {
			names = append(names, fmt.Sprintf("%s line %d", directory.ReplaceAllString(f.Function, " "), f.Line))
		}
	}
	return names
}

func withoutBaselineLines(frames []string) (without []string) {
	baselineLine := regexp.MustCompile(`(JS:\^.* line )\d+`)
	for _, f := range frames {
		without = append(without, baselineLine.ReplaceAllString(f, "${1}0"))
	}
	return without
}

func TestRealStacksAreThoseOfTheSource(t *testing.T) {
	allowed := sourceStacks(t)
	for _, path := range Glob(t, "testdata/node*.capture") {
		t.Run(filepath.Base(path), func(t *testing.T) {
			c := livetest.Load(t, path)
			isStripped := c.Symbols[bytecodeSizesSymbol].Len() == 0
			stacks, err := c.Replay(Runtime)
			Check(t, err)
			// exact counts the samples whose innermost function is on its marked line.
			exact, hidden := map[string]int{}, 0
			// The first functions are needed to check the layout.
			hasLine := func(f livetest.Frame) bool { return f.Line > 0 }
			first := slices.IndexFunc(stacks, func(s livetest.Stack) bool { return slices.ContainsFunc(s.Frames, hasLine) })
			Between(t, "the first sample with a line", float64(first), 0, 4)
			for i, s := range stacks[first+1:] {
				got := functionsIn(s)
				if s.End != unwind.Whole || len(got) == 0 {
					t.Fatalf("sample %d ends with %d in %v", i, s.End, s.Frames)
				}
				innermost, _, _ := strings.Cut(got[0], " ")
				want := allowed[innermost]
				if want == nil {
					t.Fatalf("sample %d has %q", i, got)
				}
				name := func(frame string) string { return frame[:strings.LastIndex(frame, " line")] }
				Equal(t, fmt.Sprint("the function of sample ", i), name(got[0]), name(want[0]))
				if isStripped { // which costs baseline code its lines
					want = withoutBaselineLines(want)
				}
				Equal(t, fmt.Sprint("the callers of sample ", i), got[1:], want[1:])
				if got[0] == want[0] {
					exact[innermost]++
				}
				if innermost == "JS:leaf" && s.Frames[0].Function == "" {
					hidden++
				}
			}
			for _, function := range []string{"JS:leaf", "JS:~größe", "RegExp:^(a+)+b"} {
				Between(t, "the samples on the line of "+function, float64(exact[function]), 2, 60)
			}
			Between(t, "the samples in a builtin that leaf has called", float64(hidden), 2, 60)
		})
	}
}

func TestLateReadsOfFreedCodeMisnameNothing(t *testing.T) {
	stacks, err := livetest.Load(t, "testdata/churn.capture").Replay(Runtime)
	Check(t, err)
	number := regexp.MustCompile(`(?:outer|inner|made)(\d+)`)
	named, unread, last := 0.0, 0.0, 0
	for _, s := range stacks {
		functions := strings.Join(functionsIn(s), "\n")
		var numbers []int
		for _, match := range number.FindAllStringSubmatch(functions, -1) {
			n, err := strconv.Atoi(match[1])
			Check(t, err)
			numbers = append(numbers, n)
		}
		if strings.Contains(functions, unreadMark) {
			unread++
		}
		if numbers = slices.Compact(numbers); len(numbers) == 0 {
			continue
		}
		if len(numbers) > 1 || numbers[0] < last {
			t.Errorf("after function %d comes\n%s", last, functions)
		}
		named, last = named+1, numbers[0]
	}
	Between(t, "the samples with a made function", named, 10, 40)
	Between(t, "the samples with a frame that was gone", unread, 1, 20)
}

// withConstant returns a capture in which the binary gives another value for a constant.
func withConstant(t *testing.T, path, name string, change int32) *livetest.Capture {
	c := livetest.Load(t, path)
	addr := c.Base + c.Symbols[constantPrefix+name].Lo
	value := c.Samples[0].Pages[addr&^(remote.PageSize-1)][addr%remote.PageSize:]
	binary.LittleEndian.PutUint32(value, binary.LittleEndian.Uint32(value)+uint32(change))
	return c
}

func TestALayoutThatDoesNotFitGivesAWarningAndNoNames(t *testing.T) {
	for _, path := range []string{"testdata/node20.capture", "testdata/node26.capture"} {
		for _, change := range []int32{-2, -1, 1, 2} {
			c := withConstant(t, path, "scopeinfo_idx_first_vars", change)
			c.Samples = slices.Repeat(c.Samples, 4)
			var warnings []error
			listening := *Runtime
			listening.Learn = func(p *live.Process) (live.Layout, error) {
				p.Warn = func(cause error) { warnings = append(warnings, cause) }
				return learn(p)
			}
			stacks, err := c.Replay(&listening)
			Check(t, err)
			for _, s := range stacks {
				if functions := strings.Join(functionsIn(s), "\n"); strings.Contains(functions, "JS:") {
					t.Fatalf("%s, moved by %d, has\n%s", path, change, functions)
				}
			}
			Equal(t, "warnings", len(warnings), 1)
		}
	}
}

func TestABuildThatCannotBeReadIsRefused(t *testing.T) {
	const path = "testdata/node22.capture"
	_, err := withConstant(t, path, "TaggedSize", -4).Replay(Runtime)
	Fails(t, err, "compressed pointers")
	_, err = withConstant(t, path, "off_fp_bytecode_array", 8).Replay(Runtime)
	Fails(t, err, "its frames")

	older := livetest.Load(t, path)
	delete(older.Symbols, constantPrefix+"type_InstructionStream__INSTRUCTION_STREAM_TYPE")
	_, err = older.Replay(Runtime)
	Fails(t, err, "v8dbg_type_InstructionStream", "Node 20 and later")
}

func TestAStrippedBinaryLacksOnlyTheLinesOfBaselineCode(t *testing.T) {
	const path = "testdata/node24.capture"
	whole, err := livetest.Load(t, path).Replay(Runtime)
	Check(t, err)
	c := livetest.Load(t, path)
	maps.DeleteFunc(c.Symbols, func(name string, _ interval.Range) bool { return !strings.HasPrefix(name, constantPrefix) })
	stripped, err := c.Replay(Runtime)
	Check(t, err)
	for i := range whole {
		Equal(t, fmt.Sprint("sample ", i), functionsIn(stripped[i]), withoutBaselineLines(functionsIn(whole[i])))
	}
}

func FuzzCaptures(f *testing.F) {
	livetest.Fuzz(f, Runtime, "testdata/node20.capture", "testdata/node26.capture", "testdata/churn.capture")
}
