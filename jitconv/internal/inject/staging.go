package inject

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/jitconv/jitconv/jitconv/internal/dump/symfile"
	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
	"github.com/jitconv/jitconv/jitconv/internal/recording/procs"
	"github.com/jitconv/jitconv/jitconv/internal/recording/replay"
)

// A staging puts the ELF files in place, and then the recording that needs them.
//
// A path that has once held an ELF file never gets other content. A file that would
// differ goes into a directory named for its build id instead. So whenever a run fails
// or is killed, every recording still finds the files that it was written for.
type staging struct {
	session   *replay.Session
	symsDir   string
	recording *perfdata.Writer

	// ledger is nil until the directory is locked.
	ledger   *ledger
	binaries []perfdata.BuildID
	paths    map[*procs.Process][]string
	// created holds what to remove if the run fails, outermost first.
	created []string
}

// lock waits for other runs that use the directory, which it creates if need be.
func (s *staging) lock(ctx context.Context) (err error) {
	for s.ledger == nil && err == nil { // a run that fails may remove the directory again
		if err = s.makeDir(s.symsDir); err == nil {
			s.ledger, err = openLedger(ctx, s.symsDir)
		}
	}
	return err
}

func (s *staging) makeDir(dir string) error {
	parent := filepath.Dir(s.symsDir)
	relative, err := filepath.Rel(parent, dir)
	if err != nil {
		return err
	}
	created, err := files.MakeDirs(parent, relative)
	s.created = append(s.created, created...)
	return err
}

func (s *staging) write(ctx context.Context, l *layout) error {
	if _, err := os.Lstat(s.symsDir); err != nil && len(l.images) == 0 {
		return nil
	}
	if err := s.lock(ctx); err != nil {
		return err
	}
	s.paths = map[*procs.Process][]string{}
	perm := s.session.Perm()
	for _, img := range l.images {
		if err := s.writeImage(ctx, img, perm); err != nil {
			return err
		}
	}
	return nil
}

func (s *staging) writeImage(ctx context.Context, img *image, perm fs.FileMode) (err error) {
	var id []byte
	if s.ledger.isUsed(img.path) {
		if id, err = buildIDOf(ctx, img); err != nil {
			return err
		}
		if err := s.moveIfTaken(img, id); err != nil {
			return err
		}
	}
	if id == nil || !holds(img.path, id) {
		if err := s.makeDir(filepath.Dir(img.path)); err != nil {
			return err
		}
		s.created = append(s.created, img.path)
		if id, err = create(ctx, img, perm); err != nil {
			return err
		}
	}
	if img.given == nil {
		s.paths[img.owner] = append(s.paths[img.owner], img.path)
	}
	s.binaries = append(s.binaries, perfdata.BuildID{Path: img.path, ID: id})
	return nil
}

// moveIfTaken gives an image a path of its own, if the usual one is for other content.
func (s *staging) moveIfTaken(img *image, id []byte) error {
	if holds(img.path, id) || s.ledger.hasHeld(img.path, id) {
		return nil
	}
	dir := fmt.Sprintf("%.*x", (perfdata.PathRoom-1)/2, id)
	img.path = filepath.Join(filepath.Dir(img.path), dir, filepath.Base(img.path))
	return s.recording.Rename(img.mentions, img.path)
}

// buildIDOf returns the build id that an image will have.
func buildIDOf(ctx context.Context, img *image) ([]byte, error) {
	if img.given != nil {
		return img.given.ELF.BuildID(), nil
	}
	return writeELF(ctx, files.Discard{}, img)
}

// create writes an image, and returns its build id.
func create(ctx context.Context, img *image, perm fs.FileMode) ([]byte, error) {
	if img.given != nil {
		return img.given.ELF.BuildID(), files.LinkOrCopy(ctx, img.given.Path, img.path)
	}
	out, err := files.Create(files.Output{Path: img.path}, perm)
	if err != nil {
		return nil, err
	}
	defer out.Close()
	id, err := writeELF(ctx, out, img)
	if err != nil {
		return nil, err
	}
	return id, out.Commit(ctx)
}

// holds reports whether the file at path is one of ours with a build id.
func holds(path string, id []byte) bool {
	f, err := files.OpenFile(path, os.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK)
	if err != nil {
		return false
	}
	defer f.Close()
	existing, err := symfile.Open(f)
	return err == nil && len(id) > 0 && bytes.Equal(existing.BuildID(), id)
}

// commit publishes the recording, and clears away what only the one that it replaces used.
func (s *staging) commit(ctx context.Context, out *files.Draft, path string) error {
	if s.ledger == nil {
		return out.Commit(ctx)
	}
	var replaced user
	own := user{Files: s.ledger.names(s.binaries)}
	if info, err := out.Info(); err == nil && !out.IsStream() {
		own.Inode, replaced = files.IDOf(info).Inode, s.ledger.userAt(ctx, path)
	}
	if err := s.ledger.add(ctx, own); err != nil {
		return err
	}
	if out.IsStream() { // whose reader may be slow, and may use the files as soon as it has read of them
		s.created = nil
		s.close()
		return out.Commit(ctx)
	}
	if err := out.Commit(ctx); err != nil {
		_ = s.ledger.remove(own) // an entry too many only keeps files
		return err
	}
	s.created = nil
	s.ledger.retire(replaced)
	return nil
}

func (s *staging) close() {
	for _, path := range slices.Backward(s.created) {
		_ = files.Remove(path) // it may never have been published
	}
	s.created = nil
	if s.ledger != nil {
		s.ledger.close()
		s.ledger = nil
	}
}
