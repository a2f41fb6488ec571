package locate

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/dump/open"
	"github.com/jitconv/jitconv/jitconv/internal/dump/resolve"
	"github.com/jitconv/jitconv/jitconv/internal/files"
)

// A Hint is a file, a directory or an archive that the user named.
type Hint struct {
	Path string
	// PID is the process that a file is for, or 0 to work that out.
	PID int
}

// Options say where symbols are, beyond the usual places.
type Options struct {
	Symbols []Hint
	// Table gives the options for a dump whose times cannot be used.
	Table func(*dump.Dump) (resolve.Options, error)
	// IsAnothers is set if Symbols is for several recordings. It tells the files that are for another one.
	IsAnothers func(path string) bool

	shared *listings
}

// A Shelf holds the files that have been opened, and the problems met on the way.
type Shelf struct {
	opened []*Source
	byFile map[files.ID]*Source
	byPath map[string]attempt

	// given holds the user's trees, which listings has opened and release closes.
	given       []*listing
	listings    *listings
	release     func()
	directories Directories

	warnings []diag.Warning
	warned   map[diag.Warning]bool
}

func newShelf(options Options) *Shelf {
	release := options.ShareTrees()
	return &Shelf{
		byFile: map[files.ID]*Source{}, byPath: map[string]attempt{}, warned: map[diag.Warning]bool{},
		listings: options.shared, release: release,
	}
}

func (s *Shelf) warn(kind diag.Kind, file, message string) {
	s.add(diag.NewWarning(kind, file, message))
}

func (s *Shelf) add(w diag.Warning) {
	if !s.warned[w] {
		s.warned[w] = true
		s.warnings = append(s.warnings, w)
	}
}

// open reads a file that the user has named.
func (s *Shelf) open(ctx context.Context, path string) (*Source, error) {
	src, err := s.read(ctx, path, dump.MaxRegions)
	if err == nil {
		src.named = true
	}
	return src, err
}

// read reads a file once, however many paths lead to it.
func (s *Shelf) read(ctx context.Context, path string, limit int) (*Source, error) {
	if info, err := os.Stat(path); err == nil && s.byFile[files.IDOf(info)] != nil && files.CheckLinks(path) == nil {
		return s.byFile[files.IDOf(info)], nil
	}
	file, err := open.Input(ctx, files.Input{Path: path}, dump.ReadOptions{MaxRegions: limit})
	if err != nil {
		return nil, err
	}
	if err := file.CheckAddresses(); err != nil {
		file.Content.Close()
		return nil, err
	}
	src := &Source{File: *file, trustedUntil: math.MaxUint64}
	s.opened = append(s.opened, src)
	if info := src.Content.Info; info != nil {
		s.byFile[files.IDOf(info)] = src
	}
	return src, nil
}

// try opens a path that was only guessed. It returns neither a source nor an error if
// no regular file is there.
func (s *Shelf) try(ctx context.Context, path string) (*Source, error) {
	if outcome, tried := s.byPath[path]; tried {
		return outcome.src, outcome.err
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil, nil
	}
	src, err := s.read(ctx, path, open.MaxFoundRegions)
	if errors.Is(err, diag.ErrLimit) {
		err = fmt.Errorf("%w; name it with --symbols if it is genuine", err)
	}
	if err != nil && ctx.Err() == nil {
		s.warn(diag.KindUnreadable, "", err.Error())
	}
	s.byPath[path] = attempt{src, err}
	return src, err
}

type attempt struct {
	src *Source
	err error
}

// InUse returns the files that are in use.
func (s *Shelf) InUse() []*Source { return filter(s.opened, (*Source).inUse) }

// Contents returns the files that have been opened so far.
func (s *Shelf) Contents() []*files.Content {
	contents := make([]*files.Content, len(s.opened))
	for i, src := range s.opened {
		contents[i] = src.Content
	}
	for _, given := range s.given {
		contents = append(contents, given.Inputs()...)
	}
	return contents
}

// Close releases the files.
func (s *Shelf) Close() error {
	defer s.release()
	var errs []error
	for _, src := range s.opened {
		errs = append(errs, src.Content.Close())
	}
	return errors.Join(errs...)
}

func filter[E any](all []E, keep func(E) bool) (kept []E) {
	for _, e := range all {
		if keep(e) {
			kept = append(kept, e)
		}
	}
	return kept
}
