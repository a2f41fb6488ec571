package convert

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/dump/open"
	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/recording/locate"
	"github.com/jitconv/jitconv/jitconv/internal/sourcemaps"
)

// IsNeeded reports whether a file with this name may play a part in a conversion.
func IsNeeded(name string) bool {
	return open.LooksLikeInput(name) || locate.GoesWithDumps(name) || name == sourcemaps.KeptName
}

// Found is a dump or a map in a tree, or else something that may hold one and cannot be read.
type Found struct {
	// Path is where it lies on disk, and Dir is what lies beside it.
	Path string
	Dir  *locate.Directory
	Err  error
	size int64
}

// errNoInputs is why an archive is skipped in which nothing is found.
var errNoInputs = diag.Errorf(files.ErrSkipped, "skipped, because it holds no dump or map")

// List accounts for each file in a tree that looks like a dump, a map or an archive. A root that
// is a file counts whatever its name. The list is incomplete if ctx ends.
func List(ctx context.Context, tree *files.Tree) (all []Found) {
	var directories locate.Directories
	_ = tree.Walk(ctx, IsNeeded, func(path string, info fs.FileInfo, err error) {
		name := filepath.Base(path)
		switch isInput := open.LooksLikeInput(name); {
		case err == nil && isInput:
			all = append(all, Found{Path: path, Dir: directories.Add(path), size: info.Size()})
		case err == nil:
			directories.Add(path)
		case isInput || !IsNeeded(name) || !errors.Is(err, files.ErrSkipped):
			all = append(all, Found{Path: path, Err: err})
		}
	})
	if !tree.IsDir() {
		return append(all, foundAtRoot(tree))
	}
	return append(all, emptyArchives(tree, all)...)
}

func foundAtRoot(tree *files.Tree) Found {
	info, err := os.Stat(tree.Root)
	if err == nil && !info.Mode().IsRegular() {
		err = errors.New("not a regular file; convert a pipe by itself")
	}
	if err != nil {
		return Found{Path: tree.Root, Err: diag.InFile(tree.Show(tree.Root), err)}
	}
	return Found{Path: tree.Root, Dir: locate.NewDirectory(filepath.Dir(tree.Root)), size: info.Size()}
}

// emptyArchives returns the archives of a tree that nothing in found is from.
func emptyArchives(tree *files.Tree, found []Found) (empty []Found) {
	isAbove := map[string]bool{}
	for _, f := range found {
		for path := f.Path; !isAbove[path]; path = filepath.Dir(path) {
			isAbove[path] = true
		}
	}
	for _, archive := range tree.Archives() {
		if !isAbove[archive] {
			empty = append(empty, Found{Path: archive, Err: diag.InFile(tree.Show(archive), errNoInputs)})
		}
	}
	return empty
}
