// Package attach asks a running runtime for its log.
package attach

import (
	"cmp"
	"errors"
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
	// MapDir is where the process writes its perf map. The default is /tmp.
	MapDir string
}

// TargetOf describes the process that has a pid now.
func TargetOf(pid int) Target { return Target{PID: pid, Live: *procs.LiveOf(pid)} }

// InTmp returns the path of a file in the target's /tmp. format takes the target's own view of its pid.
func (t Target) InTmp(format string) string {
	return filepath.Join(t.Root, "tmp", fmt.Sprintf(format, t.InnerPID))
}

// MapPath returns the path of the target's perf map.
func (t Target) MapPath() string {
	return filepath.Join(t.Root, cmp.Or(t.MapDir, "tmp"), fmt.Sprintf("perf-%d.map", t.InnerPID))
}

// HasMap reports whether the target has written a perf map.
func (t Target) HasMap() bool {
	info, err := os.Lstat(t.MapPath())
	return err == nil && info.Mode().IsRegular()
}

// ask sends a request to a socket at which the target listens, and returns the answer.
func (t Target) ask(socket string, request []byte) ([]byte, error) {
	const patience, longest = 5 * time.Second, 1 << 16
	if status, _ := proc.StatusOf(t.PID); status.Stopped {
		return nil, errors.New("it is stopped")
	}
	conn, err := t.dial(socket)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	var peer int
	if raw, err := conn.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { peer = proc.PeerOf(fd) }) // a failure leaves the peer unknown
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

// dial connects as the target's own user, since a runtime may refuse any other.
func (t Target) dial(socket string) (conn *net.UnixConn, err error) {
	dir, err := os.Open(filepath.Dir(socket))
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	// A socket's address has room for only 107 bytes.
	short := fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), filepath.Base(socket))
	proc.AsUserOf(t.PID, func() { conn, err = net.DialUnix("unix", nil, &net.UnixAddr{Name: short}) })
	return conn, err
}
