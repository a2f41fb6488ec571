package profile

import (
	"path"
	"slices"
	"strings"

	"github.com/jitconv/jitconv/jitconv/internal/native"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// A Category says what some time was spent on.
type Category uint8

const (
	OwnCode Category = iota
	Dependencies
	TheRuntime
	Collecting
	Compiling
	NativeCode
	TheKernel
	Waiting
	Unsampled

	// Categories is how many there are.
	Categories
)

func (c Category) String() string {
	return [...]string{
		"own code", "dependencies", "runtime", "garbage collection", "compiling", "native code", "kernel", "waiting",
		"not sampled",
	}[c]
}

// Placeholder returns the name of a frame that stands for time in the category.
func (c Category) Placeholder() string { return "[" + c.String() + "]" }

// IsProgram reports whether the category is code that the user has written or chosen.
func (c Category) IsProgram() bool { return c <= Dependencies }

// IsUpkeep reports whether the category is work that a runtime does for itself.
func (c Category) IsUpkeep() bool { return c == Collecting || c == Compiling }

// Calling returns the category of a function when it is called from code in c. All
// that a collector or a compiler calls is part of its work, up to the program's next function.
func (c Category) Calling(callee Category) Category {
	if c.IsUpkeep() && !callee.IsProgram() && !callee.IsUpkeep() && callee != Waiting {
		return c
	}
	return callee
}

// gapCategories holds the category of each gap, by the name of its frame.
var gapCategories = map[string]Category{
	perfdata.GapInKernel.Name(): TheKernel,
	perfdata.GapTooShort.Name(): Unsampled,
	perfdata.GapLost.Name():     Unsampled,
	perfdata.GapStarved.Name():  Waiting,
}

// IsGap reports whether a name is that of a frame for time without samples.
func IsGap(name string) bool {
	_, isGap := gapCategories[name]
	return isGap
}

// A Classifier gives the categories in one profile.
type Classifier struct {
	profile *Profile
	isOwn   func(*Function) bool
	known   map[*Function]Category
	// upkeep holds that of each function's or thread's name.
	upkeep map[string]Category
}

// NewClassifier returns one for the functions that a profile has now.
func NewClassifier(p *Profile) *Classifier {
	return &Classifier{profile: p, isOwn: p.OwnTest(), known: map[*Function]Category{}, upkeep: map[string]Category{}}
}

// OfThread returns the category in which its stacks start.
func (c *Classifier) OfThread(t *Thread) Category { return c.ofNativeName(t.Name) }

// OfFunction returns that of a function in a frame, whoever has called it.
func (c *Classifier) OfFunction(frame *Frame, f *Function) Category {
	category, isKnown := c.known[f]
	if !isKnown {
		category = c.classify(frame, f)
		c.known[f] = category
	}
	return category
}

func (c *Classifier) classify(frame *Frame, f *Function) Category {
	switch {
	case c.isOwn(f):
		role := runtimes.RoleOfGenerated(f.Runtime, f.Function)
		return [...]Category{runtimes.NoRole: OwnCode, runtimes.Dependency: Dependencies, runtimes.Library: TheRuntime}[role]
	case f.Kind.IsGenerated():
		return TheRuntime
	case IsGap(f.Name):
		return gapCategories[f.Name]
	case f.Name == Collecting.Placeholder():
		return Collecting
	case f.Name == Compiling.Placeholder():
		return Compiling
	}
	return c.ofNative(frame, f.Name)
}

func (c *Classifier) ofNative(frame *Frame, name string) Category {
	var file string
	if frame.Mapping != nil {
		file = frame.Mapping.File
	}
	isKernel := strings.HasPrefix(file, native.KernelPath) || int64(frame.Address) < 0
	switch {
	case isKernel:
		return TheKernel
	case c.ofNativeName(name).IsUpkeep():
		return c.ofNativeName(name)
	case runtimes.OfPrograms([]string{path.Base(file)}) != nil:
		return TheRuntime
	}
	return NativeCode
}

func (c *Classifier) ofNativeName(name string) Category {
	category, isKnown := c.upkeep[name]
	if !isKnown {
		role := runtimes.RoleOfNative(name)
		category = [...]Category{runtimes.NoRole: NativeCode, runtimes.Collector: Collecting, runtimes.Compiler: Compiling}[role]
		c.upkeep[name] = category
	}
	return category
}

// OfStack returns the category of a thread's stack.
func (c *Classifier) OfStack(thread *Thread, frames []FrameID) (category Category) {
	category = c.OfThread(thread)
	for _, id := range slices.Backward(frames) {
		frame := c.profile.Frame(id)
		if len(frame.Lines) == 0 {
			category = category.Calling(c.ofNative(frame, frame.BareName()))
		}
		for _, line := range slices.Backward(frame.Lines) {
			category = category.Calling(c.OfFunction(frame, line.Function))
		}
	}
	return category
}
