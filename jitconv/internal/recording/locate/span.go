package locate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/dump/open"
	"github.com/jitconv/jitconv/jitconv/internal/dump/resolve"
	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
	"github.com/jitconv/jitconv/jitconv/internal/recording/procs"
)

// A Recording is what a table needs to know of one: its window and its processes. It holds no open
// file, and is safe for concurrent use.
type Recording struct {
	name string
	// source is the file on disk, which may be an archive.
	source *files.Content
	finder *Finder
	// notes are the problems of a recording that the user has not named.
	notes []diag.Warning
}

// ReadRecording reads a recording that the user has named, and returns its warnings too.
func ReadRecording(ctx context.Context, src files.Input) (*Recording, []diag.Warning, error) {
	if src.Reader != nil {
		return readRecording(ctx, src)
	}
	tree, err := files.OpenTree(ctx, src.Path, perfdata.LooksLikeRecording)
	if err != nil {
		return nil, nil, err
	}
	defer tree.Close()
	path, problems, err := perfdata.Find(ctx, tree)
	if err != nil {
		return nil, nil, err
	}
	r, warnings, err := readRecording(ctx, files.Input{Path: path})
	if err == nil && tree.IsUnpacked(path) {
		r.name, r.source = tree.Show(r.name), tree.Inputs()[0]
	}
	return r, tree.ShowWarnings(append(problems, warnings...)), tree.ShowError(err)
}

func readRecording(ctx context.Context, src files.Input) (*Recording, []diag.Warning, error) {
	file, err := perfdata.Open(ctx, src)
	if err != nil {
		return nil, nil, err
	}
	defer file.Close() // its header stays readable
	var window *Window
	var processes *procs.Tracker
	err = files.Guard(file.Content.Verify, func() (err error) {
		window, processes, err = Survey(ctx, file, func(*perfdata.Record) {})
		return err
	})
	if err == nil && window.Last == 0 {
		err = diag.InFile(src.Name(), diag.Errorf(diag.ErrNoTimes, "the recording has no samples with times"))
	}
	if err != nil {
		return nil, file.Warnings.List(), err
	}
	r := &Recording{name: file.Content.Name, source: file.Content, finder: NewFinder(window, processes.All, Options{})}
	return r, file.Warnings.List(), nil
}

func (r *Recording) disagreesWith(other *Recording) bool {
	a, b := r.finder.window, other.finder.window
	return a.First != b.First || a.Last != b.Last
}

// check returns why the recording cannot give a dump its window. A pid is not enough, since pids
// repeat: the dump must fit a process as it must to name that process's samples.
func (r *Recording) check(d *open.File) error {
	src := &Source{File: *d}
	var why error
	for _, s := range r.finder.claimants(src) {
		err := r.checkProcess(src, s)
		if err == nil {
			return nil
		}
		why = cmp.Or(why, err)
	}
	return cmp.Or(why, errors.New("the dump's process is not in it"))
}

func (r *Recording) checkProcess(src *Source, s *Symbols) error {
	f, p := r.finder, s.Process
	start, end, c, err := f.window.bounds(src.Dump)
	misfit := f.checkFit(src, s)
	switch {
	case err != nil:
	case src.Format == dump.OProfile:
		if born, _ := f.window.recording.WallTime(p.Birth); p.Birth != 0 && src.Opened+dump.Second < born {
			misfit = fmt.Errorf("it begins before process %d did", p.PID)
		}
	default:
		_, err = f.clockOf(src, s)
		misfit = cmp.Or(misfit, checkTimes(src, c.clock, p))
	}
	switch {
	case err != nil && (misfit == nil || errors.Is(err, errOtherClock)):
		return err
	case misfit != nil:
		return fmt.Errorf("the dump is from another run, since %w", misfit)
	case len(src.Regions) > 0 && c.clock.Time(src.Regions[0].Time) > end:
		return errors.New("its samples end before the dump's first code")
	case src.Format == dump.OProfile && len(src.Regions) > 0 && slices.Max(resolve.Deaths(src.Dump)) < start:
		return errors.New("all of the dump's code was unloaded before its samples")
	}
	return nil
}

// A Span is a recording's window as one dump sees it. Its methods take nil for none that was looked for.
type Span struct {
	// Recording is its name. It is empty if none was found, and Missing then says why.
	Recording, Missing string
	// Source is the file that no output may replace.
	Source *files.Content
	// Clock converts the dump's times to those of Start and End.
	Start, End uint64
	Clock      dump.Clock

	notes []diag.Warning
}

// SpanOf returns the window for a dump, whether that is of a recorded process or not.
func (r *Recording) SpanOf(d *dump.Dump) (*Span, error) {
	start, end, c, err := r.finder.window.bounds(d)
	if err != nil {
		return nil, fmt.Errorf("its times cannot be compared with those of %s: %w", r.name, err)
	}
	c.report(d)
	return &Span{Recording: r.name, Source: r.source, Start: start, End: end, Clock: c.clock, notes: r.notes}, nil
}

// IsFound reports whether there is a window.
func (s *Span) IsFound() bool { return s != nil && s.Recording != "" }

// Notes returns the problems of a recording that was found, such as its being cut short.
func (s *Span) Notes() []diag.Warning {
	if s == nil {
		return nil
	}
	return s.notes
}

// Key returns a text that differs whenever the window gives a dump another table.
func (s *Span) Key(d *dump.Dump) string {
	if !s.IsFound() {
		return ""
	}
	return fmt.Sprint(s.Start, s.End, s.Clock.Time(d.First), s.Clock.Time(d.Last))
}

// Show gives the span the paths that the user knows.
func (s *Span) Show(tree *files.Tree) {
	if s != nil {
		s.Recording, s.Missing = tree.Show(s.Recording), tree.Show(s.Missing)
	}
}
