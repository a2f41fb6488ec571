package attach

import (
	"encoding/binary"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/jitconv/jitconv/jitconv/internal/recording/procs"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

// serveOnce stands in for a runtime in this process, and returns the request that it gets.
func serveOnce(t *testing.T, socket string, answer []byte) <-chan []byte {
	listener, err := net.Listen("unix", socket)
	Check(t, err)
	t.Cleanup(func() { listener.Close() })
	requests := make(chan []byte, 1)
	go func() {
		defer close(requests)
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		defer conn.Close()
		request := make([]byte, 64)
		n, _ := conn.Read(request)
		requests <- request[:n]
		conn.Write(answer)
	}()
	return requests
}

// message returns one of the diagnostics protocol, as its specification lays that out.
func message(set, id byte, payload ...byte) []byte {
	const headerSize = 20
	b := binary.LittleEndian.AppendUint16([]byte("DOTNET_IPC_V1\x00"), uint16(headerSize+len(payload)))
	return append(append(b, set, id, 0, 0), payload...)
}

func TestDotnetIsAskedForItsLog(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs Linux")
	}
	const process, enablePerfMap, disablePerfMap, server, ok, failed = 4, 5, 6, 0xff, 0, 0xff
	newTarget := func(t *testing.T) (target Target, socket string) {
		root, err := os.MkdirTemp("", "")
		Check(t, err)
		t.Cleanup(func() { os.RemoveAll(root) })
		Check(t, os.MkdirAll(root+os.TempDir(), 0o700))
		return Target{PID: os.Getpid(), Live: procs.Live{Root: root, InnerPID: 7}}, root + os.TempDir() + "/dotnet-diagnostic-7-99-socket"
	}
	t.Run("on", func(t *testing.T) {
		target, socket := newTarget(t)
		requests := serveOnce(t, socket, message(server, ok, 0, 0, 0, 0))
		Check(t, target.StartDotnetLog())
		Equal(t, "request", <-requests, message(process, enablePerfMap, 1, 0, 0, 0))
	})
	t.Run("off", func(t *testing.T) {
		target, socket := newTarget(t)
		requests := serveOnce(t, socket, message(server, ok, 0, 0, 0, 0))
		Check(t, target.StopDotnetLog())
		Equal(t, "request", <-requests, message(process, disablePerfMap))
	})
	t.Run("at a path too long for an address", func(t *testing.T) {
		target, socket := newTarget(t)
		requests := serveOnce(t, socket, message(server, ok, 0, 0, 0, 0))
		long := filepath.Join(t.TempDir(), strings.Repeat("x", 110))
		Check(t, os.Symlink(target.Root, long))
		target.Root = long
		Check(t, target.StopDotnetLog())
		Equal(t, "request", <-requests, message(process, disablePerfMap))
	})
	t.Run("an old version", func(t *testing.T) {
		target, socket := newTarget(t)
		serveOnce(t, socket, message(server, failed, 0x85, 0x13, 0x13, 0x80))
		Fails(t, target.StartDotnetLog(), "older than .NET 8")
	})
	t.Run("another process's socket", func(t *testing.T) {
		target, socket := newTarget(t)
		target.PID = os.Getppid() // which is running, and has the same TMPDIR
		requests := serveOnce(t, socket, nil)
		Fails(t, target.StartDotnetLog(), "another process listens")
		if t.Failed() { // it may never have connected
			return
		}
		Equal(t, "request", <-requests, nil)
	})
}
