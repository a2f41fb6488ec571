package attach

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/record/proc"
)

const jvmSocket = ".java_pid%d"

func (t Target) isListening() bool {
	info, err := os.Lstat(t.InTmp(jvmSocket))
	return err == nil && info.Mode().Type() == fs.ModeSocket
}

// wakeJVM has a JVM open its socket, as jcmd does: with a file, and then SIGQUIT.
func (t Target) wakeJVM() error {
	const tries, pause = 200, 10 * time.Millisecond
	if t.isListening() {
		return nil
	}
	// That signal would kill a JVM that does not catch it, or have it print its threads.
	var caught uint64
	_, mask, _ := strings.Cut(proc.File(t.PID, "status"), "SigCgt:")
	if _, err := fmt.Sscanf(mask, "%x", &caught); err != nil || caught>>(unix.SIGQUIT-1)&1 == 0 ||
		strings.Contains(proc.File(t.PID, "cmdline")+proc.File(t.PID, "environ"), "+DisableAttachMechanism") {
		return errors.New("it takes no commands")
	}
	trigger := t.InTmp(".attach_pid%d")
	if err := files.Write(context.Background(), files.Output{Path: trigger}, nil, func(io.Writer) error { return nil }); err != nil {
		return err
	}
	defer files.Remove(trigger)
	if err := unix.Kill(t.PID, unix.SIGQUIT); err != nil {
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
func (t Target) writeJVMMap() error {
	answer, err := t.ask(t.InTmp(jvmSocket), []byte("1\x00jcmd\x00Compiler.perfmap\x00\x00\x00"))
	if err == nil && !bytes.HasPrefix(answer, []byte("0\n")) {
		return errors.New("it cannot write a map, which takes JDK 17 or later")
	}
	return err
}
