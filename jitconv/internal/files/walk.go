package files

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
)

// Walk calls visit, in lexical order, for each regular file under root whose
// base name is wanted, and with an error for each directory that it cannot
// read. Links to files count. Links to directories are not followed, so there
// are no loops, and nothing is opened that could block.
func Walk(ctx context.Context, root string, wanted func(name string) bool, visit func(path string, info fs.FileInfo, err error)) error {
	entries, err := ReadDir(root)
	if err != nil {
		visit(root, nil, diag.InFile(root, err))
	}
	for _, entry := range entries {
		if err := ctx.Err(); err != nil {
			return err
		}
		path := filepath.Join(root, entry.Name())
		if entry.IsDir() {
			if err := Walk(ctx, path, wanted, visit); err != nil {
				return err
			}
		} else if wanted(entry.Name()) {
			if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
				visit(path, info, nil)
			}
		}
	}
	return nil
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
