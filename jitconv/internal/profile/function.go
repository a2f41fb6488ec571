package profile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/native"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// A Function is one version of a function.
type Function struct {
	Key
	Tier runtimes.Tier
	// Version is the name that Key was made from.
	Version string
	// Given is what its runtime, its binary, its source map or another profile calls it.
	Given Name
	// Script is the text that it ran from, if its runtime has logged that.
	Script *dump.Script
}

// A Key is what all versions of a function have in common. It is the same in any two
// profiles of the same code, whatever else they hold.
type Key struct {
	// Runtime is the engine that has generated it, or "".
	Runtime string
	Kind    Kind
	runtimes.Function
}

// A Kind says where a function comes from.
type Kind uint8

const (
	// Native is code in a binary, or in the kernel.
	Native Kind = iota
	// Placeholder stands for time that has no function.
	Placeholder
	// Unnamed stands for code whose name is unknown.
	Unnamed
	// Program is a function that a runtime has compiled from source.
	Program
	// Stub is code that a runtime has generated for itself.
	Stub
	// Unfamiliar is generated code whose name is like those of no known runtime.
	Unfamiliar
)

// IsGenerated reports whether a runtime has made the code.
func (k Kind) IsGenerated() bool { return k >= Program }

// A Name is a function's name in pprof's sense: one to show, and the one that it stands for.
type Name struct {
	Shown string
	// System is usually empty if it is the same.
	System string
}

// NewName returns a name without a needless system name. pprof "demangles" a name that
// equals its system name, and so would turn py::<module> into py::.
func NewName(shown, system string) Name {
	if system == shown {
		system = ""
	}
	return Name{shown, system}
}

// Raw returns the name as its runtime or its binary has it.
func (n Name) Raw() string { return cmp.Or(n.System, n.Shown) }

// Readable returns a C++, Rust or JVM name as perf shows it, and any other as it is.
// raw may hold any bytes, and point into a mapped file.
func Readable(raw string) Name {
	raw = runtimes.FromModifiedUTF8(strings.Clone(raw))
	shown := runtimes.DemangleJVM(raw)
	if strings.HasPrefix(raw, "_") {
		shown = native.Demangle(raw)
	}
	return NewName(diag.Escape(shown), diag.Escape(raw))
}

// NewNative returns a function in a binary. Its file and line may be unknown.
func NewNative(given Name, file string, line int) *Function {
	source := runtimes.Function{Name: given.Shown, File: file, Line: line}
	return &Function{Key: Key{Function: source}, Version: given.Raw(), Given: given}
}

// NewPlaceholder returns what stands for time that has no function.
func NewPlaceholder(name string) *Function {
	f := NewNative(Name{Shown: name}, "", 0)
	f.Kind = Placeholder
	return f
}

// NewGenerated takes the name of generated code apart. Without traits, it guesses them from the name.
func NewGenerated(given Name, traits dump.Traits) *Function {
	parse := func(name string) runtimes.Function { return runtimes.ParseAs(traits.Runtime, name) }
	if traits.Runtime == "" {
		traits, parse = guessTraits(given), runtimes.Parse
	}
	f := &Function{Given: given, Version: given.Shown}
	f.Function = parse(given.Shown)
	// The system name says more if the other is only its demangled or its merged form.
	if given.System != "" {
		system := parse(given.System)
		if slices.Contains([]string{f.Name, system.Name, WithPosition(system)}, given.Shown) {
			f.Function, f.Version = system, given.System
		}
	}
	f.File, f.Runtime = runtimes.LocalPath(f.File), traits.Runtime
	switch {
	case traits.IsUnread:
		f.Kind = Unnamed
	case traits.Runtime == "":
		f.Kind = Unfamiliar
	case traits.IsStub:
		f.Kind = Stub
	default:
		f.Kind, f.Tier = Program, traits.Tier
	}
	return f
}

func guessTraits(given Name) dump.Traits {
	r := runtimes.OfFunction(given.Raw())
	if r == nil {
		return dump.Traits{}
	}
	return dump.Traits{Runtime: r.Engine, IsStub: r.IsStub(given.Raw()), Tier: r.TierOf(given.Shown)}
}

// Traits returns those of a generated function.
func (f *Function) Traits() dump.Traits {
	return dump.Traits{Runtime: f.Runtime, IsStub: f.Kind == Stub, Tier: f.Tier}
}

// Text returns the text that the function's lines count in, or "" if the profile does not hold that.
func (f *Function) Text() string {
	if f.Script == nil || f.Script.Mapped {
		return ""
	}
	return f.Script.Text
}

// WithPosition returns a function's name with its line and column.
func WithPosition(f runtimes.Function) string {
	return fmt.Sprintf("%s:%d:%d", f.Name, f.Line, f.Column)
}

// At returns a place in f.
func (f *Function) At(file string, line, column int) Line {
	at := Line{Function: f, File: file, Line: int32(line), Column: int32(column)}
	// pprof's listings hide what lies above a start line.
	if file == f.File && (line == 0 || line >= f.Line) {
		at.Start = int32(f.Line)
	}
	return at
}

// NameOf returns what the profile calls one of its functions.
func (p *Profile) NameOf(f *Function) Name { return cmp.Or(p.Names[f], f.Given) }

// Respell gives the functions that the profile has now other names. Any that is added
// later keeps its own.
func (p *Profile) Respell(spell func(*Function) Name) {
	functions := p.Functions()
	names := make(map[*Function]Name, len(functions))
	for _, f := range functions {
		names[f] = spell(f)
	}
	p.Names = names
}

// OwnTest returns what tells the program's own functions from native code and stubs. An
// unfamiliar name counts as one, unless a runtime in the profile has stubs with any name.
func (p *Profile) OwnTest() (isOwn func(*Function) bool) {
	hasOddStubs := false
	for line := range p.Lines {
		hasOddStubs = hasOddStubs || runtimes.HasOddStubs(line.Function.Runtime)
	}
	return func(f *Function) bool {
		return f.Kind == Program || f.Kind == Unfamiliar && !hasOddStubs && f.Name != dump.TooDeep
	}
}
