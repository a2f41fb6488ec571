package files

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
)

// An Output says where an output goes: Writer if it is set, else Path.
type Output struct {
	Path   string
	Writer io.Writer
}

// Name returns what messages call the target.
func (t Output) Name() string { return cmp.Or(t.Path, "standard output") }

// A Draft is a file in the making. Nothing shows at its target before Commit.
type Draft struct {
	name    string
	file    *os.File
	size    int64
	stream  bool
	prefix  []byte
	publish func(context.Context) error
	discard func() error
	// writing is the write that goes on behind the caller's back, and pending holds its bytes.
	writing errgroup.Group
	pending []byte
	// failure keeps a draft that lacks some bytes from being committed.
	failure error
}

// Create starts an output with the given permissions, less the umask. It
// refuses a target that is a symbolic link, a directory, or one of inputs.
func Create(t Output, perm fs.FileMode, inputs ...*Content) (*Draft, error) {
	out := &Draft{name: t.Name(), stream: t.Writer != nil}
	var err error
	if !out.stream {
		out.stream, err = inspectOutput(t.Path, inputs)
	}
	if err == nil && out.stream {
		err = out.createStream(t)
	} else if err == nil {
		err = out.createFile(t.Path, perm)
	}
	if err != nil {
		return nil, out.describe(err)
	}
	return out, nil
}

// Write makes an output from the files at the given paths, with permissions no wider than theirs.
func Write(ctx context.Context, t Output, paths []string, fill func(io.Writer) error) error {
	var inputs []*Content
	perm := fs.FileMode(0o666)
	for _, path := range paths {
		info, _ := os.Stat(path) // a stream has none
		inputs = append(inputs, &Content{Name: path, Info: info})
		perm &= inputs[len(inputs)-1].Perm()
	}
	out, err := Create(t, perm|0o400, inputs...)
	if err != nil {
		return err
	}
	defer out.Close()
	buffered := bufio.NewWriter(out)
	if err := cmp.Or(fill(buffered), buffered.Flush()); err != nil {
		return err
	}
	return out.Commit(ctx)
}

// CheckOutput returns the refusal that Create would give.
func CheckOutput(t Output, inputs ...*Content) error {
	if t.Writer != nil {
		return nil
	}
	_, err := inspectOutput(t.Path, inputs)
	return diag.Cannot("write", t.Path, err)
}

// inspectOutput reports whether path must be written to rather than replaced.
func inspectOutput(path string, inputs []*Content) (stream bool, err error) {
	if followed, err := os.Stat(path); err == nil {
		for _, in := range inputs {
			for _, part := range append([]*Content{in}, in.adopted...) {
				if part.Info != nil && os.SameFile(part.Info, followed) {
					return false, diag.Errorf(diag.ErrRefused, "it is the input %s; choose another output", part.Name)
				}
			}
		}
	}
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return false, nil
	case err != nil:
		return false, err
	case path == "/dev/stdout" || strings.HasPrefix(path, "/dev/fd/") || info.Mode()&fs.ModeCharDevice != 0:
		return true, nil
	case info.Mode()&fs.ModeSymlink != 0:
		return false, errSymlink
	case !info.Mode().IsRegular():
		return false, diag.Errorf(diag.ErrRefused, "it is a directory, pipe or device; choose another output, or - for standard output")
	}
	return false, nil
}

var errSymlink = diag.Errorf(diag.ErrRefused, "it is a symbolic link; remove it, or choose another output")

func temporaryName() string { return ".jitconv-" + rand.Text() }

func (o *Draft) createFile(path string, perm fs.FileMode) error {
	target, err := resolve(path, false)
	if err != nil {
		return err
	}
	temporary := entry{target.dir, temporaryName()}
	o.file, err = createUnnamed(target.dir, perm)
	unnamed := err == nil
	if !unnamed {
		if o.file, err = temporary.open(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, perm); err != nil {
			target.close()
			return err
		}
	}
	o.discard = func() error {
		defer target.close()
		if !unnamed {
			_ = unix.Unlinkat(temporary.dir, temporary.name, 0) // it is gone if it was published
		}
		return o.file.Close()
	}
	o.publish = func(context.Context) error {
		if unnamed {
			// Only a rename can take the place of another file.
			if err := giveName(o.file, target); !errors.Is(err, fs.ErrExist) {
				return err
			}
			if err := giveName(o.file, temporary); err != nil {
				return err
			}
			unnamed = false
		}
		return unix.Renameat(temporary.dir, temporary.name, target.dir, target.name)
	}
	return nil
}

