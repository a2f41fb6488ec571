package sampler

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/jitconv/jitconv/jitconv/internal/arch"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
)

// A Config says what to sample, and how.
type Config struct {
	// PIDs are processes that are already running. All samples every process.
	PIDs []int
	All  bool
	// NoInherit leaves out the descendants of those processes, or of the command.
	NoInherit bool
	// Perf is the path or name of that program, if it is to supply the records.
	Perf string
	// Event, Frequency and CallGraph are perf's options. Each has a default.
	Event     string
	Frequency int
	CallGraph string
	// Wall also records where threads wait.
	Wall bool
	// ExpectsReader spares the kernel a call chain of its own, since a reader will walk the copy of the stack.
	ExpectsReader bool
	// HeldFrequency is the default frequency if an interpreter is expected, which waits at each sample, or else 0.
	HeldFrequency int
}

// A method is what a sample holds of its stack.
type method int

const (
	// kernelChains are the chains that the kernel makes of frame pointers.
	kernelChains method = iota
	// completed samples have a copy of the stack, from which a chain is made before they are stored.
	completed
	// keptCopies are stored, to be unwound later.
	keptCopies
)

func (c Config) method() method {
	switch {
	case strings.HasPrefix(c.CallGraph, "dwarf"):
		return keptCopies
	case c.CallGraph == "fp", arch.Host().ABI == nil:
		return kernelChains
	}
	return completed
}

// Completes reports whether samples are to be stored with a call chain in place of their stack copy.
func (c Config) Completes() bool { return c.method() == completed }

// distrustsFramePointers reports whether the kernel's chain would be wrong in any program. The C library, in
// which threads wait, keeps no frame pointers. With a link register, the chain skips the caller of a leaf.
func (c Config) distrustsFramePointers() bool {
	return c.Wall || arch.Host().ABI.Link != arch.NoRegister
}

// stackBytes returns how much of the stack to copy, if there is memory enough.
func (c Config) stackBytes() int {
	const enoughForInterpreters = 40960
	switch c.method() {
	case kernelChains:
		return 0
	case completed:
		return perfdata.LargestCopy
	}
	_, given, _ := strings.Cut(c.CallGraph, ",")
	size, _ := strconv.Atoi(given) // it is 0 if none is given
	return min((cmp.Or(size, enoughForInterpreters)+7)&^7, perfdata.LargestCopy)
}

func (c Config) frequency() int {
	const usual, withKeptCopies = 999, 499
	switch {
	case c.method() == keptCopies:
		return cmp.Or(c.Frequency, withKeptCopies)
	case c.CanTap():
		return cmp.Or(c.Frequency, c.HeldFrequency, usual)
	}
	return cmp.Or(c.Frequency, usual)
}

func (c Config) event() string { return cmp.Or(c.Event, "cpu-clock") }

// IsAccounted reports whether the samples are to add up to the program's CPU time. With all processes, the
// samples are even over each processor's time and miss nothing. An event with :u or :k is meant to be a part.
func (c Config) IsAccounted() bool {
	return !c.All && (c.event() == "cpu-clock" || c.event() == "task-clock")
}

func (c Config) needsSwitches() bool { return c.Wall || c.IsAccounted() }

// UsesPerf reports whether perf supplies the records.
func (c Config) UsesPerf() bool {
	_, isKnown := eventNamed(c.event())
	return c.Perf != "" || !isKnown
}

// String describes how the samples are taken.
func (c Config) String() string {
	stacks := [...]string{
		kernelChains: "by frame pointers",
		completed:    "by frame pointers, or unwound from copies as they come",
		keptCopies:   fmt.Sprintf("as copies of up to %d bytes", c.stackBytes()),
	}
	return fmt.Sprintf("%s at %d Hz, with stacks %s", c.event(), c.frequency(), stacks[c.method()])
}
