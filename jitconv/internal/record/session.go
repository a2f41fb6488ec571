package record

import (
	"context"
	"os"
	"os/signal"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jitconv/jitconv/jitconv/internal/record/attach"
	"github.com/jitconv/jitconv/jitconv/internal/record/sampler"
)

// A Session is a recording under way, or one that has ended.
type Session struct {
	plan     *Plan
	dir      *Directory
	started  time.Time
	recorder *sampler.Recorder
	jvms     *attach.Snapshotter
	signals  chan os.Signal
	// turnedOn is set if the session has turned the log of a running process on.
	turnedOn bool
}

// Run records into dir until the program ends, a signal comes or the time is up. It returns
// the program's exit status. ctx only covers the time before the recording starts.
func Run(ctx context.Context, plan *Plan, dir *Directory) (s *Session, status int, err error) {
	s = &Session{plan: plan, dir: dir, started: time.Now(), jvms: attach.NewSnapshotter(dir.Work), signals: make(chan os.Signal, 8)}
	caught := []os.Signal{unix.SIGINT, unix.SIGTERM, unix.SIGQUIT}
	if !signal.Ignored(unix.SIGHUP) { // which keeps nohup working
		caught = append(caught, unix.SIGHUP)
	}
	signal.Notify(s.signals, caught...)
	defer signal.Stop(s.signals)
	if plan.hasCommand() {
		status, err = s.runCommand(ctx)
	} else {
		err = s.watch(ctx)
	}
	if err != nil {
		dir.Abandon()
		return nil, status, err
	}
	return s, status, nil
}

// tickEvery is how often the session looks at its processes.
const tickEvery = 50 * time.Millisecond

// startSampling returns once samples are being taken. thread is the command's, or 0.
func (s *Session) startSampling(ctx context.Context, thread int, what string) (err error) {
	if s.recorder, err = sampler.Start(ctx, s.plan.Sampling, filepath.Join(s.dir.Work, Recording), thread, s.plan.warn); err != nil {
		return err
	}
	if s.plan.duration > 0 {
		s.plan.tell("recording %s for %s", what, s.plan.duration)
	} else {
		s.plan.tell("recording %s; Ctrl-C ends it", what)
	}
	return nil
}

func (s *Session) stopSampling() {
	s.recorder.Stop()
	s.jvms.TakeLast()
}

// timeUp returns a channel that fires after the duration, if there is one.
func (s *Session) timeUp() <-chan time.Time {
	if s.plan.duration == 0 {
		return nil
	}
	return time.After(s.plan.duration)
}
