package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// An InstalledPHP is a PHP on this machine.
type InstalledPHP struct {
	Path string
	// Name is the version, as in "8.2".
	Name       string
	hasOpcache bool
}

// PHPs returns php, and those that JITCONV_OTHER_PHP names.
func PHPs(t testing.TB) (all []InstalledPHP) {
	t.Helper()
	const describe = `echo PHP_MAJOR_VERSION, ".", PHP_MINOR_VERSION, " ", extension_loaded("Zend OPcache");`
	for _, program := range append([]string{"php"}, filepath.SplitList(os.Getenv("JITCONV_OTHER_PHP"))...) {
		cmd := exec.Command(program, "-n", "-r", describe)
		said, err := cmd.Output()
		if err != nil {
			Missing(t, "the program "+program)
		}
		name, isLoaded, _ := strings.Cut(string(said), " ")
		all = append(all, InstalledPHP{cmd.Path, name, isLoaded != ""})
	}
	return all
}

// Flags returns those for a mode, which is "plain", "opcache" or one of the JIT's: "tracing" or "function".
func (p InstalledPHP) Flags(mode string) []string {
	if mode == "plain" {
		return strings.Fields("-n -d opcache.enable=0")
	}
	flags := "-n -d opcache.enable_cli=1 -d opcache.file_update_protection=0"
	if !p.hasOpcache {
		flags += " -d zend_extension=opcache"
	}
	if mode != "opcache" {
		flags += " -d opcache.jit_buffer_size=32M -d opcache.jit=" + mode
	}
	return strings.Fields(flags)
}

// Command returns the words that run a script in a mode.
func (p InstalledPHP) Command(mode string, script ...string) []string {
	return append(append([]string{p.Path}, p.Flags(mode)...), script...)
}
