package launch

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jitconv/jitconv/jitconv/internal/record/proc"
)

// GateArgument starts jitconv as a gate: a process that waits until sampling is ready, and then
// becomes the program. So the program is sampled from its first instruction on.
const GateArgument = "__gate"

// RunGate is the main function of a gate. It only returns, with an exit status, if the
// program is not to be started or cannot be. args[0] holds the descriptor of its line
// to jitconv and the signals to ignore, and the rest is the command.
func RunGate(args []string) int {
	const notFound, notExecutable = 127, 126
	runtime.LockOSThread() // the sampler will follow this thread
	var descriptor int
	var ignored signalSet
	if _, err := fmt.Sscan(args[0], &descriptor, &ignored); err != nil {
		return 1
	}
	line, command := os.NewFile(uintptr(descriptor), "gate"), args[1:]
	if len(command) == 0 {
		reportSignals(line)
	}
	ignored.ignore()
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

// sentinelName keeps pkill jitconv from looking like a signal to the whole group.
const sentinelName = "sentinel"

// reportSignals makes a sentinel of a gate, which writes the number of each signal that it gets.
func reportSignals(line *os.File) {
	_ = os.WriteFile("/proc/self/comm", []byte(sentinelName), 0) // it only helps pkill
	received := make(chan os.Signal, len(Passed))
	signal.Notify(received, Passed...)
	go func() {
		for s := range received {
			_, _ = line.Write([]byte{byte(s.(unix.Signal))}) // jitconv may have ended
		}
	}()
}

// hasHad reports whether a sentinel has had a signal, or gets it soon.
func (g *gate) hasHad(wanted unix.Signal, patience time.Duration) bool {
	_ = g.line.SetReadDeadline(time.Now().Add(patience)) // which a socket that does not block takes
	for number := []byte{0}; !g.had[wanted]; {
		if _, err := g.line.Read(number); err != nil {
			return false
		}
		g.had[unix.Signal(number[0])] = true
	}
	delete(g.had, wanted)
	return true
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
	// had holds the signals that a sentinel has told of, and that nobody has asked about yet.
	had map[unix.Signal]bool
}

// startGate returns once the gate is waiting.
func startGate(command, variables []string, ignored signalSet) (*gate, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err != nil {
		return nil, err
	}
	unix.CloseOnExec(ends[0])
	if err := unix.SetNonblock(ends[0], true); err != nil {
		return nil, err
	}
	// The other end keeps its number, so that it replaces none that the user has opened for the program.
	args := append([]string{GateArgument, fmt.Sprint(ends[1], uint64(ignored))}, command...)
	g := &gate{Cmd: exec.Command(self, args...), line: os.NewFile(uintptr(ends[0]), "gate"), ended: make(chan struct{})}
	g.had = map[unix.Signal]bool{}
	g.Env = append(os.Environ(), variables...)
	if len(command) > 0 {
		g.Stdin, g.Stdout, g.Stderr = os.Stdin, os.Stdout, os.Stderr
	} else {
		g.Args[0] = sentinelName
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
