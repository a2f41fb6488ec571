package jitconv_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jitconv/jitconv/jitconv"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

// note gives the recording the header section of jitconv record, as docs/formats.md describes it.
func (s *scene) note(text string) {
	if text != "" {
		s.Features = map[int][]byte{200: []byte(text)}
	}
}

func TestAdviceFitsTheRun(t *testing.T) {
	const byPerf, byUser, byRoot, withLittleMemory = "", `{}`, `{"as_root":true}`, `{"small_buffers":true}`
	losing := func() *scene {
		const lost = 2
		s := newMapScene(t, "luajit")
		s.Sample(2*second, vm, 0x40_0000)
		s.Add(lost, 0, 1, 1, vm, 4*second)
		return s
	}
	unreadJVM := func() *scene {
		s := newMapScene(t, "java")
		s.Sample(2*second, vm, heap)
		return s
	}
	killedNode := func() *scene {
		s := newScene(t)
		s.dump.Load(2*second, heap, 0x10, "old")
		s.dump.Data = s.dump.Data[:s.dump.Load(3*second, heap, 0x10, "new")+20]
		s.Sample(4*second, vm, heap)
		return s
	}
	deep := func() *scene {
		s := newScene(t)
		s.dump.Load(2*second, heap, 0x10, "f")
		for i := range uint64(60) {
			s.Sample(3*second+i, vm, slices.Repeat([]uint64{heap + 4}, 127)...)
		}
		return s
	}
	for _, c := range []struct {
		scene                  func() *scene
		notes, advice, useless string
	}{
		{losing, byPerf, "with -m", "ulimit"},
		{losing, byRoot, "lower rate with -F", "ulimit"},
		{losing, withLittleMemory, "ulimit -l", "with -m"},
		{unreadJVM, byPerf, "use jitconv record", "--cap-add"},
		{unreadJVM, byUser, "with sudo", "use jitconv record"},
		{unreadJVM, byRoot, "--cap-add SYS_PTRACE", "sudo"},
		{killedNode, byPerf, "--log-code", "by itself"},
		{killedNode, byUser, "exit by itself", "--log-code"},
		{deep, byPerf, "use jitconv record", "--call-graph fp"},
		{deep, byUser, "leave --call-graph fp out", "use jitconv record"},
	} {
		s := c.scene()
		s.note(c.notes)
		said := fmt.Sprint(inject(t, s.dir, s.write()).Warnings)
		Contains(t, said, c.advice)
		Equal(t, c.useless+" in "+said, strings.Contains(said, c.useless), false)
	}
}

func TestOnlyALargeGapWithoutACauseIsAWarning(t *testing.T) {
	for unexplained, isWarned := range map[time.Duration]bool{time.Second: true, 20 * time.Millisecond: false} {
		s := newScene(t)
		s.Sample(2*second, vm, 0x40_0000)
		s.note(fmt.Sprintf(`{"accounted":true,"unexplained":%d}`, unexplained))
		warned := kinds(inject(t, s.dir, s.write()).Warnings)
		Equal(t, "the warning for "+unexplained.String(), slices.Contains(warned, jitconv.KindMissingTime), isWarned)
	}
}

func TestADumpFromATimeNamespaceIsPutOnTheRecordingsClock(t *testing.T) {
	const ahead = 3600 * second
	s := newScene(t)
	s.note(fmt.Sprintf(`{"clock_offset":%d}`, uint64(ahead)))
	s.dump.Load(ahead+2*second, heap, 0x10, "first")
	s.dump.Load(ahead+4*second, heap, 0x10, "second")
	s.Sample(3*second, vm, heap)
	s.Sample(5*second, vm, heap)
	Equal(t, "warnings", kinds(s.expect([]stack{{"first"}, {"second"}}).Warnings), nil)
}
