package files

import (
	"cmp"
	"context"
	"io"
	"os"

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
		w.err = diag.InFile(w.name, errExpands(w.limit))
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
