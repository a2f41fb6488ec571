package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// An InstalledRuby is a Ruby on this machine, with or without its JIT.
type InstalledRuby struct {
	Command []string
	// Name is the version, as in "3.1" or "4.0-yjit".
	Name string
}

// Rubies returns ruby and those that JITCONV_OTHER_RUBY names. Each that has YJIT comes a second time, with that on.
func Rubies(t testing.TB) (all []InstalledRuby) {
	t.Helper()
	const describe = `print RUBY_VERSION[/\d+\.\d+/], "\n", RbConfig.ruby, "\n", defined?(RubyVM::YJIT)`
	for _, program := range append([]string{"ruby"}, filepath.SplitList(os.Getenv("JITCONV_OTHER_RUBY"))...) {
		said, err := exec.Command(program, "--disable-gems", "--yjit", "-rrbconfig", "-e", describe).Output()
		if err != nil {
			Missing(t, "the program "+program)
		}
		facts := strings.Split(string(said), "\n")
		name, path := facts[0], facts[1]
		all = append(all, InstalledRuby{[]string{path}, name})
		if facts[2] != "" {
			all = append(all, InstalledRuby{[]string{path, "--yjit"}, name + "-yjit"})
		}
	}
	return all
}

// With returns the command with arguments.
func (r InstalledRuby) With(args ...string) []string { return slices.Concat(r.Command, args) }
