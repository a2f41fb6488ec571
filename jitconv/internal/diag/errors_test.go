package diag_test

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"testing"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

func TestErrorfKeepsClassAndCause(t *testing.T) {
	err := diag.InFile("f", diag.Errorf(diag.ErrDamaged, "torn: %w", io.EOF))
	testenv.Equal(t, "message", err.Error(), "f: torn: EOF")
	for target, want := range map[error]bool{diag.ErrDamaged: true, io.EOF: true, diag.ErrFormat: false} {
		testenv.Equal(t, "is "+target.Error(), errors.Is(err, target), want)
	}
}

func TestFileErrorsSayWhereOnce(t *testing.T) {
	cause := errors.New("why")
	for want, err := range map[string]error{
		"f: why":              diag.InFile("f", &fs.PathError{Op: "open", Path: "temporary", Err: cause}),
		"cannot write f: why": diag.Cannot("write", "f", &os.LinkError{Op: "rename", Old: "a", New: "b", Err: cause}),
		"f: offset 7: why":    diag.InFile("f", diag.AtOffset(7, cause)),
		"f: other: why":       diag.InFile("f", diag.InFile("other", cause)),
	} {
		testenv.Equal(t, "message", err.Error(), want)
		testenv.Equal(t, want+" keeps its cause", errors.Is(err, cause), true)
	}
	testenv.Check(t, diag.InFile("f", nil))
}
