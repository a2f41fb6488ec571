package record

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// A session is a recording under way.
type session struct {
	*Plan
	dir     string
	started time.Time
	perf    *recorder
	jvms    *snapshotter
	signals chan os.Signal
	// turnedOn is set if the session has turned the log of a running process on.
	turnedOn bool
}

// Run records into dir until the program ends, a signal comes or the time is up. It returns
// the program's exit status. ctx only covers the time before the recording starts.
func (p *Plan) Run(ctx context.Context, dir *Directory) (status int, err error) {
	s, status, err := p.record(ctx, dir.Work)
	if err != nil {
		dir.Abandon()
		return status, err
	}
	ctx = context.WithoutCancel(ctx)
	if err := s.gather(ctx); err != nil {
		return status, fmt.Errorf("%w; perf said: %s", err, summaryOf(s.perf.messages.String()))
	}
	return status, dir.Publish(ctx)
}

func (p *Plan) record(ctx context.Context, dir string) (s *session, status int, err error) {
	if _, err := exec.LookPath(p.Perf); err != nil {
		return nil, 0, errNoPerf
	}
	if err := adoptOrphans(); err != nil {
		return nil, 0, err
	}
	s = &session{Plan: p, dir: dir, started: time.Now(), jvms: newSnapshotter(dir), signals: make(chan os.Signal, 8)}
	signal.Notify(s.signals, slices.DeleteFunc([]os.Signal{unix.SIGINT, unix.SIGTERM, unix.SIGHUP, unix.SIGQUIT}, isIgnoredHangup)...)
	defer signal.Stop(s.signals)
	if len(p.Command) > 0 {
		status, err = s.runCommand(ctx)
	} else {
		err = s.watch(ctx)
	}
	return s, status, err
}

// isIgnoredHangup keeps nohup working.
func isIgnoredHangup(s os.Signal) bool { return s == unix.SIGHUP && signal.Ignored(s) }

// tickEvery is how often the session looks at its processes.
const tickEvery = 50 * time.Millisecond

func (s *session) announce(what string) {
	if s.Duration > 0 {
		s.Tell("recording %s for %s", what, s.Duration)
	} else {
		s.Tell("recording %s; Ctrl-C ends it", what)
	}
}

// timeUp returns a channel that fires after the duration, if there is one.
func (s *session) timeUp() <-chan time.Time {
	if s.Duration == 0 {
		return nil
	}
	return time.After(s.Duration)
}

// watch records a running process, or all of them.
func (s *session) watch(ctx context.Context) (err error) {
	what := "all processes"
	if !s.All {
		if _, exists := statusOf(s.PID); !exists {
			return fmt.Errorf("there is no process %d", s.PID)
		}
		what = fmt.Sprint("process ", s.PID)
		defer s.turnLogOn()()
	}
	if s.perf, err = s.startPerf(ctx, s.dir, s.PID); err != nil {
		return err
	}
	s.announce(what)
	ticks, timeUp := time.Tick(tickEvery), s.timeUp()
	for recording := true; recording; {
		select {
		case <-ticks:
			s.jvms.takeDue()
		case <-s.signals:
			recording = false
		case <-timeUp:
			recording = false
		case <-s.perf.ended:
			recording = false
		}
	}
	s.perf.stop()
	s.jvms.takeLast()
	return nil
}

// turnLogOn does what can be done for a running process, and returns what undoes that.
func (s *session) turnLogOn() (undo func()) {
	undo = func() {}
	r, target := s.mainRuntime(), targetOf(s.PID)
	var err error
	switch {
	case r == nil || s.NoSwitches || slices.ContainsFunc(programsOf(s.PID), runtimes.IsJitdumpName):
		return undo
	case r.Switch != nil && r.Switch.Snapshots:
		s.turnedOn = !target.hasMap()
		if err = target.wakeJVM(); err == nil {
			err = s.jvms.add(target)
		}
	case target.hasMap():
	case r.Engine == ".NET":
		if err = target.askDotnet(enableLog); err == nil {
			s.turnedOn, undo = true, func() { _ = target.askDotnet(disableLog) } // it may have ended
		}
	default:
		err = errors.New("its log is off, and cannot be turned on while it runs")
	}
	if err != nil {
		s.Warn("the functions of process %d will have no names: %v; restart it with jitconv record -- COMMAND, or %s", s.PID, err, r.Logging)
	}
	return undo
}
