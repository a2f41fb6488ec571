package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
)

// ErrSkipped is the class of the errors for files that a walk leaves out on purpose.
var ErrSkipped = errors.New("skipped")

func skipped(why string) error { return diag.Errorf(ErrSkipped, "skipped, because %s", why) }

var errIrregular = skipped("it is no regular file")

// A Tree is the files below a path, with each tar file among them taken for a directory.
// Archives are unpacked into a private, temporary directory, which mirrors the tree.
type Tree struct {
	// Root is where the path lies on disk. It may be a single file, or none.
	Root string

	// top is the directory or archive that scratch stands for. scratch is empty until it is needed.
	top, scratch string
	keep         func(name string) bool
	problems     []problem
	// archives holds the directories of the archives that a walk has met on disk.
	// unpacked also has those of the root and of the archives within others.
	archives, unpacked []string
	inputs             []*Content
}

// OpenTree opens a directory, a tar file, a path through a tar file, or any other file.
// keep, unless it is nil, chooses by their base names the members that are unpacked.
func OpenTree(ctx context.Context, path string, keep func(name string) bool) (*Tree, error) {
	t := &Tree{Root: path, top: path, keep: func(string) bool { return true }}
	archive, member := archiveOn(path)
	if keep != nil {
		t.keep = func(name string) bool { return keep(name) || name == filepath.Base(member) }
	}
	if archive == "" {
		return t, nil
	}
	t.top = archive
	dir, err := t.unpack(ctx, archive)
	if err != nil {
		t.Close()
		return nil, err
	}
	t.Root = filepath.Join(dir, member)
	return t, nil
}

// archiveOn splits a path at the tar file that it names or leads through. archive is empty if there is none.
func archiveOn(path string) (archive, member string) {
	info, err := os.Stat(path)
	for errors.Is(err, unix.ENOTDIR) {
		path = filepath.Clean(path)
		if info, err = os.Stat(path); err != nil {
			path, member = filepath.Dir(path), filepath.Join(filepath.Base(path), member)
		}
	}
	if err == nil && info.Mode().IsRegular() && (LooksLikeArchive(path) || IsTar(Head(path))) {
		return filepath.Clean(path), member
	}
	return "", ""
}

// IsTree reports whether a path is a directory or a tar file, or leads through a tar file.
func IsTree(path string) bool {
	archive, _ := archiveOn(path)
	return archive != "" || IsDir(path)
}

// IsDir reports whether a path leads to a directory on disk.
func IsDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// IsDir reports whether the root is a directory, as that of an archive is.
func (t *Tree) IsDir() bool { return IsDir(t.Root) }

// unpack returns the directory that stands for an archive.
func (t *Tree) unpack(ctx context.Context, archive string) (dir string, err error) {
	if t.scratch == "" {
		if t.scratch, err = os.MkdirTemp(absolute(os.TempDir()), "jitconv-"); err != nil {
			return "", describeScratch(err)
		}
	}
	relative, _ := filepath.Rel(t.top, archive) // the walk stays below top
	dir = filepath.Join(t.scratch, relative)
	u, err := unpack(ctx, archive, dir, t.keep)
	if err != nil {
		os.RemoveAll(dir) // to leave room for the next archive
		return "", cmp.Or(ctx.Err(), diag.InFile(archive, err))
	}
	info, _ := os.Stat(archive) // one that is gone needs no protection
	t.problems, t.inputs = u.problems, append(t.inputs, &Content{Name: archive, Info: info})
	t.unpacked = append(t.unpacked, u.archives...)
	return dir, nil
}

func absolute(path string) string {
	abs, _ := filepath.Abs(path)
	return cmp.Or(abs, path)
}

// Close removes what was unpacked. A [Content] that is open stays readable.
func (t *Tree) Close() error { return os.RemoveAll(t.scratch) }

// A Visitor is told of a file on disk, or else of an error whose text is fit to show.
type Visitor func(path string, info fs.FileInfo, err error)

