package record

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/record/attach"
	"github.com/jitconv/jitconv/jitconv/internal/record/launch"
	"github.com/jitconv/jitconv/jitconv/internal/record/proc"
	"github.com/jitconv/jitconv/jitconv/internal/recording/locate"
	"github.com/jitconv/jitconv/jitconv/internal/recording/procs"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// A foundLog is a file in which a runtime has described its code.
type foundLog struct {
	// path is where the log lies, and name is what the recording's directory will call it.
	path, name string
	// isOurs is set if the log only exists because of the session.
	isOurs bool
	// recorded is a dump's path as its process saw it.
	recorded string
}

// gather brings the logs of the recorded processes into the directory. It returns the pids that have logs.
func (s *Session) gather(ctx context.Context, processes []*procs.Process) (withLogs map[int]bool) {
	withLogs = map[int]bool{}
	isBrought := map[files.ID]bool{}
	// A pid may have run several programs, and the last has written over the others' files.
	for _, p := range slices.Backward(processes) {
		target := attach.Target{PID: p.PID, Live: procs.Live{Root: "/"}}
		target.InnerPID = cmp.Or(s.recorder.PIDsInLogs[p.PID], p.PID)
		target.MapDir = s.plan.mapDirs[p.Runtime()]
		if live := p.Live(locate.IsMarker); live != nil {
			target.Live = *live
		}
		dumps := s.findDumps(p, target)
		for _, log := range slices.Concat(dumps, s.findV8Logs(p, target, dumps), s.findMap(p, target)) {
			info, err := os.Lstat(log.path)
			if err != nil || !info.Mode().IsRegular() {
				continue
			}
			withLogs[p.PID] = true
			id := files.IDOf(info)
			if isBrought[id] || s.dir.holds(log.name, info) {
				continue
			}
			isBrought[id] = true
			if err := s.bring(ctx, p, log, s.fateOf(p, log, info)); err != nil {
				s.plan.warn("cannot bring %s into %s: %v", log.path, s.dir.Work, err)
			}
		}
	}
	return withLogs
}

func (s *Session) findDumps(p *procs.Process, target attach.Target) (dumps []foundLog) {
	isOurs, _ := s.causedLogs(p)
	for _, f := range p.Files {
		if !locate.IsMarker(f) {
			continue
		}
		name := filepath.Base(f.Path)
		if runtimes.PIDInName(name) != p.PID { // containers' dumps all have the same name
			name = runtimes.DumpName(p.PID, 1)
		}
		dumps = append(dumps, foundLog{path: filepath.Join(target.Root, f.Path), name: name, isOurs: isOurs, recorded: f.Path})
	}
	return dumps
}

// findV8Logs finds the log of each isolate, in jitconv's directory for logs and beside the dumps.
func (s *Session) findV8Logs(p *procs.Process, target attach.Target, dumps []foundLog) (logs []foundLog) {
	if r := p.Runtime(); r == nil || r.Engine != runtimes.V8 {
		return nil
	}
	var dirs []string
	if dir := s.plan.Environment.LogDir(); dir != "" {
		dirs = append(dirs, filepath.Join(target.Root, dir))
	}
	for _, dump := range dumps {
		dirs = append(dirs, filepath.Dir(dump.path))
	}
	hasOurSwitch, _ := s.causedLogs(p)
	isOurs := hasOurSwitch && !s.wantsV8Log()
	for _, dir := range slices.Compact(dirs) {
		for _, path := range s.v8Logs.At(dir).LogsFor(target.InnerPID) {
			isolate, hasPID := strings.CutSuffix(filepath.Base(path), fmt.Sprintf("-%d-v8.log", target.InnerPID))
			if info, err := os.Lstat(path); hasPID && err == nil && !s.isLeftover(info) {
				logs = append(logs, foundLog{path: path, name: fmt.Sprintf("%s-%d-v8.log", isolate, p.PID), isOurs: isOurs})
			}
		}
	}
	return logs
}

