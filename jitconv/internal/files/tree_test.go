package files_test

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"pgregory.net/rapid"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/testing/dumptest"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

type member = dumptest.Member

func file(name, content string) member { return member{Name: name, Data: []byte(content)} }

func link(kind byte, name, target string) member {
	return member{Name: name, Type: kind, Target: target}
}

func everything(string) bool { return true }

// walk returns the content of each file in a tree by its relative path, and the texts of the errors.
// It checks that the tree leaves nothing behind.
func walk(t *testing.T, path string) (contents map[string]string, problems []string) {
	t.Helper()
	scratch := t.TempDir()
	t.Setenv("TMPDIR", scratch)
	tree, err := files.OpenTree(t.Context(), path, nil)
	Check(t, err)
	contents = map[string]string{}
	Check(t, tree.Walk(t.Context(), everything, func(found string, _ fs.FileInfo, err error) {
		if err != nil {
			problems = append(problems, strings.TrimPrefix(err.Error(), path))
		} else {
			contents[tree.Relative(found)] = string(ReadFile(t, found))
		}
	}))
	Check(t, tree.Close())
	Equal(t, "temporary files", Entries(t, scratch), nil)
	return contents, problems
}

func zstdOf(data []byte) []byte {
	w, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1))
	return w.EncodeAll(data, nil)
}

func TestXzAndBzip2AreUndoneUpToAnyDamage(t *testing.T) {
	for _, name := range []string{"perf-7.map.xz", "perf-7.map.bz2"} {
		packed := ReadFile(t, filepath.Join("testdata", name))
		open := func(data []byte) *files.Content {
			in, err := files.Open(t.Context(), files.Input{Reader: bytes.NewReader(data)})
			Check(t, err)
			return in
		}
		twice := open(slices.Concat(packed, packed)) // as pbzip2 and cat make them
		Check(t, twice.Damage)
		Equal(t, name, string(twice.Data), "1000 8 f\n1000 8 f\n")
		Equal(t, "a cut is damage", open(packed[:len(packed)-4]).Damage != nil, true)
		Equal(t, "plain name", files.TrimCompression(name), "perf-7.map")
	}
}

func TestEveryKindOfTarFileIsATree(t *testing.T) {
	plain := dumptest.Tar(file("./a/perf-7.map", "1000 8 f\n"))
	padding := make([]byte, 3*512)
	for name, data := range map[string][]byte{
		"hosts.tar": plain, "hosts.tgz": dumptest.Gzip(plain), "hosts.tar.zst": zstdOf(plain),
		"hosts.tar.xz": ReadFile(t, "testdata/hosts.tar.xz"), "hosts.tar.bz2": ReadFile(t, "testdata/hosts.tar.bz2"),
		"told-by-content": dumptest.Gzip(plain),
		"padded.tgz":      slices.Concat(dumptest.Gzip(plain), padding),
		"second-half.tar": slices.Concat(dumptest.Tar(), padding, plain),
	} {
		contents, problems := walk(t, NewDir(t).Write(name, data))
		Equal(t, name, contents, map[string]string{"a/perf-7.map": "1000 8 f\n"})
		Equal(t, "problems of "+name, problems, nil)
	}
}

func TestArchivesWithinTreesAndArchives(t *testing.T) {
	dir := NewDir(t)
	inner := dumptest.Gzip(dumptest.Tar(file("x", "inner"), link(tar.TypeLink, "y", "x")))
	dir.Write("in/sub/outer.tar", dumptest.Tar(member{Name: "a/inner.tgz", Data: inner}, file("x", "outer")))
	dir.Write("in/plain", []byte("plain"))
	contents, problems := walk(t, dir.Path("in"))
	Equal(t, "problems", problems, nil)
	Equal(t, "files", contents, map[string]string{
		"plain": "plain", "sub/outer.tar/x": "outer",
		"sub/outer.tar/a/inner.tgz/x": "inner", "sub/outer.tar/a/inner.tgz/y": "inner",
	})
	contents, _ = walk(t, dir.Path("in/sub/outer.tar/a/inner.tgz"))
	Equal(t, "a path through both", contents, map[string]string{"x": "inner", "y": "inner"})

	deep := dumptest.Tar(file("x", ""))
	for range 5 {
		deep = dumptest.Tar(member{Name: "a.tar", Data: deep})
	}
	_, problems = walk(t, dir.Write("deep.tar", deep))
	Contains(t, fmt.Sprint(problems), "nested deeper than the limit")
}

