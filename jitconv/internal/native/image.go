package native

import (
	"bytes"
	"cmp"
	"context"
	"debug/elf"
	"errors"
	"os"

	"github.com/jitconv/jitconv/jitconv/internal/elfread"
	"github.com/jitconv/jitconv/jitconv/internal/files"
)

// An image is an open ELF file.
type image struct {
	*elf.File
	content *files.Content
}

// ErrNotFound is the error for a binary that is nowhere on this machine.
var ErrNotFound = errors.New("the file was not found")

// ErrMismatch is the error for a binary that has changed since the recording.
var ErrMismatch = errors.New("its build id is not the recorded one, so it has been replaced since")

// openImage opens the ELF file at path, if it has the wanted build id.
func openImage(ctx context.Context, path string, wanted []byte) (*image, error) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil, ErrNotFound
	}
	content, err := files.Open(ctx, files.Input{Path: path})
	if err != nil {
		return nil, cmp.Or(errors.Unwrap(err), err)
	}
	return readImage(content, wanted)
}

// readImage takes content over.
func readImage(content *files.Content, wanted []byte) (*image, error) {
	img := &image{content: content}
	err := img.guard(func() (err error) {
		if img.File, err = elf.NewFile(bytes.NewReader(content.Data)); err != nil {
			return errors.New("it is not an ELF file")
		}
		if len(wanted) > 0 && !sameBuildID(elfread.BuildID(img.File), wanted) {
			return ErrMismatch
		}
		return nil
	})
	if err != nil {
		content.Close()
		return nil, err
	}
	return img, nil
}

func (img *image) guard(work func() error) error {
	return files.Guard(img.content.Verify, func() error { return elfread.Contain(work) })
}

// sameBuildID allows for perf padding or cutting an id to 20 bytes.
func sameBuildID(actual, recorded []byte) bool {
	var a, r [20]byte
	copy(a[:], actual)
	copy(r[:], recorded)
	return a == r
}

// bytesOf returns the content of a section, or nil.
func (img *image) bytesOf(name string) []byte {
	if section := img.Section(name); section != nil {
		return elfread.Content(section, img.content.Data)
	}
	return nil
}
