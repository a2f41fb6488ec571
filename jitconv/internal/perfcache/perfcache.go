// Package perfcache reads and writes perf's build-id cache.
//
// PATH/ID is a directory that holds a binary, and .build-id/I/D links to it.
package perfcache

import (
	"cmp"
	"context"
	"encoding/hex"
	"os"
	"path/filepath"
	"slices"

	"gopkg.in/ini.v1"

	"github.com/jitconv/jitconv/jitconv/internal/files"
)

// A Cache is the directory of a cache.
type Cache string

// Defaults returns this user's caches: the one that $PERF_BUILDID_DIR names, and the
// one in perf's configuration. Without either, it is perf's own default.
func Defaults() (caches []Cache) {
	home, _ := os.UserHomeDir() // without one, only the settings count
	for _, dir := range []string{os.Getenv("PERF_BUILDID_DIR"), configured(home)} {
		if dir != "" && !slices.Contains(caches, Cache(dir)) {
			caches = append(caches, Cache(dir))
		}
	}
	if len(caches) == 0 && home != "" {
		return []Cache{Cache(filepath.Join(home, ".debug"))}
	}
	return slices.DeleteFunc(caches, func(c Cache) bool { return c == os.DevNull }) // which turns the cache off
}

// configured returns perf's buildid.dir, or "".
func configured(home string) (dir string) {
	paths := []string{"/etc/perfconfig", filepath.Join(home, ".perfconfig")}
	if only := os.Getenv("PERF_CONFIG"); only != "" {
		paths = []string{only}
	}
	options := ini.LoadOptions{Insensitive: true, AllowBooleanKeys: true}
	for _, path := range paths {
		if config, err := ini.LoadSources(options, path); err == nil {
			dir = cmp.Or(config.Section("buildid").Key("dir").String(), dir)
		}
	}
	return dir
}

// The files that an entry may hold.
const (
	ELF      = "elf"
	Debug    = "debug"
	VDSO     = "vdso"
	Kallsyms = "kallsyms"
)

// ByBuildID returns the path under root that stands for a build id, which is not
// empty. Directories of debug files have this layout too.
func ByBuildID(root string, id []byte) string {
	name := hex.EncodeToString(id)
	return filepath.Join(root, ".build-id", name[:2], name[2:])
}

// Path returns where the cache would have a file for a build id, or "".
func (c Cache) Path(id []byte, file string) string {
	if len(id) == 0 {
		return ""
	}
	return filepath.Join(ByBuildID(string(c), id), file)
}

func entryOf(path string, id []byte) string { return filepath.Join(".", path, hex.EncodeToString(id)) }

// Add enters the ELF file at an absolute path.
func (c Cache) Add(ctx context.Context, path string, id []byte) error {
	root := string(c)
	entry, link := entryOf(path, id), ByBuildID("", id)
	for _, dir := range []string{entry, filepath.Dir(link)} {
		if _, err := files.MakeDirs(root, dir); err != nil {
			return err
		}
	}
	if err := files.LinkOrCopy(ctx, path, filepath.Join(root, entry, ELF)); err != nil {
		return err
	}
	return files.Symlink(filepath.Join("..", "..", entry), filepath.Join(root, link))
}
