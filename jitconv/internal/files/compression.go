package files

import (
	"bytes"
	"compress/bzip2"
	"context"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/mikelolasagasti/xz"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
)

// Real dumps and recordings compress 5 to 50 times.
const (
	maxExpansion      = 500
	minExpansionLimit = 512 << 20
)

// expansionLimit returns the most that a compressed file of some size may hold.
func expansionLimit(size int64) int64 { return max(minExpansionLimit, maxExpansion*size) }

func errExpands(limit int64) error {
	return diag.Errorf(diag.ErrLimit, "it expands past the limit of %d MiB (%d times its size, and at least %d MiB); "+
		"decompress it first if it is genuine", limit>>20, maxExpansion, minExpansionLimit>>20)
}

// maxWindow bounds the memory that a stream may ask of its decoder.
const maxWindow = 256 << 20

// NewZstdReader returns a decoder that reads r on the caller's goroutine, and
// no further ahead than it must.
func NewZstdReader(r io.Reader) (*zstd.Decoder, error) {
	return zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
}

// A decoder undoes one kind of compression. No decoder starts a goroutine, so none needs closing.
type decoder func(io.Reader) (io.Reader, error)

// magicSize is how much of a file tells its compression.
const magicSize = 6

// decoderFor returns the decoder for a file that starts with magic, or nil if the file is not compressed.
func decoderFor(magic []byte) decoder {
	starts := func(prefix string) bool { return bytes.HasPrefix(magic, []byte(prefix)) }
	isSkippableFrame := len(magic) >= 4 && magic[0]&0xf0 == 0x50 && string(magic[1:4]) == "\x2a\x4d\x18"
	switch {
	case starts("\x1f\x8b"):
		return func(r io.Reader) (io.Reader, error) { return gzip.NewReader(r) }
	case starts("\x28\xb5\x2f\xfd") || isSkippableFrame:
		return func(r io.Reader) (io.Reader, error) { return NewZstdReader(r) }
	case starts("\xfd7zXZ\x00"):
		return func(r io.Reader) (io.Reader, error) { return xz.NewReader(r, maxWindow) }
	case starts("BZh"):
		return func(r io.Reader) (io.Reader, error) { return bzip2.NewReader(r), nil }
	}
	return nil
}

// copy writes the plain content of a compressed stream.
func (decode decoder) copy(w io.Writer, compressed io.Reader) error {
	plain, err := decode(compressed)
	if err == nil {
		_, err = io.Copy(w, plain)
	}
	return err
}

// decompress replaces in by its content, if it is compressed.
func decompress(ctx context.Context, in *Content) (*Content, error) {
	var decode decoder
	if err := Guard(in.Verify, func() error { decode = decoderFor(in.Data); return nil }); err != nil {
		in.Close()
		return nil, err
	}
	if decode == nil {
		return in, nil
	}
	return Expand(ctx, in, func(w io.Writer) error { return decode.copy(w, bytes.NewReader(in.Data)) })
}

// Expand returns what fill makes of the compressed input in, and closes in.
func Expand(ctx context.Context, in *Content, fill func(io.Writer) error) (*Content, error) {
	defer in.Close()
	var out *Content
	err := Guard(in.Verify, func() (err error) {
		out, err = spool(ctx, in.Name, expansionLimit(int64(len(in.Data))), fill)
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

// TrimCompression returns name without a compressor's suffix.
func TrimCompression(name string) string {
	if suffix := filepath.Ext(name); slices.Contains(CompressionSuffixes(), suffix) {
		return strings.TrimSuffix(name, suffix)
	}
	return name
}

// CompressionSuffixes returns the suffixes that compressors give to files.
func CompressionSuffixes() []string { return []string{".gz", ".zst", ".zstd", ".xz", ".bz2"} }
