package record

import (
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

// gather brings the logs of the recorded processes into the directory. Those that are only
// there because of the session's switches are moved, and all others are copied. It
// returns the pids that have any.
func (s *Session) gather(ctx context.Context, processes []*procs.Process) (withLogs map[int]bool) {
	withLogs = map[int]bool{}
	// A pid may have run several programs, and the last has written over the others' files.
	for _, p := range slices.Backward(processes) {
		target := attach.Target{PID: p.PID, Live: procs.Live{Root: "/", InnerPID: p.PID}}
		target.MapDir = s.plan.mapDirs[p.Runtime()]
		if live := p.Live(locate.IsMarker); live != nil {
			target.Live = *live
		}
		hasDump, hasMap := s.gatherDumps(ctx, p, target), s.gatherMap(ctx, p, target)
		if hasDump || hasMap {
			withLogs[p.PID] = true
		}
	}
	return withLogs
}

func (s *Session) gatherDumps(ctx context.Context, p *procs.Process, target attach.Target) (found bool) {
	isOurs, _ := s.causedLogs(p)
	var logDirs []string
	if dir := s.plan.Environment.LogDir(); dir != "" {
		logDirs = append(logDirs, dir)
	}
	for _, f := range p.Files {
		if !locate.IsMarker(f) {
			continue
		}
		name := filepath.Base(f.Path)
		if runtimes.PIDInName(name) != p.PID { // containers' dumps all have the same name
			name = fmt.Sprintf("jit-%d.dump", p.PID)
		}
		if s.bring(ctx, p, filepath.Join(target.Root, f.Path), name, isOurs) {
			found = true
		}
		logDirs = append(logDirs, filepath.Dir(f.Path))
	}
	if r := p.Runtime(); r == nil || r.Engine != runtimes.V8 {
		return found
	}
	for _, dir := range slices.Compact(logDirs) {
		if s.gatherV8Logs(ctx, p, filepath.Join(target.Root, dir), target.InnerPID, isOurs) {
			found = true
		}
	}
	return found
}

func (s *Session) gatherMap(ctx context.Context, p *procs.Process, target attach.Target) (found bool) {
	if !p.MapsCode && p.Runtime() == nil {
		return false
	}
	path, name := target.MapPath(), fmt.Sprintf("perf-%d.map", p.PID)
	info, err := os.Lstat(path)
	if err != nil || s.isLeftover(info) {
		return false
	}
	if p.Runtime().WritesSnapshots() {
		name = runtimes.SnapshotName(p.PID, onRecordingsClock(info.ModTime()))
	}
	_, isOurs := s.causedLogs(p)
	if isOurs {
		launch.RemoveIfNewer(target.InTmp("perfinfo-%d.map"), s.started) // which older versions of .NET add
	}
	return s.bring(ctx, p, path, name, isOurs)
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

// bring moves or copies a log into the directory, and reports whether there was one.
func (s *Session) bring(ctx context.Context, p *procs.Process, path, name string, isOurs bool) bool {
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() {
		return false
	}
	to := s.dir.pathOf(name)
	if !s.dir.reserve(name) { // the pid had two dumps, and this one stays where it is
		return true
	}
	// A JVM writes its map only when it is asked to.
	_, survives := s.survivors[p.PID]
	grows := survives && !p.Runtime().WritesSnapshots()
	if grows && isOurs {
		s.growing[p.PID] = append(s.growing[p.PID], strings.TrimPrefix(path, fmt.Sprintf("/proc/%d/root", p.PID)))
	}
	if isOurs && !grows && launch.IsNewer(info, s.started) {
		if err = files.LinkOrCopy(ctx, path, to); err == nil {
			err = files.Remove(path)
		}
	} else {
		err = files.Copy(ctx, path, to)
	}
	if err != nil {
		s.plan.warn("cannot bring %s into %s: %v", path, s.dir.Work, err)
	}
	return true
}

// gatherV8Logs brings the logs that V8 has written in a directory, one for each isolate.
func (s *Session) gatherV8Logs(ctx context.Context, p *procs.Process, dir string, innerPID int, hasOurSwitch bool) (found bool) {
	for _, path := range s.v8Logs.In(dir, innerPID) {
		isolate, isOwn := strings.CutSuffix(filepath.Base(path), fmt.Sprintf("-%d-v8.log", innerPID))
		info, err := os.Lstat(path)
		if !isOwn || err != nil || s.isLeftover(info) {
			continue
		}
		if s.bring(ctx, p, path, fmt.Sprintf("%s-%d-v8.log", isolate, p.PID), hasOurSwitch && !s.wantsV8Log()) {
			found = true
		}
	}
	return found
}

var asksForV8Log = regexp.MustCompile(`(^|[ =,])--(prof|log[-_][-\w]+)([ ,]|$)`)

// wantsV8Log reports whether the user has asked V8 for something that goes into that log.
func (s *Session) wantsV8Log() bool {
	return slices.ContainsFunc(s.plan.Environment.Words, asksForV8Log.MatchString)
}

// isLeftover reports whether a log is that of an earlier process with the same pid.
func (s *Session) isLeftover(log fs.FileInfo) bool {
	return s.plan.hasCommand() && !launch.IsNewer(log, s.started)
}