// Walk visits, in lexical order, each file below the root whose base name is wanted. It lists
// each directory once. Links to files count. Links to directories are not followed, so there are
// no loops, and nothing is opened that could block.
//
// visit gets an error for each directory or archive that cannot be read, and an [ErrSkipped]
// for each wanted file or archive that is left out. A tree is walked only once.
func (t *Tree) Walk(ctx context.Context, wanted func(name string) bool, visit Visitor) error {
	t.visitProblems(t.Root, wanted, visit)
	if !t.IsDir() {
		return nil
	}
	t.walk(ctx, t.Root, wanted, visit)
	return ctx.Err()
}

// visitProblems tells what the archive that was unpacked last lacks below dir.
func (t *Tree) visitProblems(dir string, wanted func(name string) bool, visit Visitor) {
	for _, p := range t.problems {
		name := filepath.Base(p.path)
		isBelow := strings.HasPrefix(p.path, dir+"/") && (wanted(name) || LooksLikeArchive(name))
		if isAround := strings.HasPrefix(dir+"/", p.path+"/"); isBelow || isAround {
			visit(p.path, nil, t.ShowError(p.err))
		}
	}
}

func (t *Tree) walk(ctx context.Context, dir string, wanted func(name string) bool, visit Visitor) {
	entries, err := ReadDir(dir)
	if err != nil {
		visit(dir, nil, t.ShowError(diag.InFile(dir, err)))
	}
	for _, entry := range entries {
		name, path := entry.Name(), filepath.Join(dir, entry.Name())
		switch {
		case ctx.Err() != nil:
			return
		case entry.IsDir():
			t.walk(ctx, path, wanted, visit)
		case strings.HasPrefix(name, "._"): // macOS keeps a file's attributes under such a name
		case wanted(name) || LooksLikeArchive(name) || isPackedOtherwise(name, wanted):
			if err := t.visitFile(ctx, path, wanted, visit); err != nil {
				visit(path, nil, t.ShowError(err))
			}
		}
	}
}

// isPackedOtherwise reports whether a name is that of an archive, or of a wanted file, in a format that is not read.
func isPackedOtherwise(name string, wanted func(name string) bool) bool {
	switch suffix := filepath.Ext(name); suffix {
	case ".zip", ".7z", ".rar":
		return true
	case ".lz4", ".lz", ".lzma", ".lzo", ".br", ".Z":
		plain := strings.TrimSuffix(name, suffix)
		return wanted(plain) || LooksLikeArchive(plain)
	}
	return false
}

func (t *Tree) visitFile(ctx context.Context, path string, wanted func(name string) bool, visit Visitor) error {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return diag.InFile(path, skipped("it is a broken link, or cannot be reached: "+errors.Unwrap(err).Error()))
	case !info.Mode().IsRegular():
		return diag.InFile(path, errIrregular)
	case isPackedOtherwise(filepath.Base(path), wanted):
		return diag.InFile(path, skipped("only tar, gzip, zstd, xz and bzip2 are read; unpack it first"))
	case !LooksLikeArchive(path):
		visit(path, info, nil)
		return nil
	case t.IsUnpacked(path):
		return diag.InFile(path, skipped("it is only a link to another member"))
	}
	dir, err := t.unpack(ctx, path)
	if err != nil {
		return err
	}
	t.archives = append(t.archives, dir)
	t.visitProblems(dir, wanted, visit)
	t.walk(ctx, dir, wanted, visit)
	return nil
}

// Sole returns the root if that is a file, or else the only wanted file below it, which messages call
// by a noun. The warnings are the walk's errors.
func (t *Tree) Sole(ctx context.Context, noun string, wanted func(name string) bool) (string, []diag.Warning, error) {
	var paths []string
	var warnings []diag.Warning
	err := t.Walk(ctx, wanted, func(path string, _ fs.FileInfo, err error) {
		if err != nil {
			warnings = append(warnings, WarningOf(err))
		} else {
			paths = append(paths, path)
		}
	})
	switch {
	case err != nil:
	case !t.IsDir():
		return t.Root, warnings, nil
	case len(paths) == 1:
		return paths[0], warnings, nil
	case len(paths) > 1:
		err = fmt.Errorf("it holds more than one %s; name one, such as %s", noun, diag.List(paths))
	case len(warnings) > 0:
		err = diag.Errorf(fs.ErrNotExist, "it holds no %s that can be read: %s", noun, warnings[0].Message)
	default:
		err = diag.Errorf(fs.ErrNotExist, "it holds no %s", noun)
	}
	return "", nil, t.ShowError(diag.InFile(t.Root, err))
}

