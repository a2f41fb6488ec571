package launch

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// A home is a directory with the files that the switches refer to. A program hands the switches on to
// its children for as long as it lives, so the directory is never removed, and its files never change.
type home struct {
	// files is the directory with a copy of runtimes.Support.
	files string
	// logs is for runtimes that cannot log elsewhere. Any user can add files, but only the owner can list them.
	logs string
}

// findHome prepares the first directory that is safe.
func findHome() (h home, err error) {
	for _, dir := range homes() {
		if h, err = prepareHome(dir); err == nil {
			return h, nil
		}
	}
	return home{}, fmt.Errorf("there is no safe place for jitconv's own files: %w", err)
}

// homes lists the candidates, best first. Root's programs may become other users, who
// cannot enter root's home. Temporary directories come last, since they get cleaned.
func homes() (dirs []string) {
	if os.Geteuid() == 0 {
		dirs = append(dirs, "/var/cache/jitconv")
	} else if cache, err := os.UserCacheDir(); err == nil {
		dirs = append(dirs, filepath.Join(cache, "jitconv"))
	}
	for _, shared := range []string{"/var/tmp", os.TempDir(), "/dev/shm"} {
		dirs = append(dirs, filepath.Join(shared, fmt.Sprint("jitconv-", os.Geteuid())))
	}
	return dirs
}

func prepareHome(dir string) (h home, err error) {
	if _, err := os.Stat(filepath.Dir(dir)); errors.Is(err, fs.ErrNotExist) {
		_ = os.Mkdir(filepath.Dir(dir), 0o700) // a user's cache; makeDir reports a failure
	}
	if err := makeDir(dir, 0o755); err != nil {
		return h, err
	}
	if dir, err = filepath.EvalSymlinks(dir); err != nil {
		return h, err
	}
	if !filepath.IsAbs(dir) || strings.ContainsAny(dir, `:,"\`+"\n") { // variables use these as separators
		return h, fmt.Errorf("%s has an unusual name", dir)
	}
	if err := checkTrusted(dir); err != nil {
		return h, err
	}
	h = home{files: filepath.Join(dir, supportDigest()), logs: filepath.Join(dir, "logs")}
	return h, cmp.Or(makeDir(h.logs, fs.ModeSticky|0o733), writeSupport(h.files))
}

// makeDir makes a directory of the user's own, unless it exists, and sets its mode whatever the umask.
func makeDir(path string, mode fs.FileMode) error {
	if err := os.Mkdir(path, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	info, err := os.Lstat(path)
	if err != nil {
		return err
	}
	if !info.IsDir() || files.Owner(info) != os.Geteuid() {
		return fmt.Errorf("%s is not a directory of yours", path)
	}
	return os.Chmod(path, mode)
}

// checkTrusted returns an error if another user could put something else in a directory's place.
func checkTrusted(dir string) error {
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		info, err := os.Lstat(dir)
		if err != nil {
			return err
		}
		isOpen := info.Mode()&0o022 != 0 && info.Mode()&fs.ModeSticky == 0
		if isOpen || !files.IsTrusted(files.Owner(info)) {
			return fmt.Errorf("other users can change %s", dir)
		}
	}
	return nil
}

// eachSupportFile visits the files and directories of runtimes.Support. A directory has no content.
func eachSupportFile(visit func(name string, content []byte) error) error {
	return fs.WalkDir(runtimes.Support, ".", func(name string, _ fs.DirEntry, _ error) error {
		content, _ := fs.ReadFile(runtimes.Support, name)
		return visit(name, content)
	})
}

// supportDigest names the copy of runtimes.Support, so that each version of jitconv has its own copy.
func supportDigest() string {
	hash := xxh3.New()
	_ = eachSupportFile(func(name string, content []byte) error {
		_, err := fmt.Fprintf(hash, "%s\x00%s\x00", name, content)
		return err
	})
	return fmt.Sprintf("%08x", uint32(hash.Sum64()))
}

func writeSupport(dir string) error {
	return eachSupportFile(func(name string, content []byte) error {
		path := filepath.Join(dir, name)
		if len(content) == 0 {
			return makeDir(path, 0o755)
		}
		if existing, _ := os.ReadFile(path); !bytes.Equal(existing, content) {
			write := func(w io.Writer) error {
				_, err := w.Write(content)
				return err
			}
			if err := files.Write(context.Background(), files.Output{Path: path}, nil, write); err != nil {
				return err
			}
		}
		return os.Chmod(path, 0o644)
	})
}
