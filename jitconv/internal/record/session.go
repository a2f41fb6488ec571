package record

import (
	"context"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jitconv/jitconv/jitconv/internal/record/launch"
	"github.com/jitconv/jitconv/jitconv/internal/record/proc"
	"github.com/jitconv/jitconv/jitconv/internal/record/store"
	"github.com/jitconv/jitconv/jitconv/internal/recording/locate"
)

// A Session is a recording that is under way, or has ended.
type Session struct {
	plan     *Plan
	dir      *Directory
	started  time.Time
	recorder *store.Recorder
	signals  chan os.Signal
	// turnedOn holds the processes whose log the session has turned on while they ran.
	turnedOn map[int]bool
	// daemons were running before the command.
	daemons []*runningDaemon
	// survivors are the command's processes that outlive the recording.
	survivors map[int]proc.Status
	// growing holds, by pid, the logs that survivors go on writing.
	growing map[int][]string
	v8Logs  locate.Directories
}

// Run records into dir until the program ends, a signal comes or the time is up. It returns
// the program's exit status. ctx only covers the time before the recording starts.
func Run(ctx context.Context, plan *Plan, dir *Directory) (s *Session, status int, err error) {
	s = &Session{plan: plan, dir: dir, started: time.Now(), signals: make(chan os.Signal, 8)}
	s.growing, s.turnedOn = map[int][]string{}, map[int]bool{}
	caught := slices.Clone(launch.Passed)
	if !plan.hasCommand() && signal.Ignored(unix.SIGHUP) { // under nohup, a hangup must not end the recording
		caught = slices.DeleteFunc(caught, func(s os.Signal) bool { return s == unix.SIGHUP })
	}
	signal.Notify(s.signals, caught...)
	defer signal.Stop(s.signals)
	switch err = proc.CheckMount(); {
	case err != nil:
	case plan.hasCommand():
		status, err = s.runCommand(ctx)
	default:
		err = s.watch(ctx)
	}
	if err != nil {
		dir.Abandon()
		return nil, status, err
	}
	return s, status, nil
}

// nextLook returns when the session is to look at its processes again. Each look costs some time.
func (s *Session) nextLook(isSteady bool) <-chan time.Time {
	const shortest, longest = 50 * time.Millisecond, 400 * time.Millisecond
	if !isSteady {
		return time.After(shortest)
	}
	return time.After(longest)
}

// startSampling returns once samples are being taken. thread will run the command, and is 0 without a command.
func (s *Session) startSampling(ctx context.Context, thread int, what string) (err error) {
	output := store.Output{Name: Recording, FinalDir: s.dir.Path, SourceDirs: s.plan.sourceDirs}
	if s.plan.hasCommand() {
		output.Program = filepath.Base(s.plan.Environment.Command[0])
	}
	output.Create, output.Tell, output.Warn = s.dir.Create, s.plan.tell, s.plan.warn
	if s.recorder, err = store.Start(ctx, s.plan.Sampling, output, thread); err != nil {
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
}

// timeUp returns a channel that fires after the duration, or never if no duration was given.
func (s *Session) timeUp() <-chan time.Time {
	if s.plan.duration == 0 {
		return nil
	}
	return time.After(s.plan.duration)
}
