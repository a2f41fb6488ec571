package perfcache

import (
	"context"
	"encoding/hex"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/zeebo/xxh3"

	"github.com/jitconv/jitconv/jitconv/internal/files"
)

// loansDir has a link to each entry that Lend has made. The links lie outside the
// entries, so that perf archive does not carry them to a machine without the originals.
const loansDir = ".jitconv-loans"

// Lend is Add, for an entry that Prune may remove once the original file is gone.
func (c Cache) Lend(ctx context.Context, path string, id []byte) error {
	entry := entryOf(path, id)
	if _, err := os.Lstat(filepath.Join(string(c), entry)); err != nil { // an existing entry may be another tool's
		if _, err := files.MakeDirs(string(c), loansDir); err != nil {
			return err
		}
		loan := filepath.Join(string(c), loansDir, fmt.Sprintf("%016x", xxh3.HashString(entry)))
		if err := files.Symlink(filepath.Join("..", entry), loan); err != nil {
			return err
		}
	}
	return c.Add(ctx, path, id)
}

// Prune removes the lent entries whose originals are gone. holds reports whether the file at a
// path has a build id. A failure only leaves an entry behind.
func (c Cache) Prune(holds func(path string, id []byte) bool) {
	root, err := os.OpenRoot(string(c))
	if err != nil {
		return
	}
	defer root.Close()
	loans, _ := fs.Glob(root.FS(), loansDir+"/*")
	for _, loan := range loans {
		target, _ := root.Readlink(loan)
		entry := filepath.Join(loansDir, target)
		id, err := hex.DecodeString(filepath.Base(entry))
		if err != nil || holds(filepath.Join("/", filepath.Dir(entry)), id) {
			continue
		}
		if info, err := root.Lstat(filepath.Join(entry, ELF)); err == nil && files.HasOtherNames(info) {
			continue // the original has only been moved
		}
		link := ByBuildID("", id)
		if target, _ := root.Readlink(link); filepath.Join(filepath.Dir(link), target) == entry {
			removeWithParents(root, link)
		}
		removeWithParents(root, filepath.Join(entry, ELF))
		removeWithParents(root, loan)
	}
}

// removeWithParents removes a file, and the directories that are then empty.
func removeWithParents(root *os.Root, name string) {
	for name != "." && root.Remove(name) == nil {
		name = filepath.Dir(name)
	}
}
