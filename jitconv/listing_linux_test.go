package jitconv_test

import (
	"encoding/binary"
	"fmt"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/jitconv/jitconv/jitconv"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

// countReads returns how often the file or directory at path is read during work. Reads in a row count once.
func countReads(t *testing.T, path string, work func()) (reads int) {
	watcher, err := unix.InotifyInit1(unix.IN_NONBLOCK)
	Check(t, err)
	defer unix.Close(watcher)
	// The kernel would merge reads that nothing comes between.
	_, err = unix.InotifyAddWatch(watcher, path, unix.IN_OPEN|unix.IN_CLOSE|unix.IN_ACCESS)
	Check(t, err)
	work()
	events := make([]byte, 1<<20)
	n, err := unix.Read(watcher, events)
	Check(t, err)
	for rest := events[:n]; len(rest) > 0; {
		var event unix.InotifyEvent
		size, _ := binary.Decode(rest, binary.NativeEndian, &event)
		rest = rest[size+int(event.Len):]
		if isOfPathItself := event.Len == 0; isOfPathItself && event.Mask&unix.IN_ACCESS != 0 {
			reads++
		}
	}
	return reads
}

func TestABatchReadsEachDirectoryAndRecordingOnce(t *testing.T) {
	s := warmServer(t)
	recording, outDir := s.write(), t.TempDir()
	var dumps []string
	for i := range 20 {
		dumps = append(dumps, s.dir.Write(fmt.Sprintf("jit-%d-%d.dump", vm, i), s.dump.Data))
	}
	for _, inputs := range [][]string{{s.dir.Path(".")}, dumps} {
		convert := func() {
			_, err := jitconv.ConvertAll(t.Context(), inputs, jitconv.BatchOptions{OutputDir: outDir, Jobs: 1})
			Check(t, err)
		}
		Equal(t, "listings", countReads(t, s.dir.Path("."), convert), 1)
		Equal(t, "reads of the recording: its start, and all of it", countReads(t, recording, convert), 2)
	}
}
