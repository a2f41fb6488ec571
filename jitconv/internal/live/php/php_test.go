package php

import (
	"bytes"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/jitconv/jitconv/jitconv/internal/live"
	"github.com/jitconv/jitconv/jitconv/internal/native/unwind"
	"github.com/jitconv/jitconv/jitconv/internal/remote"
	"github.com/jitconv/jitconv/jitconv/internal/testing/livetest"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

const chainSource, plainCapture = "testdata/chain.php", "testdata/8.2-plain.capture"

func TestRemakeCaptures(t *testing.T) {
	livetest.NeedCapturing(t)
	for _, php := range PHPs(t) {
		for _, mode := range []string{"plain", "tracing"} {
			livetest.Record(t, Runtime, fmt.Sprintf("testdata/%s-%s.capture", php.Name, mode), livetest.Program{
				Command: php.Command(mode, "chain.php"), Files: []string{chainSource}, Samples: 40,
			})
		}
	}
}

// describe returns a stack from its outermost frame on, with "C" for each run of native frames.
func describe(stack livetest.Stack) string {
	var frames []string
	for _, f := range slices.Backward(stack.Frames) {
		if f.Binary == "" {
			name := regexp.MustCompile(`^php::|:[^:]*chain\.php$`).ReplaceAllString(f.Function, "")
			frames = append(frames, fmt.Sprintf("%s %d", name, f.Line))
		} else {
			frames = append(frames, "C")
		}
	}
	return strings.Join(slices.Compact(frames), ";")
}

func TestRealStacksAreThoseOfTheSource(t *testing.T) {
	lines := strings.Split(string(ReadFile(t, chainSource)), "\n")
	at := func(name string) string {
		i := slices.IndexFunc(lines, func(line string) bool { return strings.HasSuffix(line, "// in "+name) })
		return fmt.Sprintf("%s %d", name, i+1)
	}
	captures := Glob(t, "testdata/*.capture")
	Equal(t, "captures", len(captures) >= 8, true)
	for _, path := range captures {
		t.Run(filepath.Base(path), func(t *testing.T) {
			work, spin := `App\Größe::work 25`, at(`App\spin`)
			if strings.Contains(path, "8.1") { // which gives a call its last line
				work = `App\Größe::work 27`
			}
			if strings.Contains(path, "tracing") {
				spin = `App\spin 0`
			}
			callers := strings.Join([]string{
				at("{main}"), "Fiber::start 0", "C", work, "array_map 0", "C", at(`App\Größe::{closure@25}`), "C",
				at(`App\relay`), at(`App\数える`), "",
			}, ";")
			stacks, err := livetest.Load(t, path).Replay(Runtime)
			Check(t, err)
			leaves := map[string]float64{}
			for _, stack := range stacks {
				leaf, hasCallers := strings.CutPrefix(describe(stack), callers)
				if hasCallers && stack.End == unwind.Whole {
					leaves[strings.TrimSuffix(leaf, ";C")] += 1 / float64(len(stacks))
				} else {
					t.Log("another stack:", describe(stack), stack.End)
				}
			}
			inPCRE := leaves[at(`App\scrub`)+";preg_filter 0;"+live.LibraryCode+" 0"]
			t.Log(leaves)
			Between(t, "the share of spin's loop", leaves[spin], 0.05, 0.95)
			Between(t, "the share of both leaves", leaves[spin]+inPCRE, max(0.9, leaves[spin]+0.02), 1.001)
		})
	}
}

// replace changes a text in the memory, from one of the samples on.
func replace(c *livetest.Capture, from int, text, with string) {
	pages := map[uint64][]byte{}
	for i, s := range c.Samples {
		maps.Copy(pages, s.Pages)
		for addr, page := range pages {
			if i >= from {
				s.Pages[addr] = bytes.ReplaceAll(page, []byte(text), []byte(with))
			}
		}
	}
}

func TestUnknownBuildsAreRefusedByName(t *testing.T) {
	for _, version := range []string{"8.0.", "9.2.", "8.5."} { // the last has the wrong API number
		c := livetest.Load(t, plainCapture)
		replace(c, 0, "8.2.", version)
		_, err := c.Replay(Runtime)
		Fails(t, err, `does not know version "`+version)
	}
	c := livetest.Load(t, plainCapture)
	delete(c.Symbols, globalsSymbol)
	_, err := c.Replay(Runtime)
	Fails(t, err, "thread-safe")
}

// startRequest changes the time of the request, from one of the samples on. replace must have spread the pages.
func startRequest(c *livetest.Capture, from int) {
	addr := c.Base + c.Symbols[serverSymbol].Lo + table["8.2"].serverRequestTime.Offset
	for _, s := range c.Samples[from:] {
		s.Pages[addr-addr%remote.PageSize][addr%remote.PageSize]++
	}
}

func TestCodeThatTakesAnotherOnesAddressesGetsItsOwnName(t *testing.T) {
	for text, with := range map[string]string{"relay": "other", "Größe": "Brücke", "chain.php": "later.php"} {
		c := livetest.Load(t, plainCapture)
		half := len(c.Samples) / 2
		replace(c, half, text, with)
		startRequest(c, half)
		stacks, err := c.Replay(Runtime)
		Check(t, err)
		Contains(t, fmt.Sprint(stacks[:half]), text)
		Contains(t, fmt.Sprint(stacks[half:]), with)
		Equal(t, text+" is left", strings.Contains(fmt.Sprint(stacks[half:]), text), false)
	}
}

func TestAThreadOnAnotherStackGetsNoFrames(t *testing.T) {
	const stackPointer = 7
	c := livetest.Load(t, plainCapture)
	for _, s := range c.Samples {
		s.Registers[stackPointer] -= 1 << 30
	}
	stacks, err := c.Replay(Runtime)
	Check(t, err)
	Equal(t, "PHP's functions", strings.Contains(fmt.Sprint(stacks), "php::"), false)
}

func TestOnlyCallsThroughThePointerLeadIntoTheLoop(t *testing.T) {
	code := []byte{
		0xff, 0x10, // call *(%rax)
		0xff, 0x53, 0x48, // call *0x48(%rbx)
		0xff, 0x15, 0xf5, 0x0f, 0, 0, // call *0x2000
		0xff, 0x15, 0xf5, 0x0f, 0, 0, // call *0x2006
		0xff, 0x15, 0xf5,
	}
	Equal(t, "return addresses", callsThrough(0x2000, code, 0x1000), []uint64{0x1002, 0x100b})
}

func FuzzMemory(f *testing.F) { livetest.Fuzz(f, Runtime, Glob(f, "testdata/*.capture")...) }

func TestTheTableAgreesWithTheInstalledHeaders(t *testing.T) {
	Need(t, "cc", "gofmt", "bash", "php-config")
	generator, err := filepath.Abs("generator/generate")
	Check(t, err)
	dir := NewDir(t)
	_, row, _ := strings.Cut(dir.Run(generator, strings.TrimSpace(dir.Run("php-config", "--include-dir"))), "layout{\n")
	Contains(t, row, "frameFunction")
	Contains(t, string(ReadFile(t, "table.go")), strings.TrimSuffix(row, "}\n"))
}
