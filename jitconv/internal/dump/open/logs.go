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

// MayHaveLogs reports whether d is a jitdump of V8's, which its logs add to.
func MayHaveLogs(d *dump.Dump) bool {
	if d.Format != dump.Jitdump || len(d.Regions) == 0 {
		return false
	}
	r := runtimes.OfFunction(d.Name(&d.Regions[0]).View())
	return r != nil && r.Engine == runtimes.V8
}

// LogsIn returns the paths of V8's logs in a directory that may be those of a process.
func LogsIn(dir string, pids ...int) (paths []string) {
	entries, _ := files.ReadDir(dir) // one that cannot be listed has none
	for _, entry := range entries {
		pid, isLog := runtimes.V8LogPID(PlainName(entry.Name()))
		if isLog && (pid == 0 || slices.Contains(pids, pid)) {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths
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
	return LogsIn(filepath.Dir(in.Name), pid, runtimes.PIDInName(in.Name))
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
