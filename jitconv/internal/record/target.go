package record

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/recording/procs"
)

// A target is a running process, which may be in a container.
type target struct {
	pid int
	procs.Live
}

func targetOf(pid int) target { return target{pid, *procs.LiveOf(pid)} }

// inTmp returns the path of a file in the target's /tmp, whose name holds its pid.
func (t target) inTmp(format string) string {
	return filepath.Join(t.Root, "tmp", fmt.Sprintf(format, t.InnerPID))
}

func (t target) hasMap() bool {
	info, err := os.Lstat(t.inTmp("perf-%d.map"))
	return err == nil && info.Mode().IsRegular()
}

// ask sends a request to the target over a socket of its own, and returns the answer.
func (t target) ask(socket string, request []byte) ([]byte, error) {
	const patience, longest = 5 * time.Second, 1 << 16
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: socket})
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	var peer int
	if raw, err := conn.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { peer = peerOf(fd) }) // a failure leaves it unknown
	}
	if peer != t.pid { // anyone can make a socket in /tmp
		return nil, fmt.Errorf("another process listens at %s", socket)
	}
	if err := conn.SetDeadline(time.Now().Add(patience)); err != nil {
		return nil, err
	}
	if _, err := conn.Write(request); err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(conn, longest))
}

// The requests of .NET's diagnostics protocol: a size, a command, and for the first the
// kind of log, which is a dump and a map.
const (
	enableLog  = "DOTNET_IPC_V1\x00\x18\x00\x04\x05\x00\x00\x01\x00\x00\x00"
	disableLog = "DOTNET_IPC_V1\x00\x14\x00\x04\x06\x00\x00"
)

func (t target) askDotnet(request string) error {
	const outcomeAt = 17
	tmp := "/tmp"
	for variable := range strings.SplitSeq(procFile(t.pid, "environ"), "\x00") {
		if dir, isSet := strings.CutPrefix(variable, "TMPDIR="); isSet && dir != "" {
			tmp = dir
		}
	}
	sockets, _ := filepath.Glob(filepath.Join(t.Root, tmp, fmt.Sprintf("dotnet-diagnostic-%d-*-socket", t.InnerPID)))
	err := errors.New("its diagnostics are turned off")
	for _, socket := range sockets { // earlier processes with that pid may have left theirs
		var answer []byte
		if answer, err = t.ask(socket, []byte(request)); err != nil {
			continue
		}
		if len(answer) <= outcomeAt || answer[outcomeAt] != 0 {
			return errors.New("it is older than .NET 8")
		}
		return nil
	}
	return err
}

const jvmSocket = ".java_pid%d"

func (t target) isListening() bool {
	info, err := os.Lstat(t.inTmp(jvmSocket))
	return err == nil && info.Mode().Type() == fs.ModeSocket
}

// wakeJVM has a JVM open its socket, as jcmd does: with a file, and then SIGQUIT.
func (t target) wakeJVM() error {
	const tries, pause = 200, 10 * time.Millisecond
	if t.isListening() {
		return nil
	}
	// That signal would kill a JVM that does not catch it, or have it print its threads.
	var caught uint64
	_, mask, _ := strings.Cut(procFile(t.pid, "status"), "SigCgt:")
	if _, err := fmt.Sscanf(mask, "%x", &caught); err != nil || caught>>(unix.SIGQUIT-1)&1 == 0 ||
		strings.Contains(procFile(t.pid, "cmdline")+procFile(t.pid, "environ"), "+DisableAttachMechanism") {
		return errors.New("it takes no commands")
	}
	trigger := t.inTmp(".attach_pid%d")
	if err := files.Write(context.Background(), files.Output{Path: trigger}, nil, func(io.Writer) error { return nil }); err != nil {
		return err
	}
	defer files.Remove(trigger)
	if err := unix.Kill(t.pid, unix.SIGQUIT); err != nil {
		return err
	}
	for range tries {
		if t.isListening() {
			return nil
		}
		time.Sleep(pause)
	}
	return errors.New("it does not answer")
}

// writeJVMMap has a JVM write its map, as jcmd PID Compiler.perfmap does.
func (t target) writeJVMMap() error {
	answer, err := t.ask(t.inTmp(jvmSocket), []byte("1\x00jcmd\x00Compiler.perfmap\x00\x00\x00"))
	if err == nil && !bytes.HasPrefix(answer, []byte("0\n")) {
		return errors.New("it cannot write a map, which takes JDK 17 or later")
	}
	return err
}