func TestEachOddMemberIsTakenOrSkippedWithItsCause(t *testing.T) {
	dir := NewDir(t)
	secret := dir.Write("secret", []byte("secret"))
	contents, problems := walk(t, dir.Write("odd.tar", dumptest.Tar(
		file("../up", "x"), file("a/../../up", "x"), file("/absolute", "absolute"),
		file("twice", "first"), link(tar.TypeLink, "earlier", "twice"), file("twice", "second"),
		link(tar.TypeLink, "twice", "twice"),
		link(tar.TypeSymlink, "a/near", "../absolute"),
		link(tar.TypeSymlink, "far", secret), link(tar.TypeSymlink, "above", "../secret"),
		link(tar.TypeLink, "hard", "../secret"),
		link(tar.TypeSymlink, "door", dir.Path(".")), file("door/secret", "overwritten"),
		member{Name: "device", Type: tar.TypeChar}, member{Name: "fifo", Type: tar.TypeFifo},
		file("absolute/below", "x"), file("a", "x"), file("._absolute", "attributes"),
	)))
	Equal(t, "files", contents, map[string]string{
		"absolute": "absolute", "a/near": "absolute", "twice": "second", "earlier": "first",
		"door/secret": "overwritten",
	})
	want := []string{
		"/../up: skipped, because its name leads out", "/a/../../up: skipped, because its name leads out",
		"/twice: skipped, because a later member", "/far: skipped, because it is a link to",
		"/above: skipped, because it is a link to", "/hard: skipped, because it is a hard link to",
		"/door: skipped, because it is a link to", "/device: skipped, because it is no regular",
		"/fifo: skipped, because it is no regular", "/absolute/below: skipped, because its name is both",
		"/a: skipped, because its name is both",
	}
	Contains(t, fmt.Sprint(problems), want...)
	Equal(t, "problems", len(problems), len(want))
	Equal(t, "the file outside", string(ReadFile(t, secret)), "secret")
	Equal(t, "files outside", Entries(t, dir.Path(".")), []string{"odd.tar", "secret"})
}

func TestNoMixOfNamesAndLinksLeadsOutside(t *testing.T) {
	dir, scratch := NewDir(t), t.TempDir()
	t.Setenv("TMPDIR", scratch)
	part := rapid.SampledFrom([]string{"a", "a", "b", "..", "."})
	path := rapid.Custom(func(t *rapid.T) string {
		return strings.Join(rapid.SliceOfN(part, 1, 3).Draw(t, "parts"), "/")
	})
	kind := rapid.SampledFrom([]byte{tar.TypeReg, tar.TypeSymlink, tar.TypeSymlink, tar.TypeLink})
	Property(t, 300, func(t *rapid.T) {
		var members []member
		for range rapid.IntRange(1, 8).Draw(t, "members") {
			members = append(members, link(kind.Draw(t, "kind"), path.Draw(t, "name"), path.Draw(t, "target")))
		}
		tree, err := files.OpenTree(context.Background(), dir.Write("a.tar", dumptest.Tar(members...)), nil)
		Check(t, err)
		defer tree.Close()
		root, err := filepath.EvalSymlinks(tree.Root)
		Check(t, err)
		Check(t, filepath.WalkDir(scratch, func(path string, entry fs.DirEntry, err error) error {
			target, _ := os.Readlink(path)
			lexical := filepath.Join(filepath.Dir(path), cmp.Or(target, filepath.Base(path)))
			real, _ := filepath.EvalSymlinks(path)
			staysInside := tree.IsUnpacked(lexical) && strings.HasPrefix(cmp.Or(real, root), root)
			if path != scratch && !staysInside {
				t.Fatalf("%s leads to %s", path, cmp.Or(real, lexical))
			}
			return err
		}))
	})
}

