package cli_test

import (
	"bytes"
	"errors"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/jitconv/jitconv/jitconv/cli"
	"github.com/jitconv/jitconv/jitconv/internal/testing/dumptest"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

func TestMain(m *testing.M) {
	testscript.Main(suite{m}, map[string]func(){"jitconv": func() { os.Exit(cli.Run(os.Args)) }})
}

// A suite runs the tests once testscript has installed this binary as jitconv.
type suite struct{ tests *testing.M }

func (s suite) Run() int {
	command, err := exec.LookPath("jitconv")
	if err == nil {
		err = MakeRunnable(command)
	}
	if err != nil {
		log.Fatal(err)
	}
	return s.tests.Run()
}

// TestScripts runs testdata/*.txtar, each with a copy of the fixtures.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("HOME", env.WorkDir)
			env.Setenv("ROOT", Root())
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			return copyFixtures(env.WorkDir)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"status": status},
	})
}

// copyFixtures leaves out what running the README's commands has put among them.
func copyFixtures(dir string) error {
	err := os.CopyFS(dir, os.DirFS(Fixture(".")))
	for _, pattern := range []string{"*/j*.elf", "*/perf-*.elf", "*/*.resolved.map", "*/perf.jit.data*", "*/perf.pb.gz"} {
		outputs, _ := filepath.Glob(filepath.Join(dir, pattern))
		for _, output := range outputs {
			err = errors.Join(err, os.RemoveAll(output))
		}
	}
	return err
}

// status runs "status N COMMAND...", and checks that the command exits with N.
func status(ts *testscript.TestScript, _ bool, args []string) {
	if err := ts.Exec(args[1], args[2:]...); err == nil || err.Error() != "exit status "+args[0] {
		ts.Fatalf("got %v, want exit status %s", err, args[0])
	}
}

func TestTheExamplesInTheHelpWork(t *testing.T) {
	for _, command := range []string{"convert", "inject", "pprof", "view", "info", "lookup", "oprofile", "generate"} {
		t.Run(command, func(t *testing.T) {
			dir, dump := NewDir(t), ReadFile(t, Fixture("postgres/jit-18057.dump"))
			for _, name := range []string{"jit-1234.dump", "jit-18057.dump", "dumps/jit-1.dump"} {
				dir.Write(name, dump)
			}
			dir.Write("perf.data", ReadFile(t, Fixture("postgres/perf.data")))
			dir.Write("hosts.tar.gz", dumptest.Gzip(dumptest.Tar(dumptest.Member{Name: "a/jit-1.dump", Data: dump})))
			for _, name := range []string{"before", "after", "hosts/a", "hosts/b"} {
				dir.Write(name+"/perf.data", ReadFile(t, Fixture("postgres/perf.data")))
			}
			dir.Write("oprofile_data/samples/current/stamp", nil)
			t.Setenv("PERF_BUILDID_DIR", dir.Path("cache"))
			_, examples, _ := strings.Cut(dir.Run("jitconv", command, "--help"), "Example")
			ran := 0
			for line := range strings.Lines(examples) {
				if strings.HasPrefix(strings.TrimSpace(line), "jitconv "+command) {
					dir.Run("sh", "-c", line)
					ran++
				}
			}
			if ran == 0 {
				t.Error("its help has no example")
			}
		})
	}
}