// createStream spools the output, so that a failed run sends nothing.
func (o *Draft) createStream(t Output) error {
	f, err := Scratch()
	if err != nil {
		return err
	}
	o.file, o.discard = f, f.Close
	o.publish = func(ctx context.Context) error {
		done := make(chan error, 1)
		content := io.MultiReader(bytes.NewReader(o.prefix), io.NewSectionReader(f, 0, o.size))
		go func() { done <- t.send(content) }() // a full pipe must not hold up cancellation
		select {
		case err := <-done:
			return err
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func (t Output) send(content io.Reader) error {
	if t.Writer != nil {
		_, err := io.Copy(t.Writer, content)
		return err
	}
	f, err := OpenFile(t.Path, os.O_WRONLY|os.O_APPEND)
	if err != nil {
		return err
	}
	return cmp.Or(Output{Writer: f}.send(content), f.Close())
}

func (o *Draft) describe(err error) error { return diag.Cannot("write", o.name, err) }

// IsStream reports whether the target is a pipe or device, not a file.
func (o *Draft) IsStream() bool { return o.stream }

// Info describes the file that will be at the target.
func (o *Draft) Info() (fs.FileInfo, error) { return o.file.Stat() }

// Prepend sends b to a stream ahead of all that is written.
func (o *Draft) Prepend(b []byte) { o.prefix = b }

// WriteAt implements [io.WriterAt]. A failure may only show in a later call.
func (o *Draft) WriteAt(b []byte, offset int64) (int, error) {
	if err := o.Flush(); err != nil {
		return 0, err
	}
	o.size = max(o.size, offset+int64(len(b)))
	// The kernel copies a chunk on one core while the caller encodes the next on another.
	const behindFrom, smallestChunk, largestChunk = 2 << 20, 32 << 10, 4 << 20
	if o.size < behindFrom || len(b) < smallestChunk || len(b) > largestChunk {
		n, err := o.file.WriteAt(b, offset)
		o.failure = err
		return n, o.describe(err)
	}
	o.pending = append(o.pending[:0], b...)
	o.writing.Go(func() error {
		_, err := o.file.WriteAt(o.pending, offset)
		return err
	})
	return len(b), nil
}

// Write appends b.
func (o *Draft) Write(b []byte) (int, error) { return o.WriteAt(b, o.size) }

// Flush waits for the writes so far, and returns their first error.
func (o *Draft) Flush() error { return o.describe(cmp.Or(o.writing.Wait(), o.failure)) }

// Commit puts the output at its target, whole or not at all. It does not wait
// for the disk: outputs can be made again, and that would triple their cost.
func (o *Draft) Commit(ctx context.Context) error {
	if err := cmp.Or(ctx.Err(), o.Flush()); err != nil {
		return err
	}
	return o.describe(o.publish(ctx))
}

// Close releases the output, and discards it unless it was committed. o may be nil.
func (o *Draft) Close() {
	if o == nil || o.discard == nil {
		return
	}
	_ = o.Flush() // Commit has reported it, or nobody needs the file
	_ = o.discard()
	o.discard = nil
}

// Discard takes writes at any offset, and keeps nothing.
type Discard struct{}

// WriteAt implements [io.WriterAt].
func (Discard) WriteAt(b []byte, _ int64) (int, error) { return len(b), nil }

// MakeDirs creates root and then relative under it, where it follows no
// symbolic link. It returns the directories that it created, outermost first.
func MakeDirs(root, relative string) (created []string, err error) {
	if err := CheckLinks(root); err != nil {
		return nil, diag.Cannot("create", root, err)
	}
	if _, err := os.Stat(root); errors.Is(err, fs.ErrNotExist) && root != filepath.Dir(root) {
		return MakeDirs(filepath.Dir(root), filepath.Join(filepath.Base(root), relative))
	}
	dir := root
	for part := range strings.SplitSeq(filepath.Clean(relative), string(filepath.Separator)) {
		dir = filepath.Join(dir, part)
		if err = os.Mkdir(dir, 0o777); err == nil {
			created = append(created, dir)
			continue
		}
		if info, statErr := os.Lstat(dir); statErr == nil && part != "." && info.Mode()&fs.ModeSymlink != 0 {
			err = errSymlink
		} else if statErr == nil && (part == "." || info.IsDir()) {
			continue
		}
		return created, diag.Cannot("create", dir, err)
	}
	return created, nil
}
