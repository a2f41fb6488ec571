package files_test

import (
	"bytes"
	"errors"
	"os"
	"testing"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

func TestMappedFileThatChangesSize(t *testing.T) {
	const pages = 512 << 10 // enough to be mapped, and a multiple of any page size
	const size = pages + 100
	for _, c := range []struct {
		name    string
		fill    byte
		newSize int64
		want    error
	}{
		{"stays", 1, size, nil},
		{"grows", 1, 2 * size, nil},
		{"zeros stay", 0, size, nil},
		{"loses pages", 1, pages / 2, diag.ErrChanged},
		{"loses pages of zeros", 0, pages / 2, diag.ErrChanged},
		{"loses its last byte", 1, size - 1, diag.ErrChanged},
	} {
		t.Run(c.name, func(t *testing.T) {
			data := bytes.Repeat([]byte{c.fill}, size)
			path := testenv.NewDir(t).Write("input", data)
			in := opened(t, files.Input{Path: path})
			testenv.Check(t, os.Truncate(path, c.newSize))
			wantError(t, in.Verify(), c.want)
			wantError(t, files.Guard(in.Verify, func() error {
				if !bytes.Equal(in.Data, data) {
					return errors.New("the content differs")
				}
				return nil
			}), c.want)
		})
	}
}

func TestGuardHidesNoOtherPanic(t *testing.T) {
	defer func() {
		if thrown := recover(); thrown != "bug" {
			t.Errorf("recovered %v, want the panic", thrown)
		}
	}()
	_ = files.Guard(func() error { return nil }, func() error { panic("bug") })
}
