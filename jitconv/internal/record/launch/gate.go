package launch

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

// A gate is jitconv's handle on a process that runs [RunGate].
type gate struct {
	*exec.Cmd
	// line is the socket to the gate.
	line *os.File
	// thread is the id of the gate's thread that becomes the program.
	thread int
	// ended is closed once the process has ended.
	ended chan struct{}
	// had holds the signals that a sentinel has reported, until hasHad asks for them.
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
	// The gate's end keeps its number, so as to replace no descriptor that the user has opened for the program.
	args := append([]string{GateArgument, fmt.Sprint(ends[1], uint64(ignored))}, command...)
	g := &gate{Cmd: exec.Command(self, args...), line: os.NewFile(uintptr(ends[0]), "gate")}
	g.ended, g.had = make(chan struct{}), map[unix.Signal]bool{}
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
		_ = g.Wait() // the exit status tells of any failure
	}()
	if _, err := fmt.Fscanln(g.line, &g.thread); err != nil {
		g.abandon()
		return nil, fmt.Errorf("cannot start %s again: %w", self, err)
	}
	return g, nil
}

// open starts the program, or returns why the program cannot start.
func (g *gate) open() error {
	defer g.line.Close()
	_, _ = g.line.Write([]byte{0}) // if a signal has ended the gate, the exit status says so
	// A successful exec closes the line, and a failed exec sends its error.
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
