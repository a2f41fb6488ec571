package readers

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/arch"
	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/dump/jitdump"
	"github.com/jitconv/jitconv/jitconv/internal/live"
	"github.com/jitconv/jitconv/jitconv/internal/native"
	"github.com/jitconv/jitconv/jitconv/internal/record/proc"
	"github.com/jitconv/jitconv/jitconv/internal/recording/procs"
)

// A Survey is a request for all the machine code that the runtimes in a running process have at this moment.
type Survey struct {
	PID int
	// Mark, if set, names a region at an address where no program has code.
	Mark string
	Warn func(format string, args ...any)
}

// Write writes the code as a jitdump.
func (request Survey) Write(to io.Writer) error {
	err := request.write(to)
	switch {
	case err == nil:
		return nil
	case proc.HasEnded(request.PID):
		return fmt.Errorf("there is no process %d", request.PID)
	case errors.Is(err, fs.ErrPermission):
		how := diag.WithPrivilege(os.Geteuid() == 0, "SYS_PTRACE")
		return fmt.Errorf("you may not read the memory of process %d; run jitconv %s", request.PID, how)
	}
	return fmt.Errorf("process %d: %w", request.PID, err)
}

func (request Survey) write(to io.Writer) error {
	if _, err := os.ReadFile(fmt.Sprintf("/proc/%d/maps", request.PID)); err != nil {
		return err
	}
	binaries := native.NewBinaries("", native.Kernel{})
	defer binaries.Close()
	isSurveying := false
	tell := func(format string, args ...any) {
		if isSurveying { // a remark on attaching concerns samples, but a later one says what is left out
			request.Warn(format, args...)
		}
	}
	set, start := NewSet(binaries, Output{Tell: tell, Warn: request.Warn}), proc.Now()
	p := &Process{process: procs.Now(request.PID)}
	p.dump = &dumpFile{writer: jitdump.NewWriter(to, arch.Host().Target.Machine, request.PID, start)}
	p.Log = live.NewLog(p.dump, proc.Now, start)
	if set.examine(p, p.process.Files); len(p.waiting) == 0 {
		return errors.New("it has no Node or JVM that jitconv can read; for another runtime, convert its dump or map")
	}
	for _, a := range p.waiting {
		if err := set.attach(p, a, start); err != nil {
			return fmt.Errorf("its %s cannot be read: %w", a.Engine, err)
		}
	}
	isSurveying = true
	for _, r := range p.Readers {
		if surveyor, canSurvey := r.(live.Surveyor); canSurvey {
			surveyor.Survey(slices.Collect(p.process.AnonymousCode()))
		}
	}
	if request.Mark != "" {
		p.Log.Mark(request.Mark, start)
	}
	if proc.HasEnded(request.PID) { // a part of the code is then missing
		return os.ErrProcessDone
	}
	return p.dump.flush(math.MaxUint64)
}
