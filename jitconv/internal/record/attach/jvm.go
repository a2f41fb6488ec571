package attach

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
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

// ErrNotAsked matches the error for a JVM that has been left alone, and so may be tried again.
var ErrNotAsked = errors.New("it has not been asked")

type notAsked struct{ error }

func (notAsked) Is(target error) bool { return target == ErrNotAsked }

// wakeJVM has a JVM open its socket, as jcmd does: with a file, and then SIGQUIT.
func (t Target) wakeJVM() error {
	const tries, pause = 200, 10 * time.Millisecond
	if t.isListening() {
		return nil
	}
	if err := t.checkTakesSignal(); err != nil {
		return notAsked{err}
	}
	trigger := t.InTmp(".attach_pid%d")
	if err := t.createAsItsUser(trigger); err != nil {
		return fmt.Errorf("cannot create %s: %w", trigger, err)
	}
	err := unix.Kill(t.PID, unix.SIGQUIT)
	for try := 0; err == nil && !t.isListening() && !proc.HasEnded(t.PID); try++ {
		if try == tries { // without the file, it would print its threads once it gets to the signal
			return fmt.Errorf("it does not answer, so %s is left for it to find", trigger)
		}
		time.Sleep(pause)
	}
	return errors.Join(err, files.Remove(trigger))
}

// createAsItsUser makes an empty file. A JVM heeds none of another user's.
func (t Target) createAsItsUser(path string) error {
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer dir.Close()
	at, name := int(dir.Fd()), filepath.Base(path)
	proc.AsUserOf(t.PID, func() {
		_ = unix.Unlinkat(at, name, 0) // one that stays fails the next step
		var file int
		if file, err = unix.Openat(at, name, unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o600); err == nil {
			unix.Close(file)
		}
	})
	return err
}

// checkTakesSignal returns an error unless the target is sure to take SIGQUIT as a request to
// attach. Otherwise that signal kills it, or has it print its threads.
func (t Target) checkTakesSignal() error {
	const oldestWithMaps = 17
	counters := t.jvmCounters()
	version, _ := strconv.Atoi(textCounter(counters, "java.property.java.vm.specification.version"))
	caught, _ := strconv.ParseUint(strings.Join(proc.Field(t.PID, "SigCgt"), ""), 16, 64)
	switch {
	case counters == nil:
		return fmt.Errorf("it has no hsperfdata file to show that it takes commands; if it does, run jcmd %d VM.version first", t.PID)
	case !strings.HasPrefix(textCounter(counters, "sun.rt.jvmCapabilities"), "1"), caught>>(unix.SIGQUIT-1)&1 == 0:
		return errors.New("it takes no commands")
	case version < oldestWithMaps:
		return errTooOld
	case t.isStopped():
		return errStopped
	}
	return nil
}

// jvmCounters returns the file in which HotSpot describes itself, or nil. Other JVMs have none.
func (t Target) jvmCounters() []byte {
	for line := range strings.Lines(proc.File(t.PID, "maps")) {
		if at := strings.IndexByte(line, '/'); at >= 0 && strings.Contains(line, "/hsperfdata_") {
			content, _ := os.ReadFile(filepath.Join(t.Root, strings.TrimSpace(line[at:]))) // it may have been cleaned away
			return content
		}
	}
	return nil
}

// textCounter returns the value of one in that file, which follows its name and some padding.
func textCounter(counters []byte, name string) string {
	_, rest, _ := bytes.Cut(counters, []byte(name+"\x00"))
	value, _, _ := bytes.Cut(bytes.TrimLeft(rest, "\x00"), []byte{0})
	return string(value)
}

var errTooOld = errors.New("it cannot write a map, which takes JDK 17 or later")

// writeJVMMap has a JVM write its map, as jcmd PID Compiler.perfmap does.
func (t Target) writeJVMMap() error {
	answer, err := t.ask(t.InTmp(jvmSocket), []byte("1\x00jcmd\x00Compiler.perfmap\x00\x00\x00"))
	if err == nil && !bytes.HasPrefix(answer, []byte("0\n")) {
		return errTooOld
	}
	return err
}
