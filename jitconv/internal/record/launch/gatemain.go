package launch

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/jitconv/jitconv/jitconv/internal/record/proc"
)

// GateArgument starts jitconv as a gate: a process that waits until sampling is ready, and then
// becomes the program. So the program is sampled from its first instruction on.
const GateArgument = "__gate"

// RunGate is the main function of a gate. It only returns, with an exit status, if the program
// does not start. args[0] holds the descriptor of the socket to jitconv, and the signals to ignore.
// The other arguments are the command. A gate without a command is a sentinel.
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
	if errors.Is(err, syscall.ENOEXEC) { // a script without #!, which a shell would run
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
