package locate

import (
	"context"
	"io/fs"
	"path/filepath"
	"strings"
	"sync"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/dump/open"
	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
	"github.com/jitconv/jitconv/jitconv/internal/sourcemaps"
)

// A listing is a path that the user has named, and the dumps, maps, logs and ELF files below it.
type listing struct {
	*files.Tree
	paths    []string
	warnings []diag.Warning
}

// listings opens each of the user's paths once. It is safe for concurrent use.
type listings struct {
	mutex  sync.Mutex
	byPath map[string]*listing
}

// ShareTrees has all searches with o, and with its later copies, use one listing of each directory
// and one unpacked copy of each archive, until release is called.
func (o *Options) ShareTrees() (release func()) {
	if o.shared != nil {
		return func() {}
	}
	shared := &listings{byPath: map[string]*listing{}}
	o.shared = shared
	return func() {
		for _, l := range shared.byPath {
			l.Close()
		}
	}
}

func namesCode(name string) bool {
	_, isLog := runtimes.V8LogPID(open.PlainName(name))
	return isLog || open.LooksLikeInput(name) || strings.HasSuffix(open.PlainName(name), ".elf")
}

func (all *listings) of(ctx context.Context, path string) (*listing, error) {
	all.mutex.Lock()
	defer all.mutex.Unlock()
	if l := all.byPath[path]; l != nil {
		return l, nil
	}
	isNeeded := func(name string) bool { return namesCode(name) || name == sourcemaps.KeptName }
	tree, err := files.OpenTree(ctx, path, isNeeded)
	if err != nil {
		return nil, err
	}
	l := &listing{Tree: tree}
	all.byPath[path] = l
	return l, tree.Walk(ctx, namesCode, func(path string, _ fs.FileInfo, err error) {
		if err == nil {
			l.paths = append(l.paths, path)
			return
		}
		// Few zip files in a directory have to do with a recording.
		isNamed := namesCode(filepath.Base(path))
		warning := files.WarningOf(err)
		l.warnings = append(l.warnings, warning.NoteIf(warning.Kind == diag.KindSkipped && !isNamed))
	})
}

// list opens a path that the user has named.
func (s *Shelf) list(ctx context.Context, path string) (*listing, error) {
	l, err := s.listings.of(ctx, path)
	if err != nil {
		return nil, err
	}
	s.given = append(s.given, l)
	for _, w := range l.warnings {
		s.add(w)
	}
	return l, nil
}

// Show is [files.Tree.Show] for all of the user's trees.
func (s *Shelf) Show(text string) string {
	for _, l := range s.given {
		text = l.Show(text)
	}
	return text
}

// ShowError is [Shelf.Show] for an error.
func (s *Shelf) ShowError(err error) error {
	for _, l := range s.given {
		err = l.ShowError(err)
	}
	return err
}