func TestAMemberIsNoMorePublicThanItselfOrItsArchive(t *testing.T) {
	path := NewDir(t).Write("a.tar", dumptest.Tar(member{Name: "own", Mode: 0o600}, member{Name: "all", Mode: 0o4777}))
	Check(t, os.Chmod(path, 0o640))
	tree, err := files.OpenTree(t.Context(), path, nil)
	Check(t, err)
	defer tree.Close()
	for name, want := range map[string]fs.FileMode{"own": 0o600, "all": 0o640, ".": fs.ModeDir | 0o700} {
		info, err := os.Stat(filepath.Join(tree.Root, name))
		Check(t, err)
		Equal(t, name, info.Mode(), want)
	}
}

func TestADamagedArchiveGivesWhatCameBefore(t *testing.T) {
	whole := dumptest.Tar(file("first", "1"), file("second", strings.Repeat("2", 1000)))
	wrongSum := dumptest.Gzip(whole)
	wrongSum[len(wrongSum)-8]++
	for want, data := range map[string][]byte{
		"/second: the archive has only 4 of its 1000 bytes": whole[:3*512+4],
		"unexpected EOF":   whole[:2*512+100],
		"invalid checksum": wrongSum,
	} {
		contents, problems := walk(t, NewDir(t).Write("a.tar", data))
		Equal(t, "the first member", contents["first"], "1")
		Contains(t, fmt.Sprint(problems), want, "cut short, damaged or no tar file")
	}
}

func TestASparseMemberCountsInFull(t *testing.T) {
	contents, problems := walk(t, "testdata/sparse.tgz")
	Equal(t, "files", len(contents), 2)
	Equal(t, "holes are zeros", contents["a/holes.dump"] == strings.Repeat("\x00", 1<<20)+"end\n", true)
	Contains(t, fmt.Sprint(problems), "/a/huge.dump: it expands past the limit of 512 MiB")
}

func TestTheLimitHoldsForAWholeArchive(t *testing.T) {
	const megabytes = 600
	zeros := bytes.Repeat(zstdOf(make([]byte, 1<<20)), megabytes)
	half := zeros[:len(zeros)/2]
	target := member{Name: "x", Data: make([]byte, 1<<20)}
	hardLinks, symlinks := []member{target}, []member{target}
	var directories []member
	for i := range megabytes {
		hardLinks = append(hardLinks, link(tar.TypeLink, fmt.Sprint(i), "x"))
		symlinks = append(symlinks, link(tar.TypeSymlink, fmt.Sprint(i), "x"))
		// Each is refused at once, for lying below a file.
		directories = append(directories, file("x/"+strings.Repeat("a/", 400)+"x", ""))
	}
	for name, data := range map[string][]byte{
		"padding":            zeros,
		"compressed members": zstdOf(dumptest.Tar(member{Name: "1", Data: half}, member{Name: "2", Data: half})),
		"inner archives":     dumptest.Tar(member{Name: "1.tar", Data: half}, member{Name: "2.tar", Data: half}),
		"hard links":         zstdOf(dumptest.Tar(hardLinks...)),
		"symbolic links":     zstdOf(dumptest.Tar(symlinks...)),
		"directories":        zstdOf(dumptest.Tar(append([]member{file("x", "")}, directories...)...)),
	} {
		path, scratch := NewDir(t).Write("a.tar", data), t.TempDir()
		t.Setenv("TMPDIR", scratch)
		_, err := files.OpenTree(t.Context(), path, nil)
		Equal(t, name+" pass the limit", errors.Is(err, diag.ErrLimit), true)
		Equal(t, "temporary files", Entries(t, scratch), nil)
	}
}
