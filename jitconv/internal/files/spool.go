package files

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
)

// Scratch returns a temporary file that has no name, and so cannot be left
// behind.
func Scratch() (*os.File, error) {
	f, err := os.CreateTemp("", "jitconv-")
	if err != nil {
		return nil, describeScratch(err)
	}
	if err := os.Remove(f.Name()); err != nil {
		f.Close()
		return nil, describeScratch(err)
	}
	return f, nil
}

func describeScratch(err error) error {
	return diag.InFile("temporary file in "+os.TempDir()+" (set TMPDIR to use another place)", err)
}

// A spoolWriter stops at cancellation and at a limit, and keeps its failure
// apart from those of whatever feeds it.
type spoolWriter struct {
	ctx   context.Context
	file  *os.File
	name  string
	limit int64
	size  int64
	err   error
}

func (w *spoolWriter) Write(b []byte) (n int, err error) {
	w.size += int64(len(b))
	if w.size > w.limit {
		w.err = diag.InFile(w.name, diag.Errorf(diag.ErrLimit, "it expands past the limit of %d MiB (%d times its size, and at least %d MiB); decompress it first if it is genuine",
			w.limit>>20, maxExpansion, minExpansionLimit>>20))
	} else if w.err = w.ctx.Err(); w.err == nil {
		n, err = w.file.Write(b)
		w.err = describeScratch(err)
	}
	return n, w.err
}

// spool collects what fill writes. If fill fails by itself, the input holds
// what came before, and the failure as its Damage.
func spool(ctx context.Context, name string, limit int64, fill func(io.Writer) error) (*Content, error) {
	f, err := Scratch()
	if err != nil {
		return nil, err
	}
	defer f.Close()
	w := &spoolWriter{ctx: ctx, file: f, name: name, limit: limit}
	damage := fill(w)
	if w.err != nil {
		return nil, w.err
	}
	in, err := load(name, f)
	if err != nil {
		return nil, err
	}
	in.Info, in.Damage, in.spooled = nil, damage, true
	return in, nil
}

// maxStream bounds what is taken from a pipe.
const maxStream = 1 << 40

// openStream spools a stream. That happens on a goroutine of its own, because
// a stream can block for ever and cancellation must not.
func openStream(ctx context.Context, name string, open func() (io.ReadCloser, error)) (*Content, error) {
	received, sent := io.Pipe()
	defer received.Close()
	stop := context.AfterFunc(ctx, func() { sent.CloseWithError(ctx.Err()) })
	defer stop()
	go func() {
		r, err := open()
		if err == nil {
			defer r.Close()
			_, err = io.Copy(sent, r)
		}
		sent.CloseWithError(err)
	}()
	in, err := spool(ctx, name, maxStream, func(w io.Writer) error {
		_, err := io.Copy(w, received)
		return err
	})
	if err != nil {
		return nil, err
	}
	if in.Damage != nil {
		in.Close()
		return nil, cmp.Or(ctx.Err(), diag.InFile(name, in.Damage))
	}
	return decompress(ctx, in)
}

// Real dumps and recordings compress 5 to 50 times.
const (
	maxExpansion      = 500
	minExpansionLimit = 512 << 20
)

// Expand returns what fill makes of the compressed input in, and closes in.
func Expand(ctx context.Context, in *Content, fill func(io.Writer) error) (*Content, error) {
	defer in.Close()
	var out *Content
	err := Guard(in.Verify, func() (err error) {
		out, err = spool(ctx, in.Name, max(minExpansionLimit, maxExpansion*int64(len(in.Data))), fill)
		return err
	})
	if err != nil {
		if out != nil {
			out.Close()
		}
		return nil, err
	}
	out.Info = in.Info
	return out, nil
}

// NewZstdReader returns a decoder that reads r on the caller's goroutine, and
// no further ahead than it must.
func NewZstdReader(r io.Reader) (*zstd.Decoder, error) {
	const maxWindow = 256 << 20
	return zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
}

// decompress replaces in by its content, if it is gzip or zstd.
func decompress(ctx context.Context, in *Content) (*Content, error) {
	var magic string
	if err := Guard(in.Verify, func() error { magic = string(in.Data[:min(4, len(in.Data))]); return nil }); err != nil {
		in.Close()
		return nil, err
	}
	var open func(io.Reader) (io.Reader, error)
	switch {
	case strings.HasPrefix(magic, "\x1f\x8b"):
		open = func(r io.Reader) (io.Reader, error) { return gzip.NewReader(r) }
	case magic == "\x28\xb5\x2f\xfd" || len(magic) == 4 && magic[0]&0xf0 == 0x50 && magic[1:] == "\x2a\x4d\x18": // or a skippable frame
		open = func(r io.Reader) (io.Reader, error) { return NewZstdReader(r) } // which has no goroutine to end
	default:
		return in, nil
	}
	return Expand(ctx, in, func(w io.Writer) error {
		r, err := open(bytes.NewReader(in.Data))
		if err == nil {
			_, err = io.Copy(w, r)
		}
		return err
	})
}

// TrimCompression returns name without a compressor's suffix.
func TrimCompression(name string) string {
	if suffix := filepath.Ext(name); slices.Contains(CompressionSuffixes(), suffix) {
		return strings.TrimSuffix(name, suffix)
	}
	return name
}

// CompressionSuffixes returns the suffixes that compressors give to files.
func CompressionSuffixes() []string { return []string{".gz", ".zst", ".zstd"} }
