package launch

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/jitconv/jitconv/jitconv/internal/record/proc"
)

// GateArgument starts jitconv as a gate: a process that waits until perf is ready, and then
// becomes the program. So perf sees the program from its first instruction on, without being
// its parent, which would end it at Ctrl-C.
const GateArgument = "__gate"

// RunGate is the main function of a gate. It only returns, with an exit status, if the
// program is not to be started or cannot be. args holds the descriptor of its line to
// jitconv, and then the command.
func RunGate(args []string) int {
	const notFound, notExecutable = 127, 126
	runtime.LockOSThread() // perf will follow this thread
	descriptor, err := strconv.Atoi(args[0])
	if err != nil {
		return 1
	}
	line, command := os.NewFile(uintptr(descriptor), "gate"), args[1:]
	unix.CloseOnExec(descriptor)
	if _, err := fmt.Fprintln(line, proc.ThreadID()); err != nil {
		return 1
	}
	if _, err := line.Read([]byte{0}); err != nil || len(command) == 0 {
		return 1
	}
	path, err := lookUp(command[0])
	if err != nil {
		fmt.Fprint(line, err)
		return notFound
	}
	err = syscall.Exec(path, command, os.Environ())
	if errors.Is(err, syscall.ENOEXEC) { // a script without a first line, which a shell would run
		err = syscall.Exec("/bin/sh", append([]string{"sh", path}, command[1:]...), os.Environ())
	}
	fmt.Fprintf(line, "cannot run %s: %v", path, err)
	return notExecutable
}

// lookUp finds a program as a shell does.
func lookUp(name string) (string, error) {
	path, err := exec.LookPath(name)
	if errors.Is(err, exec.ErrDot) {
		return path, nil
	}
	if failure, isLookup := errors.AsType[*exec.Error](err); isLookup {
		return "", fmt.Errorf("cannot run %s: %w", name, failure.Err)
	}
	return path, err
}

// A gate is such a process, as jitconv sees it.
type gate struct {
	*exec.Cmd
	line *os.File
	// thread is the one of its threads that becomes the program.
	thread int
	// ended is closed once the process has.
	ended chan struct{}
}

// startGate returns once the gate is waiting.
func startGate(command, variables []string) (*gate, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err != nil {
		return nil, err
	}
	unix.CloseOnExec(ends[0])
	// The other end keeps its number, so that it replaces none that the user has opened for the program.
	args := append([]string{GateArgument, strconv.Itoa(ends[1])}, command...)
	g := &gate{Cmd: exec.Command(self, args...), line: os.NewFile(uintptr(ends[0]), "gate"), ended: make(chan struct{})}
	g.Env = append(os.Environ(), variables...)
	if len(command) > 0 {
		g.Stdin, g.Stdout, g.Stderr = os.Stdin, os.Stdout, os.Stderr
	}
	err = g.Start()
	unix.Close(ends[1])
	if err != nil {
		g.line.Close()
		return nil, err
	}
	go func() {
		defer close(g.ended)
		_ = g.Wait() // its status says it all
	}()
	if _, err := fmt.Fscanln(g.line, &g.thread); err != nil {
		g.abandon()
		return nil, fmt.Errorf("cannot start %s again: %w", self, err)
	}
	return g, nil
}

// open starts the program, or returns why that cannot be done.
func (g *gate) open() error {
	defer g.line.Close()
	_, _ = g.line.Write([]byte{0}) // a gate that a signal has ended tells so by its status
	// Becoming the program closes the line.
	if failure, _ := io.ReadAll(g.line); len(failure) > 0 {
		<-g.ended
		return errors.New(string(failure))
	}
	return nil
}

// abandon ends a gate that has not been opened.
func (g *gate) abandon() {
	g.line.Close()
	<-g.ended
}

// status returns the exit status as a shell would, once the process has ended.
func (g *gate) status() int {
	if status := g.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		return signalStatus(status.Signal())
	}
	return g.ProcessState.ExitCode()
}

func signalStatus(signal syscall.Signal) int { return 128 + int(signal) }