func TestGeneratedFilesAreAccepted(t *testing.T) {
	for kind, c := range map[string]struct {
		command []string
		want    string
	}{
		"bash": {[]string{"bash", "-c", `source ./generated; COMP_WORDS=(jitconv inject --sy) COMP_CWORD=2; _jitconv; echo "${COMPREPLY[@]}"`}, "--symbols --symfs --syms-dir"},
		"zsh":  {[]string{"zsh", "-fc", `compdef() { :; }; _arguments() { print -l -- $@; }; source ./generated; words=(jitconv inject -) CURRENT=3; _jitconv`}, "--syms-dir[write"},
		"fish": {[]string{"fish", "--no-config", "-c", `source generated; complete -C "jitconv inject --syms"`}, "--syms-dir"},
		"man":  {[]string{"man", "--warnings", "-l", "generated"}, "--merge-versions"},
	} {
		t.Run(kind, func(t *testing.T) {
			dir := NewDir(t)
			dir.Write("generated", []byte(dir.Run("jitconv", "generate", kind)))
			stdout, stderr := dir.Output(c.command[0], c.command[1:]...)
			Contains(t, stdout, c.want)
			Equal(t, "complaints", stderr, "")
		})
	}
}

func TestKillingLeavesTheOldOutputOrTheNew(t *testing.T) {
	dir := NewDir(t)
	dir.Write("1.dump", dumptest.Shaped("flat", 30_000))
	t.Setenv("GORACE", "atexit_sleep_ms=0")
	dir.Run("jitconv", "convert", "1.dump")
	whole, old := ReadFile(t, dir.Path("1.elf")), []byte("old")

	const moments = 6
	landed := map[os.Signal]int{}
	defer func() { Equal(t, "kinds of signal that came in mid-write", len(landed), 2) }()
	for moment := range 2 * moments {
		dir.Write("1.elf", old)
		convert := dir.Command("jitconv", "convert", "1.dump")
		Check(t, convert.Start())
		signal := []os.Signal{os.Kill, os.Interrupt}[moment%2]
		isPartWritten := func(_ string, size int64) bool {
			return size > int64(len(whole)*(moment/2)/moments) && size < int64(len(whole))
		}
		if SignalWhileWriting(t, convert.Process, signal, isPartWritten) {
			landed[signal]++
		}
		err := convert.Wait()
		if got := ReadFile(t, dir.Path("1.elf")); !bytes.Equal(got, whole) && (err == nil || !bytes.Equal(got, old)) {
			t.Fatalf("after %v (%v), the output has %d bytes", signal, err, len(got))
		}
		// Only a kill between naming the new file and renaming it leaves one, which is whole.
		strays, _ := filepath.Glob(dir.Path(".*"))
		if slices.ContainsFunc(strays, func(path string) bool { return !bytes.Equal(ReadFile(t, path), whole) }) && signal == os.Interrupt {
			t.Fatalf("partial files are left: %v", strays)
		}
	}
}

func TestInterruptEndsAWaitForInput(t *testing.T) {
	dir := NewDir(t)
	Check(t, syscall.Mkfifo(dir.Path("fifo"), 0o600))
	convert := dir.Command("jitconv", "convert", "fifo", "-o", "out.elf")
	Check(t, convert.Start())
	writer, err := os.OpenFile(dir.Path("fifo"), os.O_WRONLY, 0) // which waits for the reader
	Check(t, err)
	defer writer.Close()
	Check(t, convert.Process.Signal(os.Interrupt))
	exit, _ := convert.Wait().(*exec.ExitError)
	if exit == nil || exit.ExitCode() != 130 {
		t.Errorf("got %v, want exit status 130", exit)
	}
}

func TestAClosedPipeLeavesNoUnpackedArchive(t *testing.T) {
	dir, scratch := NewDir(t), t.TempDir()
	t.Setenv("TMPDIR", scratch)
	dir.Write("a.tar", dumptest.Tar(dumptest.Member{Name: "perf-1.map", Data: []byte("1000 8 f\n")}))
	reader, writer, err := os.Pipe()
	Check(t, err)
	defer writer.Close()
	reader.Close()
	var messages strings.Builder
	command := dir.Command("jitconv", "info", "--table", "a.tar")
	command.Stdout, command.Stderr = writer, &messages
	Fails(t, command.Run(), "exit status 141")
	Equal(t, "messages", messages.String(), "")
	Equal(t, "temporary files", Entries(t, scratch), nil)
}
