// Package fleet finds the recordings among several inputs, trees and archives, and works on them in parallel.
package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
)

// A Fleet is the recordings that some inputs hold. Close it to remove what was unpacked.
type Fleet struct {
	// Name is what messages call the inputs.
	Name string
	// Members is in the order of the inputs, and within a tree in that of the paths.
	Members []*Member
	// Skipped tells of each file that looks like a recording, and is left out.
	Skipped []diag.Warning
	// Given describes the inputs and the members, which no output may replace.
	Given []*files.Content
	// IsSingle is set if the input is one file, or a directory that holds only its perf.data.
	IsSingle bool

	trees []*files.Tree
	// seen holds the real path of each member.
	seen map[string]bool
}

// A Member is one recording, or a profile that the user has named.
type Member struct {
	// Input is where it lies on disk. Name is its path as the user knows it.
	Input files.Input
	Name  string
	// Err is set if it has failed before any work began.
	Err error
	// Tree rewrites the temporary paths in what is said of it.
	*files.Tree
	// home is the directory for an output that goes beside it. That lies in or below top.
	home, top string
	// header is what a look at the start of the file has told.
	header header
}

// Single returns a fleet of one file or stream, of the perf.data in a directory, or of an archive's only recording.
func Single(ctx context.Context, in files.Input) (*Fleet, error) {
	only := &Member{Input: in, Name: in.Name(), Tree: new(files.Tree)}
	f := &Fleet{Name: only.Name, Members: []*Member{only}, IsSingle: true}
	if in.Reader != nil {
		return f, nil
	}
	tree, err := files.OpenTree(ctx, in.Path, nil)
	if err != nil {
		return nil, err
	}
	only.Tree, f.trees, f.Given = tree, []*files.Tree{tree}, tree.Inputs()
	if only.Input.Path, f.Skipped, err = perfdata.Find(ctx, tree); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

// HoldsOne reports whether a path is a file, or a directory that holds only its perf.data. An archive is neither.
func HoldsOne(ctx context.Context, path string) bool {
	if !files.IsDir(path) {
		return !files.IsTree(path) || perfdata.LooksLikeRecording(filepath.Base(path))
	}
	if _, err := os.Stat(filepath.Join(path, perfdata.UsualName)); err != nil {
		return false
	}
	f, err := Find(ctx, []string{path})
	if err != nil {
		return true // whoever opens the recording says what is wrong
	}
	defer f.Close()
	return f.IsSingle
}

// Find lists the files among paths, and the recordings in the directories and archives.
func Find(ctx context.Context, paths []string) (*Fleet, error) {
	if len(paths) == 0 {
		return nil, errors.New("no input was given")
	}
	f := &Fleet{Name: diag.List(paths), seen: map[string]bool{}}
	for _, path := range paths {
		f.addInput(ctx, path)
	}
	f.skipDerived()
	if err := ctx.Err(); err != nil || len(f.Members) == 0 {
		f.Close()
		return nil, cmp.Or(err, f.errNone())
	}
	if only := f.Members[0]; len(paths) == 1 && len(f.Members) == 1 {
		isUsual := only.Input.Path == filepath.Join(paths[0], perfdata.UsualName)
		f.IsSingle = isUsual || !only.IsDir()
	}
	return f, nil
}

// Missed returns those of Skipped that are no notes: the files that may hold recordings which cannot be read.
func (f *Fleet) Missed() []diag.Warning {
	return slices.DeleteFunc(slices.Clone(f.Skipped), func(w diag.Warning) bool { return w.Note })
}

func (f *Fleet) errNone() error {
	text := "no recording was found"
	if len(f.Skipped) > 0 {
		text += "; " + f.Skipped[0].String()
	}
	return fmt.Errorf("%s: %w", f.Name, diag.Errorf(diag.ErrFormat, "%s", text))
}

func (f *Fleet) addInput(ctx context.Context, input string) {
	tree, err := files.OpenTree(ctx, input, nil)
	if err != nil {
		f.add(&Member{Input: files.Input{Path: input}, Name: input, Err: err, Tree: new(files.Tree)})
		return
	}
	f.trees = append(f.trees, tree)
	top := filepath.Clean(tree.Beside())
	if !tree.IsDir() {
		top = filepath.Dir(top)
	}
	anyName := func(string) bool { return true }
	_ = tree.Walk(ctx, anyName, func(path string, _ fs.FileInfo, err error) { // Find looks at the context
		m := &Member{Input: files.Input{Path: path}, Name: tree.Show(path), Err: err, Tree: tree, top: top}
		m.home = filepath.Join(top, tree.OutputDir(path))
		f.consider(m)
	})
	if !tree.IsDir() {
		f.add(&Member{
			Input: files.Input{Path: tree.Root}, Name: input, Tree: tree, home: top, top: top, header: peek(tree.Root),
		})
	}
	f.Given = append(f.Given, tree.Inputs()...)
}

// consider adds a file in a tree, if that is a recording.
func (f *Fleet) consider(m *Member) {
	name := filepath.Base(m.Name)
	switch {
	case errors.Is(m.Err, files.ErrSkipped):
		if mayHoldRecording(name) {
			f.Skipped = append(f.Skipped, files.WarningOf(m.Err))
		}
	case m.Err != nil:
		f.add(m)
	case isRecording(m.Input.Path):
		m.header = peek(m.Input.Path)
		if why := whyNoInput(m); why != "" {
			f.skip(m, why)
		} else {
			f.add(m)
		}
	}
}

func (f *Fleet) skip(m *Member, why string) {
	f.Skipped = append(f.Skipped, diag.NewWarning(diag.KindSkipped, m.Name, "skipped, because "+why).NoteIf(true))
}

// add adds a member, unless another path has led to the same file.
func (f *Fleet) add(m *Member) {
	path := absolute(m.Show(resolved(m.Input.Path)))
	if f.seen[path] {
		return
	}
	f.seen[path] = true
	f.Members = append(f.Members, m)
	if info, err := os.Stat(m.Input.Path); err == nil {
		f.Given = append(f.Given, &files.Content{Name: m.Name, Info: info})
	}
}

// resolved returns a path without symbolic links. That of a missing file stays as it is.
func resolved(path string) string {
	plain, _ := filepath.EvalSymlinks(path)
	return cmp.Or(plain, path)
}

func absolute(path string) string {
	abs, _ := filepath.Abs(path)
	return cmp.Or(abs, path)
}

// Close removes what was unpacked.
func (f *Fleet) Close() {
	for _, tree := range f.trees {
		_ = tree.Close() // it lies in the directory for temporary files
	}
}
