// Package profile makes pprof profiles with named JIT frames, from a recording
// or from another profile, and writes them as protocol buffers or folded stacks.
package profile

import (
	"context"
	"errors"
	"io/fs"

	pprof "github.com/google/pprof/profile"
	"golang.org/x/sys/unix"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
	"github.com/jitconv/jitconv/jitconv/internal/recording/replay"
)

// Options say where symbols are, and what to write.
type Options struct {
	replay.Options
	MergeVersions bool
	// Inline adds the lines of native code, and the functions inlined into it.
	Inline bool
	// Event is the only one to use, unless it is empty.
	Event  string
	Folded bool
}

// Run reads a recording or a profile, and writes the named profile.
func Run(ctx context.Context, src files.Input, dst files.Output, options Options) (*replay.Report, error) {
	in, err := files.Open(ctx, src)
	if errors.Is(err, unix.EISDIR) {
		return nil, diag.InFile(src.Name(), perfdata.ErrDirectory)
	} else if err != nil {
		return nil, err
	}
	defer in.Close()
	var isRecording bool
	err = files.Guard(in.Verify, func() error {
		isRecording = perfdata.Detect(in.Data)
		return files.CheckOutput(dst, in)
	})
	if err != nil {
		return nil, err
	}

	write := func(p *pprof.Profile, perm fs.FileMode, inputs []*files.Content) error {
		out, err := files.Create(dst, perm, inputs...)
		if err != nil {
			return err
		}
		defer out.Close()
		if options.Folded {
			err = writeFolded(out, p, options.Event != "")
		} else {
			err = writeProto(out, p)
		}
		if err != nil {
			return err
		}
		return out.Commit(ctx)
	}
	if isRecording {
		return fromRecording(ctx, in, options, write)
	}
	return fromProfile(ctx, in, options, write)
}

// A writeFunc writes the output, which must be none of inputs.
type writeFunc func(p *pprof.Profile, perm fs.FileMode, inputs []*files.Content) error
