package readers

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"

	"github.com/jitconv/jitconv/jitconv/internal/arch"
	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/live"
	"github.com/jitconv/jitconv/jitconv/internal/native"
	"github.com/jitconv/jitconv/jitconv/internal/record/proc"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
	"github.com/jitconv/jitconv/jitconv/internal/remote"
)

// An attempt is the effort to attach to a runtime that a process has loaded.
type attempt struct {
	*build
	// path is what the process calls the runtime's binary.
	path string
	// code is an address in the runtime's binary, and base what the loader has added to that binary's addresses.
	code, base uint64
	// noticed is when the binary was first seen mapped, and tried when the runtime was last found not to be ready.
	noticed, tried uint64
}

func newAttempt(b *build, m *perfdata.Mapping) *attempt {
	return &attempt{build: b, path: m.Path, code: m.Lo, base: b.binary.Bias(m.Lo, m.Offset), noticed: proc.Now()}
}

// isDue reports whether a sample is worth another try. A program may load a runtime
// long before it starts that runtime, so the pause grows with the time that has passed.
func (a *attempt) isDue(time uint64) bool {
	const pausesInWait = 8
	if a.tried == 0 {
		return true
	}
	waited := a.tried - a.noticed
	return time > a.tried+waited/pausesInWait
}

// try attaches a reader, and reports whether the attempt is over.
func (s *Set) try(p *Process, a *attempt, time uint64) bool {
	const timeToLink = 2 * dump.Second // a library's variables make no sense until it has been linked
	a.tried = proc.Now()
	err := s.attach(p, a, time)
	mayBeUnlinked := errors.Is(err, live.ErrLayout) && a.tried < a.noticed+timeToLink
	if mayBeUnlinked || errors.Is(err, live.ErrStarting) {
		return false
	}
	if err != nil {
		s.warn(p, a.Runtime, err)
	}
	return true
}

func (s *Set) attach(p *Process, a *attempt, time uint64) (err error) {
	pid := p.process.PID
	if p.dump == nil {
		p.dump = &dumpFile{set: s, of: p, start: time}
		p.Log = live.NewLog(p.dump, proc.Now, time)
	}
	target := &live.Process{
		Memory: remote.Process(pid), Machine: arch.Host(), Symbols: a.symbols, Base: a.base, Log: p.Log,
		Untabled: a.binary.Untabled(), Locate: func(addr uint64) live.Place { return p.locate(a, addr) },
		Warn: func(cause error) { s.warn(p, a.Runtime, cause) },
		Tell: func(remark string) {
			if s.isNew(remark) {
				s.output.Tell("process %d %s", pid, remark)
			}
		},
	}
	if _, err := target.Memory.ReadAt(make([]byte, 1), int64(a.code)); err != nil {
		return err
	}
	if a.layout == nil {
		if a.layout, err = a.Learn(target); err != nil {
			return err
		}
	}
	reader, err := a.layout.Attach(target)
	switch reader := reader.(type) {
	case live.StackReader:
		p.add(reader)
		s.pace.lastAttached = proc.Now()
	case live.HeapReader:
		if p.Heap == nil && s.Watch != nil {
			target.Locate = func(addr uint64) (place live.Place) {
				if p.Owner(addr) == nil { // another runtime's code is not the interpreter's
					place = p.locate(a, addr)
				}
				return place
			}
			p.Heap = live.NewHeap(reader, a.Engine, target)
			s.Watch(p.process, reader)
		}
	}
	return err
}

func cannotOpen(binary *native.Binary) error {
	return fmt.Errorf("%s cannot be opened: %w", binary.Path, binary.Err)
}

// warn says why a runtime is not read, once for each cause.
func (s *Set) warn(p *Process, r *live.Runtime, cause error) {
	pid := p.process.PID
	hasEnded := errors.Is(cause, unix.ESRCH) || errors.Is(cause, unix.EFAULT) || proc.HasEnded(pid)
	if hasEnded || !s.isNew(r.Engine+cause.Error()) {
		return
	}
	advice := r.Otherwise
	switch {
	case errors.Is(cause, fs.ErrPermission):
		advice = "run jitconv " + diag.WithPrivilege(os.Geteuid() == 0, "SYS_PTRACE") + ", or " + advice
	case errors.Is(cause, unix.EMFILE):
		advice = "raise ulimit -n, or " + advice
	}
	const format = "the %s in process %d cannot be read (%v), so its functions may have no names; %s"
	s.output.Warn(format, r.Engine, pid, cause, advice)
}

// isNew reports whether the user has not heard something yet, and notes that they now have.
func (s *Set) isNew(text string) bool {
	wasSaid := s.said[text]
	s.said[text] = true
	return !wasSaid
}
