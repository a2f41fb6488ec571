package perfdata

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/files"
)

// expand replaces the input of a recording made with -z by its plain records.
func (f *File) expand(ctx context.Context) error {
	compressed := f.Content
	plain, err := files.Expand(ctx, compressed, func(w io.Writer) error {
		out := bufio.NewWriterSize(w, 1<<20)
		return cmp.Or(expandRecords(out, &payloads{in: compressed, scan: compressed.Scan(0), offset: f.start, end: f.end, out: out}), out.Flush())
	})
	if err != nil {
		return err
	}
	if plain.Damage != nil {
		f.Warnings.Add(diag.KindCompression, diag.Place{}, fmt.Sprintf("decompression stopped early (%v); the records before are used", plain.Damage))
	}
	f.Content, f.start, f.end = plain, 0, len(plain.Data)
	f.features[featureCompressed] = nil
	return nil
}

// expandRecords decodes the one zstd stream that runs through all compressed
// records. perf never ends that stream, and records straddle its pieces.
func expandRecords(out io.Writer, in *payloads) error {
	decoder, err := files.NewZstdReader(in)
	if err != nil {
		return err
	}
	defer decoder.Close()
	buffer := make([]byte, 0, 1<<20)
	for {
		n, readErr := decoder.Read(buffer[len(buffer):cap(buffer)])
		buffer = buffer[:len(buffer)+n]
		end := 0
		for r, whole := frame(buffer, 0); whole; r, whole = frame(buffer, end) {
			end += len(r.Data)
		}
		if _, err := out.Write(buffer[:end]); err != nil {
			return err
		}
		buffer = append(buffer[:0], buffer[end:]...)

		switch ended := errors.Is(readErr, io.EOF) || errors.Is(readErr, io.ErrUnexpectedEOF); {
		case len(buffer) == cap(buffer):
			return errors.New("it holds something other than records")
		case ended && (len(buffer) > 0 || in.offset < in.end):
			return errors.New("the last record is cut short")
		case ended:
			return nil
		case readErr != nil:
			return readErr
		}
	}
}

// payloads reads the content of the compressed records, and copies the plain
// ones to out as it passes them. The decoder only asks for more once it has
// given up all that it can, so records keep their order.
type payloads struct {
	in          *files.Content
	scan        *files.Scan
	offset, end int
	out         io.Writer
	current     []byte
}

func (p *payloads) Read(b []byte) (int, error) {
	for len(p.current) == 0 {
		r, whole := frame(p.in.Data[:p.end], p.offset)
		if !whole {
			return 0, io.EOF
		}
		p.offset += len(r.Data)
		p.scan.Passed(r.Offset)
		switch body := r.body(); r.Type {
		case recordCompressed:
			p.current = body.rest
		case recordCompressed2:
			p.current = body.take(body.u64(), 1)
		default:
			if _, err := p.out.Write(r.Data); err != nil {
				return 0, err
			}
		}
	}
	n := copy(b, p.current)
	p.current = p.current[n:]
	return n, nil
}
