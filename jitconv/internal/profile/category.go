package profile

import (
	"path"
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
	// UnnamedCode is generated code whose name is not known.
	UnnamedCode

	// Categories is how many there are.
	Categories
)

func (c Category) String() string {
	return [...]string{
		"own code", "dependencies", "runtime", "garbage collection", "compiling", "native code", "kernel", "waiting",
		"not sampled", "unnamed code",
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
	if c.IsUpkeep() && !callee.IsProgram() && !callee.IsUpkeep() {
		return c
	}
	return callee
}

// gapCategories holds the category of each gap, by the name of its frame.
var gapCategories = map[string]Category{
	perfdata.GapInKernel.Name(): TheKernel,
	perfdata.GapTooShort.Name(): Unsampled,
	perfdata.GapExits.Name():    Unsampled,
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
	isOwn func(*Function) bool
	known map[*Function]Standing
	// upkeep holds that of each function's or thread's name.
	upkeep map[string]Category
}

// NewClassifier returns one for the functions that a profile has now.
func NewClassifier(p *Profile) *Classifier {
	return &Classifier{isOwn: p.OwnTest(), known: map[*Function]Standing{}, upkeep: map[string]Category{}}
}

// OfThread returns the category in which its stacks start.
func (c *Classifier) OfThread(t *Thread) Category { return c.ofNativeName(t.Name) }

// OfFunction returns the standing of a function in a frame.
func (c *Classifier) OfFunction(frame *Frame, f *Function) Standing {
	standing, isKnown := c.known[f]
	if !isKnown {
		category := c.classify(frame, f)
		// A saved profile has only the name of a gap, and not its kind.
		isPlaceholder := f.Kind == Placeholder || IsGap(f.Name)
		standing = Standing{category, category.IsProgram() || category == UnnamedCode || isPlaceholder}
		c.known[f] = standing
	}
	return standing
}

func (c *Classifier) classify(frame *Frame, f *Function) Category {
	switch {
	case f.Name == UnnamedCode.Placeholder(), f.Kind == Unnamed && f.Runtime != "":
		return UnnamedCode
	case IsGap(f.Name):
		return gapCategories[f.Name]
	case f.Name == Collecting.Placeholder():
		return Collecting
	case f.Name == Compiling.Placeholder():
		return Compiling
	case c.isOwn(f):
		role := runtimes.RoleOfGenerated(f.Runtime, f.Function)
		return [...]Category{
			runtimes.NoRole: OwnCode, runtimes.Dependency: Dependencies, runtimes.Library: TheRuntime,
		}[role]
	case f.Kind.IsGenerated():
		return TheRuntime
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
