package inject

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/jitconv/jitconv/elfwriter"
	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
	"github.com/jitconv/jitconv/jitconv/internal/recording/procs"
	"github.com/jitconv/jitconv/jitconv/internal/recording/replay"
)

// A staging holds the ELF files back until everything has been written.
type staging struct {
	session *replay.Session
	symsDir string

	binaries []perfdata.BuildID
	paths    map[*procs.Process][]string
	outputs  []*files.Draft
	// created holds what to remove if the run fails, outermost first.
	created []string
}

func (s *staging) write(ctx context.Context, l *layout) error {
	s.paths = map[*procs.Process][]string{}
	for _, img := range l.images {
		var id []byte
		if img.given != nil {
			id = img.given.ELF.BuildID()
		} else {
			result, err := s.writeImage(ctx, img)
			if err != nil {
				return err
			}
			id, s.paths[img.owner] = result.BuildID, append(s.paths[img.owner], img.path)
		}
		if len(id) > 0 {
			s.binaries = append(s.binaries, perfdata.BuildID{Path: img.path, ID: id})
		}
	}
	return nil
}

func (s *staging) writeImage(ctx context.Context, img *image) (*elfwriter.Result, error) {
	parent := filepath.Dir(s.symsDir)
	dir, err := filepath.Rel(parent, filepath.Dir(img.path))
	if err != nil {
		return nil, err
	}
	created, err := files.MakeDirs(parent, dir)
	s.created = append(s.created, created...)
	if err != nil {
		return nil, err
	}
	if _, err := os.Lstat(img.path); err != nil {
		s.created = append(s.created, img.path)
	}
	out, err := files.Create(files.Output{Path: img.path}, s.session.Perm(), s.session.Contents()...)
	if err != nil {
		return nil, err
	}
	// Each file that is held back takes a descriptor.
	const maxHeld = 512
	finish := out.Flush
	if len(s.outputs) < maxHeld {
		s.outputs = append(s.outputs, out)
	} else {
		defer out.Close()
		finish = func() error { return out.Commit(ctx) }
	}

	result, err := writeELF(ctx, out, img)
	if err != nil {
		return nil, err
	}
	return result, finish()
}

// commit publishes the ELF files, and then the recording that needs them.
func (s *staging) commit(ctx context.Context, recording *files.Draft) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	for _, out := range s.outputs {
		// Stopping halfway would leave an old recording with new files.
		if err := out.Commit(context.WithoutCancel(ctx)); err != nil {
			return err
		}
	}
	if !recording.IsStream() {
		ctx = context.WithoutCancel(ctx)
	}
	err := recording.Commit(ctx)
	if err == nil {
		s.created = nil
	}
	return err
}

func (s *staging) close() {
	for _, out := range s.outputs {
		out.Close()
	}
	for _, path := range slices.Backward(s.created) {
		_ = os.Remove(path) // it may never have been published
	}
}