// WarningOf returns an error of a walk as a warning.
func WarningOf(err error) diag.Warning {
	if errors.Is(err, ErrSkipped) {
		return diag.NewWarning(diag.KindSkipped, "", err.Error())
	}
	return diag.NewWarning(diag.KindUnreadable, "", err.Error())
}

// Inputs stand for the archives that have been unpacked, so that no output is written over one.
func (t *Tree) Inputs() []*Content { return t.inputs }

// Archives returns the directories that stand for the archives from the root down, once it has been walked.
func (t *Tree) Archives() []string {
	isOutside := func(dir string) bool { return t.IsUnpacked(t.Root) && !strings.HasPrefix(dir+"/", t.Root+"/") }
	return slices.DeleteFunc(slices.Clone(t.unpacked), isOutside)
}

// IsUnpacked reports whether a path is that of a temporary copy.
func (t *Tree) IsUnpacked(path string) bool {
	return t.scratch != "" && strings.HasPrefix(path+"/", t.scratch+"/")
}

// Relative returns the path of a file below the root, with archives as directories.
func (t *Tree) Relative(path string) string {
	relative, _ := filepath.Rel(t.Show(t.Root), t.Show(path)) // both start alike
	return relative
}

// ArchiveSuffix ends the name of the directory that gets the outputs for an archive.
const ArchiveSuffix = ".d"

// Beside returns where the root's outputs go by default: the root itself, unless it is in an archive.
func (t *Tree) Beside() string {
	if member, isUnpacked := strings.CutPrefix(t.Root, t.scratch); isUnpacked && t.scratch != "" {
		return t.top + ArchiveSuffix + member
	}
	return t.Root
}

// OutputDir returns the relative directory that mirrors that of a file. An archive that was met
// on disk gets [ArchiveSuffix] there, so that its outputs can lie beside it.
func (t *Tree) OutputDir(path string) string {
	i := slices.IndexFunc(t.archives, func(dir string) bool { return strings.HasPrefix(path, dir+"/") })
	if i >= 0 {
		path = t.archives[i] + ArchiveSuffix + strings.TrimPrefix(path, t.archives[i])
	}
	return filepath.Dir(t.Relative(path))
}

// Show returns a text with the paths that users know in place of those of temporary copies.
func (t *Tree) Show(text string) string {
	if t.scratch == "" {
		return text
	}
	top := filepath.Clean(t.top)
	below := strings.TrimPrefix(strings.TrimSuffix(top, "/")+"/", "./")
	return strings.NewReplacer(t.scratch+"/", below, t.scratch, top).Replace(text)
}

// A shownError is an error with another text.
type shownError struct {
	error
	text string
}

func (e shownError) Error() string { return e.text }
func (e shownError) Unwrap() error { return e.error }

// ShowError is [Tree.Show] for an error. It keeps nil.
func (t *Tree) ShowError(err error) error {
	if err == nil || t.Show(err.Error()) == err.Error() {
		return err
	}
	text := t.Show(err.Error())
	if located, isLocated := errors.AsType[*diag.FileError](err); isLocated {
		located.File = t.Show(located.File)
	}
	return shownError{err, text}
}

// ShowWarnings is [Tree.Show] for warnings, which it changes in place.
func (t *Tree) ShowWarnings(warnings []diag.Warning) []diag.Warning {
	for i := range warnings {
		w := &warnings[i]
		w.File, w.Message = t.Show(w.File), t.Show(w.Message)
	}
	return warnings
}

// ReadDir is [os.ReadDir], but follows no link that another user may have planted.
func ReadDir(path string) ([]fs.DirEntry, error) {
	dir, err := OpenFile(path, os.O_RDONLY|unix.O_DIRECTORY)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	entries, err := dir.ReadDir(-1)
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries, err
}
