package testenv

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// An InstalledPython is a CPython on this machine.
type InstalledPython struct {
	// Path leads to the executable itself, and to no script that starts it.
	Path string
	// Name is the version, as in "3.8" or, if it is free-threaded, "3.14t".
	Name string
}

// Pythons returns the one that JITCONV_PYTHON names or else python3, and those that JITCONV_OTHER_PYTHON names.
func Pythons(t testing.TB) (all []InstalledPython) {
	t.Helper()
	const describe = `import sys; print("3.%d%s" % (sys.version_info.minor, sys.abiflags), sys.executable, end="")`
	first := cmp.Or(os.Getenv("JITCONV_PYTHON"), "python3")
	for _, program := range append([]string{first}, filepath.SplitList(os.Getenv("JITCONV_OTHER_PYTHON"))...) {
		said, err := exec.Command(program, "-c", describe).Output()
		if err != nil {
			Missing(t, "the program "+program)
		}
		name, path, _ := strings.Cut(string(said), " ")
		all = append(all, InstalledPython{path, name})
	}
	return all
}
