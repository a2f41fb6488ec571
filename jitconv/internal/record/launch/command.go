package launch

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// runtimeOf returns the runtime that a command starts with, and its executable.
// The command may start the runtime through env, or through a script's #! line.
func runtimeOf(command []string) (r *runtimes.Runtime, executable string) {
	const deepest = 4
	for depth := 0; len(command) > 0 && depth < deepest; depth++ {
		path, _ := exec.LookPath(command[0]) // Start reports a missing program
		resolved, _ := filepath.EvalSymlinks(path)
		for _, r := range runtimes.Switched() {
			if r.IsProgram(filepath.Base(command[0])) || r.IsProgram(filepath.Base(resolved)) {
				return r, path
			}
		}
		if filepath.Base(command[0]) != "env" {
			command = interpreterOf(path)
			continue
		}
		command = commandOfEnv(command[1:])
	}
	return nil, ""
}

// commandOfEnv returns the command among env's arguments.
func commandOfEnv(args []string) []string {
	for len(args) > 0 {
		switch first := args[0]; {
		case len(args) > 1 && (first == "-S" || first == "--split-string"):
			args = append(strings.Fields(args[1]), args[2:]...)
		case len(args) > 1 && slices.Contains([]string{"-u", "--unset", "-C", "--chdir", "-a", "--argv0"}, first):
			args = args[2:]
		case strings.HasPrefix(first, "-") || strings.Contains(first, "="):
			args = args[1:]
		default:
			return args
		}
	}
	return nil
}

// interpreterOf returns the words of a script's #! line.
func interpreterOf(path string) []string {
	f, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer f.Close()
	head, _ := io.ReadAll(io.LimitReader(f, 1024)) // an unreadable file counts as no script
	first, rest, _ := strings.Cut(string(head), "\n")
	line, isScript := strings.CutPrefix(first, "#!")
	if !isScript {
		return nil
	}
	// pip and conda write a shell wrapper where the interpreter's path is too long for the first line.
	if second, isWrapper := strings.CutPrefix(rest, "'''exec' "); isWrapper {
		line = strings.ReplaceAll(second, `"`, "")
	}
	return strings.Fields(line)
}

// Quote joins words into a command line for a shell.
func Quote(words ...string) string {
	isSpecial := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("+,-./:=_", r)
	}
	quoted := slices.Clone(words)
	for i, word := range words {
		if word == "" || strings.ContainsFunc(word, isSpecial) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
