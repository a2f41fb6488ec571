// Package sampler takes the samples of a recording, and writes them as a perf.data file. The
// records come from the kernel's buffers, or else from perf. Either way, stack copies are
// turned into call chains as they come.
package sampler

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/jitconv/jitconv/jitconv/internal/arch"
)

// A Config says what to sample, and how.
type Config struct {
	// PID is a process that is already running, unless it is 0. All samples every process.
	PID int
	All bool
	// Perf is the path or name of that program, if it is to supply the records.
	Perf  string
	Event string
	// Frequency and CallGraph are chosen for the runtime if they are zero.
	Frequency int
	CallGraph string
	// Unwinds is set if the runtime's stacks cannot be followed by frame pointers.
	Unwinds bool
	// HasJVM is set if the program is one. Its stacks need a copy too, but allow the usual rate.
	HasJVM bool
	// Wall also records where threads wait.
	Wall bool
}

// A method is a way to get stacks.
type method int

const (
	// kernelChains are those that the kernel makes of frame pointers.
	kernelChains method = iota
	// longChains go on in a stack copy where the kernel stops.
	longChains
	// unwound stacks come from a copy alone.
	unwound
	// keptCopies are stored, to be unwound later.
	keptCopies
)

func (m method) completes() bool { return m == longChains || m == unwound }

func (c Config) method() method {
	abi := arch.Host().ABI
	switch {
	case strings.HasPrefix(c.CallGraph, "dwarf"):
		return keptCopies
	case c.CallGraph == "fp", abi == nil:
		return kernelChains
	case c.Unwinds, c.Wall: // the C library, in which threads wait, keeps no frame pointers
		return unwound
	case c.UsesPerf() && c.HasJVM:
		return unwound
	case c.UsesPerf(): // which has no way to get both a chain and a copy
		return kernelChains
	case abi.Link != arch.NoRegister: // the kernel's chain would skip the caller of a leaf
		return unwound
	}
	return longChains
}

// largestCopy is the most that a sample has room for.
const largestCopy = 65528

// stackBytes returns how much of the stack to copy, if there is memory enough.
func (c Config) stackBytes() int {
	const usualKept, keptForInterpreters = 16384, 40960
	_, given, _ := strings.Cut(c.CallGraph, ",")
	size, _ := strconv.Atoi(given)
	switch {
	case c.method() == kernelChains:
		return 0
	case size > 0:
		return min((size+7)&^7, largestCopy)
	case c.method() != keptCopies:
		return largestCopy
	case c.Unwinds:
		return keptForInterpreters
	}
	return usualKept
}

func (c Config) frequency() int {
	const usual, withUnwinding = 999, 499
	if c.method() == keptCopies || c.method() == unwound && c.Unwinds {
		return cmp.Or(c.Frequency, withUnwinding)
	}
	return cmp.Or(c.Frequency, usual)
}

func (c Config) event() string { return cmp.Or(c.Event, "cpu-clock") }

// UsesPerf reports whether perf supplies the records.
func (c Config) UsesPerf() bool {
	_, isKnown := eventNamed(c.event())
	return c.Perf != "" || !isKnown
}

// String describes how the samples are taken.
func (c Config) String() string {
	stacks := [...]string{
		kernelChains: "by frame pointers",
		longChains:   "by frame pointers, and beyond the kernel's limit from copies",
		unwound:      "unwound from copies as they come",
		keptCopies:   fmt.Sprintf("as copies of %d bytes", c.stackBytes()),
	}
	return fmt.Sprintf("%s at %d Hz, with stacks %s", c.event(), c.frequency(), stacks[c.method()])
}
