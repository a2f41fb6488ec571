package inject

import (
	"context"
	"encoding/hex"
	"path/filepath"

	"github.com/google/renameio/v2"

	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
)

// fillCache enters files into perf's build-id cache, in perf's layout:
// PATH/ID/elf holds the file, and .build-id/I/D links to its directory.
func fillCache(ctx context.Context, cache string, binaries []perfdata.BuildID) error {
	if cache == "" {
		return nil
	}
	for _, binary := range binaries {
		id := hex.EncodeToString(binary.ID)
		entry, links := filepath.Join(".", binary.Path, id), filepath.Join(".build-id", id[:2])
		for _, dir := range []string{entry, links} {
			if _, err := files.MakeDirs(cache, dir); err != nil {
				return err
			}
		}
		if err := files.LinkOrCopy(ctx, binary.Path, filepath.Join(cache, entry, "elf")); err != nil {
			return err
		}
		if err := renameio.Symlink(filepath.Join("..", "..", entry), filepath.Join(cache, links, id[2:])); err != nil {
			return err
		}
	}
	return nil
}
