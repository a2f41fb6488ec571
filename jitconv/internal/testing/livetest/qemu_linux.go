package livetest

import (
	"bufio"
	"encoding/hex"
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jitconv/jitconv/jitconv/internal/arch"
	"github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

// qemuSocket is where qemu-user listens for a debugger, in the program's directory.
const qemuSocket = "gdb.socket"

// A qemu is an emulator that speaks GDB's remote protocol. Its guest's memory lies at the
// same addresses in the emulator's own process, but only the protocol gives the guest's registers.
type qemu struct {
	pid        int
	connection net.Conn
	// packets has those that qemu has sent, apart from reports of the guest's own signals.
	packets chan string
}

// A thread is stopped with SIGPROF, which the guest never gets. GDB's number for that signal is 0x1b.
const stopSignal, stopReport = unix.SIGPROF, "T1b"

// connectToQEMU lets the guest of a command start.
func connectToQEMU(t testing.TB, command *exec.Cmd) *qemu {
	const tries, pause = 200, 50 * time.Millisecond
	q := &qemu{pid: command.Process.Pid, packets: make(chan string, 1)}
	var err error
	for range tries {
		if q.connection, err = net.Dial("unix", filepath.Join(command.Dir, qemuSocket)); err == nil {
			break
		}
		time.Sleep(pause)
	}
	testenv.Check(t, err)
	t.Cleanup(func() { testenv.Check(t, q.connection.Close()) })
	go q.receive()
	q.send("c")
	return q
}

// send ignores errors, since receive notices a broken connection.
func (q *qemu) send(packet string) {
	var sum byte
	for _, b := range []byte(packet) {
		sum += b
	}
	_, _ = fmt.Fprintf(q.connection, "+$%s#%02x", packet, sum)
}

func (q *qemu) receive() {
	defer close(q.packets)
	for from := bufio.NewReader(q.connection); ; {
		text, err := from.ReadString('#')
		if err != nil {
			return
		}
		_, packet, _ := strings.Cut(strings.TrimSuffix(text, "#"), "$")
		if isOwnSignal := strings.HasPrefix(packet, "T") && !strings.HasPrefix(packet, stopReport); isOwnSignal {
			q.send("C" + packet[1:3])
		} else {
			q.packets <- packet
		}
	}
}

func (q *qemu) stop(t testing.TB, thread int, use func(Registers)) {
	testenv.Check(t, unix.Tgkill(q.pid, thread, stopSignal))
	testenv.Contains(t, <-q.packets, stopReport)
	q.send(fmt.Sprintf("Hg%x", thread))
	testenv.Equal(t, "qemu's answer to the choice of a thread", <-q.packets, "OK")
	q.send("g")
	words, err := hex.DecodeString(<-q.packets)
	testenv.Check(t, err)
	use(decodeRegisters(arch.Named("aarch64"), words))
	q.send("c")
}
