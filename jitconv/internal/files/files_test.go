package files_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/testing/dumptest"
	"github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

func opened(t *testing.T, src files.Input) *files.Content {
	t.Helper()
	in, err := files.Open(t.Context(), src)
	testenv.Check(t, err)
	t.Cleanup(func() { in.Close() })
	return in
}

func wantError(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("got error %v, want %v", got, want)
	}
}

func TestCutGzipKeepsItsContentAndNotesTheDamage(t *testing.T) {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := io.WriteString(w, "content")
	testenv.Check(t, errors.Join(err, w.Close()))
	for cut, damage := range []error{nil, io.ErrUnexpectedEOF} {
		in := opened(t, files.Input{Path: testenv.NewDir(t).Write("input", packed.Bytes()[:packed.Len()-cut])})
		testenv.Equal(t, "content", string(in.Data), "content")
		testenv.Equal(t, "plain", in.IsPlainFile(), false)
		wantError(t, in.Damage, damage)
	}
}

func TestStreamIsPrivateAndItsFailureIsAnError(t *testing.T) {
	in := opened(t, files.Input{Reader: strings.NewReader("content")})
	testenv.Equal(t, "content", string(in.Data), "content")
	testenv.Equal(t, "permissions", in.Perm(), 0o600)
	_, err := files.Open(t.Context(), files.Input{Reader: iotest.ErrReader(io.ErrClosedPipe)})
	wantError(t, err, io.ErrClosedPipe)
}

func TestOutputShowsOnlyOnCommit(t *testing.T) {
	// Writes go to the background after the first 2 MiB.
	data := dumptest.Code("data", 3<<20)
	for _, commit := range []bool{false, true} {
		path := testenv.NewDir(t).Write("output", []byte("old"))
		var stream bytes.Buffer
		for _, dst := range []files.Output{{Path: path}, {Writer: &stream}} {
			out, err := files.Create(dst, 0o600)
			testenv.Check(t, err)
			for chunk := range slices.Chunk(data, 300_000) {
				_, err := out.Write(chunk)
				testenv.Check(t, err)
			}
			if commit {
				testenv.Check(t, out.Commit(t.Context()))
			}
			out.Close()
		}
		wantFile, wantStream := []byte("old"), []byte(nil)
		if commit {
			wantFile, wantStream = data, data
		}
		testenv.Equal(t, "the file is right", bytes.Equal(testenv.ReadFile(t, path), wantFile), true)
		testenv.Equal(t, "the stream is right", bytes.Equal(stream.Bytes(), wantStream), true)
		entries, err := os.ReadDir(filepath.Dir(path))
		testenv.Check(t, err)
		testenv.Equal(t, "files in the directory", len(entries), 1)
	}
}

func TestMakeDirsListsWhatIsNewAndFollowsNoLink(t *testing.T) {
	dir := testenv.NewDir(t)
	created, err := files.MakeDirs(dir.Path("root"), "a")
	testenv.Check(t, err)
	testenv.Equal(t, "created", created, []string{dir.Path("root"), dir.Path("root/a")})
	testenv.Check(t, os.Symlink("a", dir.Path("root/link")))
	created, err = files.MakeDirs(dir.Path("root"), "link/b")
	wantError(t, err, diag.ErrRefused)
	testenv.Equal(t, "created below a link", created, nil)
}

func TestWalkFollowsLinksToFilesOnly(t *testing.T) {
	dir := testenv.NewDir(t)
	for _, name := range []string{"b", "a/inner", "unwanted"} {
		dir.Write(name, nil)
	}
	testenv.Check(t, errors.Join(os.Symlink("b", dir.Path("link")), os.Symlink(".", dir.Path("loop"))))
	var got []string
	wanted := func(name string) bool { return name != "unwanted" && name != "loop" }
	tree, err := files.OpenTree(t.Context(), dir.Path("."), nil)
	testenv.Check(t, err)
	testenv.Check(t, tree.Walk(t.Context(), wanted, func(path string, _ fs.FileInfo, err error) {
		testenv.Check(t, err)
		got = append(got, path)
	}))
	testenv.Equal(t, "paths", got, []string{dir.Path("a/inner"), dir.Path("b"), dir.Path("link")})
}

func TestLinkOrCopyReplacesNothing(t *testing.T) {
	dir := testenv.NewDir(t)
	for _, name := range []string{"first", "second"} {
		testenv.Check(t, files.LinkOrCopy(t.Context(), dir.Write(name, []byte(name)), dir.Path("to")))
		testenv.Equal(t, "content", string(testenv.ReadFile(t, dir.Path("to"))), "first")
	}
}
