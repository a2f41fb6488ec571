// Package attach asks a running runtime for its log.
package attach

import (
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/jitconv/jitconv/jitconv/internal/record/proc"
	"github.com/jitconv/jitconv/jitconv/internal/recording/procs"
)

// A Target is a running process, which may be in a container.
type Target struct {
	PID int
	procs.Live
}

// TargetOf returns what runs in pid now.
func TargetOf(pid int) Target { return Target{pid, *procs.LiveOf(pid)} }

// InTmp returns the path of a file in the target's /tmp, whose name holds its pid.
func (t Target) InTmp(format string) string {
	return filepath.Join(t.Root, "tmp", fmt.Sprintf(format, t.InnerPID))
}

// HasMap reports whether the target has written a perf map.
func (t Target) HasMap() bool {
	info, err := os.Lstat(t.InTmp("perf-%d.map"))
	return err == nil && info.Mode().IsRegular()
}

// ask sends a request to the target over a socket of its own, and returns the answer.
func (t Target) ask(socket string, request []byte) ([]byte, error) {
	const patience, longest = 5 * time.Second, 1 << 16
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: socket})
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	var peer int
	if raw, err := conn.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { peer = proc.PeerOf(fd) }) // a failure leaves it unknown
	}
	if peer != t.PID { // anyone can make a socket in /tmp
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
