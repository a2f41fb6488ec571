package locate

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/dump/open"
	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// A Directory is what lies beside some dumps: V8's logs, and recordings. It is listed at most once,
// since a test suite may leave thousands of dumps in one. It is safe for concurrent use.
type Directory struct {
	list       func()
	logs       open.Logs
	recordings []*neighbour
}

// A neighbour is a file that is named like a recording. It is read for the first dump that may use it.
type neighbour struct {
	path      string
	mutex     sync.Mutex
	recording *Recording
	err       error
}

// GoesWithDumps reports whether a file with this name may tell more of a dump beside it.
func GoesWithDumps(name string) bool {
	_, isLog := runtimes.V8LogPID(open.PlainName(name))
	return isLog || perfdata.LooksLikeRecording(name)
}

// NewDirectory returns a directory that is listed at its first use.
func NewDirectory(path string) *Directory {
	d := &Directory{logs: open.Logs{}}
	d.list = sync.OnceFunc(func() {
		entries, _ := files.ReadDir(path) // one that cannot be listed has nothing
		for _, entry := range entries {
			d.add(filepath.Join(path, entry.Name()))
		}
	})
	return d
}

func (d *Directory) add(path string) {
	d.logs.Add(path)
	if perfdata.LooksLikeRecording(filepath.Base(path)) {
		d.recordings = append(d.recordings, &neighbour{path: path})
	}
}

// Directories holds directories by their paths. The zero value is ready.
type Directories struct{ byPath map[string]*Directory }

// At returns the directory at a path.
func (all *Directories) At(path string) *Directory {
	if all.byPath == nil {
		all.byPath = map[string]*Directory{}
	}
	if all.byPath[path] == nil {
		all.byPath[path] = NewDirectory(path)
	}
	return all.byPath[path]
}

// Add takes a file from a walk, which spares its directory another listing. It returns that directory.
func (all *Directories) Add(path string) *Directory {
	d := all.At(filepath.Dir(path))
	d.list = func() {}
	d.add(path)
	return d
}

// LogsFor returns the paths of the logs that may be from a process with any of these pids.
func (d *Directory) LogsFor(pids ...int) []string {
	d.list()
	return d.logs.For(pids...)
}

// LogsOf returns the paths of the logs that may go with a dump in the directory.
func (d *Directory) LogsOf(in *files.Content) []string {
	if pids := open.PIDsOfLogs(in); len(pids) > 0 {
		return d.LogsFor(pids...)
	}
	return nil
}

// HasRecordings reports whether any file in the directory is named like a recording.
func (d *Directory) HasRecordings() bool {
	d.list()
	return len(d.recordings) > 0
}

// NoRecording is what is missing for a dump that has nothing like a recording beside it.
const NoRecording = "no recording lies beside the dump"

// SpanOf returns the window of the recording of a dump's process, or else says what is missing.
// The only error is the context's.
func (d *Directory) SpanOf(ctx context.Context, dump *open.File) (*Span, error) {
	d.list()
	// A rewritten copy has its original's samples, or else is left over from an earlier original.
	var fitting []*Recording
	var causes []string
	for _, wantsCopies := range []bool{false, true} {
		for _, n := range d.recordings {
			if perfdata.IsInjected(filepath.Base(n.path)) != wantsCopies {
				continue
			}
			if recording, err := n.recordingOf(ctx, dump); recording != nil {
				fitting = append(fitting, recording)
			} else if err != nil {
				causes = append(causes, err.Error())
			}
		}
		if len(fitting)+len(causes) > 0 {
			break
		}
	}
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case len(fitting) == 0 && len(causes) == 0:
		return &Span{Missing: NoRecording}, nil
	case len(fitting) == 0:
		return &Span{Missing: diag.List(causes)}, nil
	case slices.ContainsFunc(fitting, fitting[0].disagreesWith):
		var paths []string
		for _, recording := range fitting {
			paths = append(paths, recording.name)
		}
		return &Span{Missing: "several recordings of its process cover different times: " + diag.List(paths)}, nil
	}
	return fitting[0].SpanOf(dump.Dump)
}

// recordingOf returns the neighbour if it gives a dump its window, or else why not. It returns
// neither for a file that is no recording.
func (n *neighbour) recordingOf(ctx context.Context, dump *open.File) (*Recording, error) {
	info, err := os.Stat(n.path)
	if err != nil || !info.Mode().IsRegular() {
		return nil, nil
	}
	// Anyone can put a recording beside a dump in /tmp, and so choose which names its table lacks.
	if owner := files.Owner(info); !files.IsTrusted(owner) && owner != files.Owner(dump.Content.Info) {
		return nil, fmt.Errorf("%s belongs to %s, and the dump does not", n.path, files.UserName(owner))
	}
	recording, err := n.read(ctx)
	if errors.Is(err, diag.ErrFormat) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if err := recording.check(dump); err != nil {
		return nil, diag.InFile(n.path, err)
	}
	return recording, nil
}

func (n *neighbour) read(ctx context.Context) (*Recording, error) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	if n.recording != nil || n.err != nil {
		return n.recording, n.err
	}
	// A large file of another kind is not worth decompressing.
	if head := files.Head(n.path); len(head) > 0 && !perfdata.Detect(head) {
		return nil, diag.ErrFormat
	}
	recording, warnings, err := readRecording(ctx, files.Input{Path: n.path})
	if ctx.Err() != nil { // a later call may have more time
		return nil, ctx.Err()
	}
	if n.recording, n.err = recording, err; err == nil {
		for _, w := range warnings {
			recording.notes = append(recording.notes, w.NoteIf(true))
		}
	}
	return recording, err
}