func (s *Session) findMap(p *procs.Process, target attach.Target) []foundLog {
	if !p.MapsCode && p.Runtime() == nil {
		return nil
	}
	path, name := target.MapPath(), fmt.Sprintf("perf-%d.map", p.PID)
	info, err := os.Lstat(path)
	if err != nil || s.isLeftover(info) {
		return nil
	}
	if p.Runtime().WritesSnapshots() {
		name = runtimes.SnapshotName(p.PID, onRecordingsClock(info.ModTime()))
	}
	_, isOurs := s.causedLogs(p)
	if isOurs {
		launch.RemoveIfNewer(target.InTmp("perfinfo-%d.map"), s.started) // older versions of .NET add this file
	}
	return []foundLog{{path: path, name: name, isOurs: isOurs}}
}

// onRecordingsClock converts a time in the past. The result is never 0, which stands for no time.
func onRecordingsClock(past time.Time) uint64 {
	age := max(time.Since(past), 0)
	return uint64(max(int64(proc.Now())-int64(age), 1))
}

// causedLogs reports whether a process's dump and its map are only there because of the session.
func (s *Session) causedLogs(p *procs.Process) (dump, perfMap bool) {
	r, environment := p.Runtime(), s.plan.Environment
	if !s.plan.hasCommand() || r.WritesSnapshots() {
		return s.turnedOn[p.PID], s.turnedOn[p.PID]
	}
	if !environment.Switched[r] {
		return false, false
	}
	theirDump, theirMap := r.Switch.IsAskedFor(environment.Words)
	return !theirDump, !theirMap
}

// A fate says what becomes of the original of a log.
type fate int

const (
	kept    fate = iota // the log is the user's, or older than the session
	removed             // the log is ours, and complete
	growing             // the log is ours, but its process goes on writing
)

func (s *Session) fateOf(p *procs.Process, log foundLog, info fs.FileInfo) fate {
	_, survives := s.survivors[p.PID]
	switch {
	case !log.isOurs:
		return kept
	case survives:
		return growing
	case launch.IsNewer(info, s.started):
		return removed
	}
	return kept
}

// bring copies or moves a log into the directory.
func (s *Session) bring(ctx context.Context, p *procs.Process, log foundLog, original fate) error {
	place, err := s.placeFor(log)
	if err != nil {
		return err
	}
	transfer := files.Copy
	switch original {
	case removed:
		transfer = move
	case growing:
		s.growing[p.PID] = append(s.growing[p.PID], strings.TrimPrefix(log.path, fmt.Sprintf("/proc/%d/root", p.PID)))
	}
	return transfer(ctx, log.path, place)
}

// placeFor returns a free path for a log in the directory. A process may have several dumps of one name.
// The further ones go below the directories that they were written in, where the search also looks.
func (s *Session) placeFor(log foundLog) (string, error) {
	if s.dir.reserve(log.name) {
		return s.dir.pathOf(log.name), nil
	}
	name := strings.TrimPrefix(filepath.Clean("/"+log.recorded), "/")
	if name == "" || s.dir.has(name) {
		return "", fs.ErrExist
	}
	outermost, _, _ := strings.Cut(name, "/")
	s.dir.reserve(outermost)
	return s.dir.pathOf(name), os.MkdirAll(filepath.Dir(s.dir.pathOf(name)), 0o700)
}

func move(ctx context.Context, from, to string) error {
	if err := files.LinkOrCopy(ctx, from, to); err != nil {
		return err
	}
	return files.Remove(from)
}

var asksForV8Log = regexp.MustCompile(`(^|[ =,])--(prof|log[-_][-\w]+)([ ,]|$)`)

// wantsV8Log reports whether the user has asked V8 for output that goes into V8's log.
func (s *Session) wantsV8Log() bool {
	return slices.ContainsFunc(s.plan.Environment.Words, asksForV8Log.MatchString)
}

// isLeftover reports whether a log comes from an earlier process with the same pid.
func (s *Session) isLeftover(log fs.FileInfo) bool {
	return s.plan.hasCommand() && !launch.IsNewer(log, s.started)
}
