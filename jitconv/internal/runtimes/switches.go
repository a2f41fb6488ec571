package runtimes

import (
	"embed"
	"io/fs"
	"slices"
	"strings"
)

// A Switch says how to turn a runtime's log on from outside, for a whole tree of processes.
type Switch struct {
	// Name is what the user calls it, and that of its usual executable.
	Name string
	// Settings holds the ways to do it, best first. Older versions may accept only a later one.
	Settings [][]Variable
	// Probe is the arguments with which the runtime does nothing. It is nil if no
	// version refuses the first setting.
	Probe []string
	// ForCallGraph takes the place of those if the user has chosen how stacks are taken. Most runtimes need no other.
	ForCallGraph []Variable
	// MapDirVariable is one with which the user can send its map elsewhere.
	MapDirVariable string
	// Changes says how the program then runs differently. Such a switch is only set on request, or for --call-graph.
	Changes string
	// LogsInCurrentDir is set if no variable can send its log elsewhere.
	LogsInCurrentDir bool
	// HasSocket is set if .NET's diagnostics socket can turn the log on in a running process.
	HasSocket bool

	// ownDump and ownMap match an argument or a variable with which the user has
	// asked for that file, and conflict one that rules the switch out.
	ownDump, ownMap, conflict pattern
}

// A Variable is part of a setting. Its value may have the placeholders below in it.
type Variable struct {
	Name, Value string
	// Separator joins it to a value that the user has set. Without one, theirs stays.
	Separator string
}

// The placeholders for directories.
const (
	// FilesDir holds the files in Support.
	FilesDir = "{files}"
	// LogsDir can always be written to.
	LogsDir = "{logs}"
	// RunDir lies in that, and is removed when the recording ends.
	RunDir = "{run}"
)

//go:embed support
var support embed.FS

// Support holds the files that settings refer to.
var Support, _ = fs.Sub(support, "support") // which is a valid name

// Switched returns the runtimes that have a switch.
func Switched() []*Runtime {
	return slices.DeleteFunc(slices.Clone(table), func(r *Runtime) bool { return r.Switch == nil })
}

// IsHarmless reports whether any command may get the switch. A runtime whose switch is not is read from outside.
func (s *Switch) IsHarmless() bool { return s.Changes == "" }

// IsProgram reports whether an executable with this base name is the runtime's, and no tool
// whose name merely starts alike.
func (r *Runtime) IsProgram(name string) bool {
	version, isNamed := strings.CutPrefix(name, r.Switch.Name)
	isOtherForm := !r.Switch.IsHarmless() && r.program.matches(name) // such as php-fpm, which is read like php
	return isOtherForm || isNamed && strings.Trim(version, "0123456789.dt-") == ""
}

// IsAskedFor reports whether some of a command's arguments and variables ask for the
// runtime's dump, and for its map.
func (s *Switch) IsAskedFor(words []string) (dump, perfMap bool) {
	return slices.ContainsFunc(words, s.ownDump.matches), slices.ContainsFunc(words, s.ownMap.matches)
}

// ConflictsWith reports whether the runtime would not start with both the switch and those words.
func (s *Switch) ConflictsWith(words []string) bool {
	return slices.ContainsFunc(words, s.conflict.matches)
}
