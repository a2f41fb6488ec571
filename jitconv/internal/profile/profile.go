// Package profile makes pprof profiles with named JIT frames, from a recording
// or from another profile, and writes them as protocol buffers or folded stacks.
package profile

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"

	pprof "github.com/google/pprof/profile"
	"github.com/klauspost/compress/gzip"
	"golang.org/x/sys/unix"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
	"github.com/jitconv/jitconv/jitconv/internal/recording/replay"
)

// Options say where symbols are, and what to write.
type Options struct {
	replay.Options
	Shape
	// Inline adds the lines of native code, and the functions inlined into it.
	Inline bool
	// Event is the only one to use, unless it is empty.
	Event  string
	Folded bool
}

// A result is a named profile, and what it was made from.
type result struct {
	*pprof.Profile
	// samples takes the place of those in Profile, unless it is nil.
	samples *samples
	// generated holds the locations in JIT code.
	generated []*pprof.Location
	perm      fs.FileMode
	inputs    []*files.Content
	report    *replay.Report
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
	read := fromProfile
	err = files.Guard(in.Verify, func() error {
		if perfdata.Detect(in.Data) {
			read = fromRecording
		}
		return files.CheckOutput(dst, in)
	})
	if err != nil {
		return nil, err
	}
	r, err := read(ctx, in, options)
	if err != nil {
		return nil, err
	}
	if err := r.shape(ctx, options.Shape); err != nil {
		return nil, diag.InFile(in.Name, err)
	}
	return r.report, r.write(ctx, dst, options)
}

// unpack puts the samples in the profile.
func (r *result) unpack() {
	if r.samples != nil {
		r.samples.moveTo(r.Profile)
		r.samples = nil
	}
}

func (r *result) write(ctx context.Context, dst files.Output, options Options) error {
	out, err := files.Create(dst, r.perm, r.inputs...)
	if err != nil {
		return err
	}
	defer out.Close()
	if options.Folded {
		r.unpack()
		err = writeFolded(out, r.Profile, options.Event != "")
	} else {
		err = r.writeProto(out)
	}
	if err != nil {
		return err
	}
	return out.Commit(ctx)
}

// writeProto writes the profile as pprof reads it.
func (r *result) writeProto(w io.Writer) (err error) {
	buffered := bufio.NewWriterSize(w, 64<<10)
	compressed, _ := gzip.NewWriterLevel(buffered, gzip.BestSpeed) // the level is valid
	if r.samples != nil {
		err = encodeRecording(compressed, r.Profile, r.samples)
	} else {
		err = r.WriteUncompressed(compressed)
	}
	return cmp.Or(err, compressed.Close(), buffered.Flush())
}
