package record

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/inject"
	"github.com/jitconv/jitconv/jitconv/internal/native"
	"github.com/jitconv/jitconv/jitconv/internal/profile/assemble"
	"github.com/jitconv/jitconv/jitconv/internal/record/sampler"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
	"github.com/jitconv/jitconv/jitconv/internal/recording/replay"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
	"github.com/jitconv/jitconv/jitconv/internal/sourcemaps"
	"github.com/jitconv/jitconv/jitconv/internal/view/page"
)

// earlierResults returns all that lies in the directory apart from the new recording,
// each directory before its content. It fails unless a run of record has made it all.
//
// A name proves nothing, since perf.data or db.dump may be anyone's. The recording must
// have record's own command line in it, and each other file must belong to that recording.
func (d *Directory) earlierResults(ctx context.Context) (paths []string, err error) {
	run := readEarlierRun(ctx, d.Path)
	var foreign []string
	// The slash makes the walk enter a directory that the user has named through a link.
	root := d.Path + "/"
	err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == root {
			return err
		}
		if path == filepath.Clean(d.Work) {
			return fs.SkipDir
		}
		name, _ := filepath.Rel(root, path) // which it lies under
		if run.hasMade(ctx, name, entry.Type()) {
			paths = append(paths, path)
			return nil
		}
		foreign = append(foreign, name)
		if entry.IsDir() {
			return fs.SkipDir
		}
		return nil
	})
	if len(foreign) > 0 {
		return nil, refusal(d.Path, "it holds %s, which jitconv record is not known to have made; give another directory", diag.List(foreign))
	}
	return paths, err
}

// An earlierRun is what the recordings in a directory say of the run that made them.
type earlierRun struct {
	dir string
	// command is nil unless record has made the recording.
	command []string
	// start is the wall time of its first sample.
	start int64
	pids  map[int]bool
	// binaries holds the names that copies of its binaries would have.
	binaries map[string]bool
	// injected holds the build ids in the injected recording, if that is the same run's.
	injected map[string][]byte
}

func readEarlierRun(ctx context.Context, dir string) *earlierRun {
	run := &earlierRun{dir: dir, pids: map[int]bool{}, binaries: map[string]bool{}}
	recording, err := openRegular(ctx, filepath.Join(dir, Recording))
	if err != nil {
		return run
	}
	session, err := replay.Open(ctx, recording, replay.Options{})
	if err != nil {
		return run
	}
	defer session.Close()
	if !isOwnCommand(recording.CommandLine()) {
		return run
	}
	start, _ := recording.WallTime(session.Window.First)
	run.command, run.start = recording.CommandLine(), int64(start)
	for _, p := range session.Processes.All {
		run.pids[p.PID] = true
		for _, f := range p.Files {
			run.binaries[filepath.Join(native.KeptDir, session.FileOf(f.Mapping).KeptName())] = true
		}
	}
	if injected, err := openRegular(ctx, filepath.Join(dir, Injected)); err == nil {
		defer injected.Close()
		if injectedStart, _ := injected.WallTime(session.Window.First); injectedStart == start {
			run.injected = injected.BuildIDs()
		}
	}
	return run
}

// openRegular opens a recording, unless that could block.
func openRegular(ctx context.Context, path string) (*perfdata.File, error) {
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return nil, fs.ErrNotExist
	}
	return perfdata.Open(ctx, files.Input{Path: path})
}

// isOwnCommand reports whether a recording's command line is record's own, or the one that 0.2.0 gave perf.
func isOwnCommand(command []string) bool {
	isOwn := slices.Equal(command[:min(len(command), len(sampler.OwnCommand))], sampler.OwnCommand)
	return isOwn || strings.Contains(strings.Join(command, " "), Recording+" -k mono -N --buildid-all --control fd:3,4 ")
}

// hasMade reports whether the run made what has this name below its directory.
func (run *earlierRun) hasMade(ctx context.Context, name string, kind fs.FileMode) bool {
	const symsDir = Injected + ".syms"
	path := filepath.Join(run.dir, name)
	inSymsDir := name == symsDir || strings.HasPrefix(name, symsDir+"/")
	switch {
	case run.command == nil:
		return false
	case kind.IsDir():
		return name == native.KeptDir || inSymsDir && run.injected != nil
	case !kind.IsRegular():
		return false
	case inSymsDir:
		return inject.IsFileOf(path, run.injected)
	case name == Injected:
		return run.injected != nil
	case name == Profile:
		return run.isOwnProfile(ctx, path)
	case name == sourcemaps.KeptName:
		return sourcemaps.IsKept(ctx, path)
	case name == FlameGraph:
		return isOwnPage(path)
	}
	return name == Recording || run.binaries[name] || run.isOwnLog(name)
}

func (run *earlierRun) isOwnLog(name string) bool {
	pid := runtimes.PIDInName(name)
	maps := []string{fmt.Sprintf("perf-%d.map", pid), runtimes.SnapshotName(pid, runtimes.TimeInName(name))}
	_, isV8Log := runtimes.V8LogPID(name)
	return run.pids[pid] && (isV8Log || runtimes.IsJitdumpName(name) || slices.Contains(maps, name))
}

func (run *earlierRun) isOwnProfile(ctx context.Context, path string) bool {
	in, err := files.Open(ctx, files.Input{Path: path})
	if err != nil {
		return false
	}
	defer in.Close()
	p, err := assemble.Parse(in)
	return err == nil && p.TimeNanos == run.start
}

func isOwnPage(path string) bool {
	const earlierSignature = `title="Show all">jitconv</a>` // that of 0.2.0
	text, _ := os.ReadFile(path)                            // one that cannot be read has neither
	return bytes.Contains(text, []byte(page.Signature)) || bytes.Contains(text, []byte(earlierSignature))
}
