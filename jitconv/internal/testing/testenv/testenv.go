// Package testenv finds what tests need beyond Go: fixtures, the corpus, and
// programs. A missing program skips a test, but fails it in CI.
package testenv

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// repository is found before any test can change the working directory.
var repository = findRepository()

// findRepository returns the nearest directory with a go.mod, from the working directory up.
func findRepository() string {
	dir, _ := os.Getwd()
	for dir != filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
		dir = filepath.Dir(dir)
	}
	return dir
}

// Root returns a path below the root of the repository.
func Root(path ...string) string {
	return filepath.Join(repository, filepath.Join(path...))
}

// Fixture returns a path below fixtures/.
func Fixture(path string) string { return Root("fixtures", path) }

// Missing skips a test for want of something, or fails it if the environment
// says that everything is installed.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("JITCONV_REQUIRE_ALL") != "" {
		t.Fatalf("%s is missing", what)
	}
	t.Skipf("needs %s", what)
}

// Corpus returns the paths in the corpus of real dumps that match a pattern.
func Corpus(t testing.TB, pattern string) []string {
	t.Helper()
	root := os.Getenv("JITCONV_CORPUS")
	if root == "" {
		t.Skip("needs the corpus of real dumps, which JITCONV_CORPUS names")
	}
	paths, err := filepath.Glob(filepath.Join(root, pattern))
	if len(paths) == 0 {
		t.Fatalf("the corpus %s has no %s (%v)", root, pattern, err)
	}
	return paths
}

// Need makes sure that the programs are installed.
func Need(t testing.TB, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			Missing(t, "the program "+program)
		}
	}
}

// Python returns a CPython that can write a jitdump.
func Python(t testing.TB) string {
	t.Helper()
	python := cmp.Or(os.Getenv("JITCONV_PYTHON"), "python3")
	if exec.Command(python, "-c", "import sys; sys.exit(sys.version_info < (3, 13))").Run() != nil {
		Missing(t, "CPython 3.13 or later, which JITCONV_PYTHON names")
	}
	return python
}

// Program returns the path that a variable gives for a program, or else its usual name.
func Program(t testing.TB, variable, name string) string {
	t.Helper()
	program := cmp.Or(os.Getenv(variable), name)
	Need(t, program)
	return program
}

// Nodes returns the installed Node, and others that JITCONV_OTHER_NODE may name.
func Nodes(t testing.TB) []string {
	t.Helper()
	Need(t, "node")
	return append([]string{"node"}, filepath.SplitList(os.Getenv("JITCONV_OTHER_NODE"))...)
}

// Command builds jitconv, and returns its path.
func Command(t testing.TB) string {
	t.Helper()
	Need(t, "go")
	program, err := builtCommand()
	Check(t, err)
	dir := NewDir(t)
	// If this process wrote the file, another test's child could inherit it open, and keep it from running.
	write := dir.Command("sh", "-c", "cat > jitconv && chmod 755 jitconv")
	write.Stdin = bytes.NewReader(program)
	Check(t, write.Run())
	Check(t, MakeRunnable(dir.Path("jitconv")))
	return dir.Path("jitconv")
}

// builtCommand links the command once for all tests.
var builtCommand = sync.OnceValues(func() ([]byte, error) {
	dir, err := os.MkdirTemp("", "jitconv-test-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	build := exec.Command("go", "build", "-buildvcs=false", "-o", dir, "./cmd/jitconv")
	build.Dir = Root()
	if out, err := build.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("%w\n%s", err, out)
	}
	return os.ReadFile(filepath.Join(dir, "jitconv"))
})

// NeedRoot makes sure that the test may give files to other users.
func NeedRoot(t testing.TB) {
	t.Helper()
	if os.Geteuid() != 0 {
		t.Skip("needs to run as root")
	}
}

// Perfs returns the installed perf, and another that JITCONV_OTHER_PERF may name.
// Builds differ in their unwinder, and versions in what they accept.
func Perfs(t testing.TB) []string {
	t.Helper()
	Need(t, "perf")
	return append([]string{"perf"}, filepath.SplitList(os.Getenv("JITCONV_OTHER_PERF"))...)
}

// A Dir is a temporary directory in which programs run, with a build-id cache of
// its own.
type Dir struct {
	t    testing.TB
	root string
}

// NewDir returns an empty directory.
func NewDir(t testing.TB) Dir { return Dir{t, t.TempDir()} }

// Path returns a path in d.
func (d Dir) Path(name string) string { return filepath.Join(d.root, name) }

// Write creates a file and its directories, and returns its path.
func (d Dir) Write(name string, data []byte) string {
	d.t.Helper()
	path := d.Path(name)
	Check(d.t, os.MkdirAll(filepath.Dir(path), 0o777))
	Check(d.t, os.WriteFile(path, data, 0o644))
	return path
}

// Command prepares to run a program in d.
func (d Dir) Command(program string, args ...string) *exec.Cmd {
	d.t.Helper()
	Need(d.t, program)
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = d.root, append(os.Environ(), "LC_ALL=C", "DEBUGINFOD_URLS=")
	if filepath.Base(program) == "perf" { // which puts its cache in the home directory
		cmd.Env = append(cmd.Env, "HOME="+d.root)
	}
	return cmd
}

// Output runs a program, which must succeed, and returns both of its outputs.
func (d Dir) Output(program string, args ...string) (stdout, stderr string) {
	d.t.Helper()
	var out, messages strings.Builder
	cmd := d.Command(program, args...)
	cmd.Stdout, cmd.Stderr = &out, &messages
	if err := cmd.Run(); err != nil {
		d.t.Fatalf("%s: %v\n%.2000s\n%.2000s", cmd, err, &out, &messages)
	}
	return out.String(), messages.String()
}

// Run is Output for standard output alone.
func (d Dir) Run(program string, args ...string) string {
	d.t.Helper()
	stdout, _ := d.Output(program, args...)
	return stdout
}
