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
	"github.com/jitconv/jitconv/jitconv/internal/recording/locate"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
	"github.com/jitconv/jitconv/jitconv/internal/recording/procs"
	"github.com/jitconv/jitconv/jitconv/internal/recording/replay"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// gather brings the logs of the recorded processes into the directory. Those that are only
// there because of the session's switches are moved, and all others are copied.
func (s *session) gather(ctx context.Context) error {
	recording, err := perfdata.Open(ctx, files.Input{Path: filepath.Join(s.dir, Recording)})
	if err != nil {
		return err
	}
	replayed, err := replay.Open(ctx, recording, replay.Options{})
	if err != nil {
		return err
	}
	defer replayed.Close()
	sampled, sample := map[int]int{}, new(perfdata.Sample)
	err = files.Guard(replayed.Verify, func() error {
		return recording.Walk(ctx, func(r *perfdata.Record) error {
			if r.Type == perfdata.RecordSample && r.DecodeSample(sample) {
				sampled[sample.PID]++
			}
			return nil
		})
	})
	// A pid may have run several programs, and the last has written over the others' files.
	withLogs, unswitched := map[int]bool{}, map[*runtimes.Runtime]int{}
	for _, p := range slices.Backward(replayed.Processes.All) {
		withLogs[p.PID] = s.gatherLogs(ctx, p) || withLogs[p.PID]
		if r := p.Runtime(); r != nil && r.Switch != nil && r.Switch.Changes != "" && !s.switched[r] && !withLogs[p.PID] {
			unswitched[r] += sampled[p.PID]
		}
	}
	const fairShare = 20
	for _, r := range runtimes.Switched() {
		if samples := unswitched[r]; samples > 0 && samples*fairShare >= replayed.Window.Samples && len(s.Command) > 0 && !s.isRequested(r) && r != s.mainRuntime() {
			s.Warn("%s ran without its log, so its functions have no names; add --runtime %s", r.Engine, r.Switch.Name)
		}
	}
	return err
}

// gatherLogs reports whether a process has any.
func (s *session) gatherLogs(ctx context.Context, p *procs.Process) (found bool) {
	t := target{p.PID, procs.Live{InnerPID: p.PID}}
	if live := p.Live(locate.IsMarker); live != nil {
		t.Live = *live
	}
	t.Root = cmp.Or(t.Root, "/")
	ourDump, ourMap := s.causedLogs(p)
	for _, f := range p.Files {
		if !locate.IsMarker(f) {
			continue
		}
		name := filepath.Base(f.Path)
		if runtimes.PIDInName(name) != p.PID { // containers' dumps all have the same name
			name = fmt.Sprintf("jit-%d.dump", p.PID)
		}
		found = s.bring(ctx, filepath.Join(t.Root, f.Path), name, ourDump) || found
		if ourDump {
			s.removeV8Logs(filepath.Join(t.Root, filepath.Dir(f.Path)), t.InnerPID)
		}
	}
	perfMap, name := t.inTmp("perf-%d.map"), fmt.Sprintf("perf-%d.map", p.PID)
	info, err := os.Lstat(perfMap)
	if err != nil || len(s.Command) > 0 && !isNewer(info, s.started) || !p.MapsCode && p.Runtime() == nil {
		return found
	}
	if r := p.Runtime(); r != nil && r.Switch != nil && r.Switch.Snapshots {
		now := monotonic()
		name = runtimes.SnapshotName(p.PID, now-min(uint64(max(time.Since(info.ModTime()), 0)), now-1))
	}
	if ourMap {
		removeIfNewer(t.inTmp("perfinfo-%d.map"), s.started) // which older versions of .NET add
	}
	return s.bring(ctx, perfMap, name, ourMap) || found
}

// causedLogs reports whether a process's dump and its map are only there because of the session.
func (s *session) causedLogs(p *procs.Process) (dump, perfMap bool) {
	if len(s.Command) == 0 {
		return s.turnedOn && p.PID == s.PID, s.turnedOn && p.PID == s.PID
	}
	r := p.Runtime()
	if !s.switched[r] {
		return false, false
	}
	theirDump, theirMap := r.Switch.IsAskedFor(s.words)
	return !theirDump, !theirMap
}

// bring moves or copies a log into the directory, and reports whether there was one.
func (s *session) bring(ctx context.Context, path, name string, move bool) bool {
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() {
		return false
	}
	to := filepath.Join(s.dir, name)
	if _, err := os.Lstat(to); err == nil { // the pid had two dumps, and this one stays where it is
		return true
	}
	if move && isNewer(info, s.started) {
		if err = files.LinkOrCopy(ctx, path, to); err == nil {
			err = files.Remove(path)
		}
	} else {
		err = files.Copy(ctx, path, to)
	}
	if err != nil {
		s.Warn("cannot bring %s into %s: %v", path, s.dir, err)
	}
	return true
}

// removeV8Logs removes the logs that V8 writes beside its dump, one for each isolate.
func (s *session) removeV8Logs(dir string, pid int) {
	entries, _ := files.ReadDir(dir) // one that cannot be listed has none to remove
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), "isolate-0x") && strings.HasSuffix(entry.Name(), fmt.Sprintf("-%d-v8.log", pid)) && !s.wantsV8Log() {
			removeIfNewer(filepath.Join(dir, entry.Name()), s.started)
		}
	}
}

// wantsV8Log reports whether the user has asked V8 for something that goes into that log.
func (s *session) wantsV8Log() bool {
	return slices.ContainsFunc(s.words, regexp.MustCompile(`(^|[ =])--(prof|log-\w+)( |$)`).MatchString)
}

// isNewer allows for file times, which run a little behind the clock.
func isNewer(info fs.FileInfo, than time.Time) bool {
	return info.ModTime().Add(50 * time.Millisecond).After(than)
}

func removeIfNewer(path string, than time.Time) {
	if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() && isNewer(info, than) {
		_ = files.Remove(path) // litter that cannot be removed harms no result
	}
}
