package open

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/dump/jitdump"
	"github.com/jitconv/jitconv/jitconv/internal/dump/v8log"
	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// MayHaveLogs reports whether d is a jitdump that V8 has written, which its logs add to.
func MayHaveLogs(d *dump.Dump) bool {
	if d.Format != dump.Jitdump || d.IsObserved || len(d.Regions) == 0 {
		return false
	}
	r := runtimes.OfFunction(d.Name(&d.Regions[0]).View())
	return r != nil && r.Engine == runtimes.V8
}

// A LogIndex finds V8's logs. It lists each directory once, since a test suite may leave
// thousands in one. The zero value is ready.
type LogIndex struct {
	// byDir holds their paths by the pid in their names, which is 0 if there is none.
	byDir map[string]map[int][]string
}

// In returns the paths of those in a directory that may be from a process with any of these pids.
func (x *LogIndex) In(dir string, pids ...int) []string {
	if x.byDir == nil {
		x.byDir = map[string]map[int][]string{}
	}
	if x.byDir[dir] == nil {
		x.byDir[dir] = listLogs(dir)
	}
	paths := slices.Clone(x.byDir[dir][0])
	for _, pid := range pids {
		paths = append(paths, x.byDir[dir][pid]...)
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

func listLogs(dir string) map[int][]string {
	byPID := map[int][]string{}
	entries, _ := files.ReadDir(dir) // one that cannot be listed has none
	for _, entry := range entries {
		if pid, isLog := runtimes.V8LogPID(PlainName(entry.Name())); isLog {
			byPID[pid] = append(byPID[pid], filepath.Join(dir, entry.Name()))
		}
	}
	return byPID
}

// MaxFoundRegions is the limit for a file that the user has not named. Anyone may have
// put it there, and it must not be able to use up the memory.
const MaxFoundRegions = 8_000_000

// LogsBeside returns the paths of the logs that may go with a dump on disk.
func LogsBeside(in *files.Content) []string {
	pid, isJitdump := jitdump.PID(in.Data)
	if !isJitdump || in.Info == nil {
		return nil
	}
	return new(LogIndex).In(filepath.Dir(in.Name), pid, runtimes.PIDInName(in.Name))
}

// JoinLogs adds those of the logs at paths that are from the dump's run. They are closed with it.
func (d *File) JoinLogs(ctx context.Context, paths []string) error {
	var logs []*dump.Dump
	for _, path := range paths {
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || !MayHaveLogs(d.Dump) {
			continue
		}
		logged, err := Input(ctx, files.Input{Path: path}, dump.ReadOptions{MaxRegions: MaxFoundRegions})
		if err != nil {
			d.Warnings.Add(diag.KindUnreadable, diag.Place{}, "V8's log cannot be used: "+err.Error())
			continue
		}
		d.Content.Adopt(logged.Content)
		if logged.Format == dump.V8Log {
			logs = append(logs, logged.Dump)
		}
	}
	used := v8log.Join(d.Dump, logs)
	for _, logged := range logs {
		if len(logged.Regions) > 0 && !slices.Contains(used, logged) {
			d.Warnings.AddNote(diag.KindLeftover, diag.Place{}, logged.Path+" is from another run, and is not used")
		}
	}
	return ctx.Err()
}
