package readers

import (
	"fmt"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/native"
	"github.com/jitconv/jitconv/jitconv/internal/recording/procs"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

func newTestSet(dir Dir) (s *Set, warnings *[]string) {
	warnings = new([]string)
	return NewSet(nil, Output{
		Create: func(name string) (*os.File, error) {
			return os.OpenFile(dir.Path(name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		},
		Warn: func(format string, args ...any) { *warnings = append(*warnings, fmt.Sprintf(format, args...)) },
	}), warnings
}

func TestEachProgramInAPidGetsADump(t *testing.T) {
	dir := NewDir(t)
	s, warnings := newTestSet(dir)
	for range 3 {
		d := &dumpFile{set: s, of: &Process{process: &procs.Process{PID: 77}}}
		d.Load(&dump.Observed{Range: interval.Range{Lo: 0x1000, Hi: 0x1010}, Name: "f"})
		Check(t, d.close())
		Equal(t, "the name is that of a dump", runtimes.IsJitdumpName(d.unannounced), true)
		Equal(t, "the pid in it", runtimes.PIDInName(d.unannounced), 77)
	}
	Equal(t, "dumps", len(Entries(t, dir.Path("."))), 3)
	Equal(t, "warnings", *warnings, nil)
}

func TestAWarningHasTheTrueCauseOnce(t *testing.T) {
	if _, err := os.Stat("/proc/self"); err != nil {
		t.Skip("needs /proc")
	}
	s, warnings := newTestSet(NewDir(t))
	p := &Process{process: &procs.Process{PID: os.Getpid()}}
	for range 2 {
		s.warn(p, known[0], unix.EPERM)
		s.warn(p, known[0], cannotOpen(&native.Binary{File: native.File{Path: "/jdk/libjvm.so"}, Err: unix.EMFILE}))
		s.warn(p, known[0], unix.ESRCH)
	}
	Equal(t, "warnings", len(*warnings), 2)
	Contains(t, (*warnings)[0], "cannot be read", diag.WithPrivilege(os.Geteuid() == 0, "SYS_PTRACE"), "jcmd")
	Contains(t, (*warnings)[1], "/jdk/libjvm.so", "too many open files", "ulimit -n")
}
