// Package perfcache reads and writes perf's build-id cache.
//
// PATH/ID is a directory that holds a binary, and .build-id/I/D links to it.
package perfcache

import (
	"context"
	"encoding/hex"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"github.com/jitconv/jitconv/jitconv/internal/files"
)

// A Cache is the directory of a cache. The empty one holds nothing.
type Cache string

// Default returns the cache that perf uses for this user.
func Default() Cache {
	if dir := os.Getenv("PERF_BUILDID_DIR"); dir != "" {
		return Cache(dir)
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return ""
	}
	return Cache(filepath.Join(home, ".debug"))
}

// The files that an entry may hold.
const (
	ELF   = "elf"
	Debug = "debug"
	VDSO  = "vdso"
)

// ByBuildID returns the path under root that stands for a build id, which is not
// empty. Directories of debug files have this layout too.
func ByBuildID(root string, id []byte) string {
	name := hex.EncodeToString(id)
	return filepath.Join(root, ".build-id", name[:2], name[2:])
}

// Path returns where the cache would have a file for a build id, or "".
func (c Cache) Path(id []byte, file string) string {
	if c == "" || len(id) == 0 {
		return ""
	}
	return filepath.Join(ByBuildID(string(c), id), file)
}

// Add enters the ELF file at an absolute path.
func (c Cache) Add(ctx context.Context, path string, id []byte) error {
	if c == "" {
		return nil
	}
	root := string(c)
	entry, link := filepath.Join(".", path, hex.EncodeToString(id)), ByBuildID("", id)
	for _, dir := range []string{entry, filepath.Dir(link)} {
		if _, err := files.MakeDirs(root, dir); err != nil {
			return err
		}
	}
	if err := files.LinkOrCopy(ctx, path, filepath.Join(root, entry, ELF)); err != nil {
		return err
	}
	return renameio.Symlink(filepath.Join("..", "..", entry), filepath.Join(root, link))
}
