package open

import (
	"context"
	"os"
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

// Logs holds the paths of V8's logs in one directory, by the pid in their names, which is 0 if there is none.
type Logs map[int][]string

// Add adds a path, if it is named like a log.
func (l Logs) Add(path string) {
	if pid, isLog := runtimes.V8LogPID(PlainName(path)); isLog {
		l[pid] = append(l[pid], path)
	}
}

// For returns the logs that may be from a process with any of these pids.
func (l Logs) For(pids ...int) []string {
	paths := slices.Clone(l[0])
	for _, pid := range pids {
		paths = append(paths, l[pid]...)
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// MaxFoundRegions is the limit for a file that the user has not named. Anyone may have
// put it there, and it must not be able to use up the memory.
const MaxFoundRegions = 8_000_000

// PIDsOfLogs returns the pids that a dump's logs may be named for. It is empty unless in is a jitdump on disk.
func PIDsOfLogs(in *files.Content) []int {
	pid, isJitdump := jitdump.PID(in.Data)
	if !isJitdump || in.Info == nil {
		return nil
	}
	return []int{pid, runtimes.PIDInName(in.Name)}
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
