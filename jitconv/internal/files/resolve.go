package files

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
)

// People run jitconv as root on files in /tmp, where anyone can plant a symbolic link.
// So every path is walked here, one name at a time and by descriptor, and a link is
// only followed if it is ours or root's, or if others could not have put it there.

// An entry is a name in an open directory.
type entry struct {
	dir  int
	name string
}

func (p entry) close() { unix.Close(p.dir) }

// A walk is a path that is being resolved.
type walk struct {
	// root is where absolute links start.
	root, dir int
	// path is how far it has come, for messages.
	path string
	// shared is set once it has passed a directory that others can write to.
	shared bool
	links  int
}

// resolve returns the last name of path, in its directory. With follow, that name is
// no link, unless it is one of those in /proc that only the kernel can follow.
func resolve(path string, follow bool) (entry, error) {
	w := &walk{root: -1, dir: -1}
	defer func() { unix.Close(w.root) }()
	start := "."
	if filepath.IsAbs(path) {
		start = "/"
	} else if cwd, err := os.Getwd(); err == nil {
		w.shared = isBelowShared(cwd)
	}
	err := w.enter(unix.AT_FDCWD, start, 0)
	for names := split(path); err == nil; {
		name, isLast := names[0], len(names) == 1
		var target string
		if !isLast || follow {
			target, err = w.linkAt(name)
		}
		switch {
		case err != nil:
		case target != "":
			names = append(split(target), names[1:]...)
			err = w.restartFor(target)
		case isLast:
			return entry{w.dir, name}, nil
		default:
			names = names[1:]
			err = w.descend(name)
		}
	}
	unix.Close(w.dir)
	return entry{}, err
}

func split(path string) []string {
	names := strings.FieldsFunc(path, func(r rune) bool { return r == '/' })
	if len(names) == 0 || strings.HasSuffix(path, "/") {
		return append(names, ".")
	}
	return names
}

func isShared(mode uint32) bool { return mode&0o002 != 0 || mode&0o020 != 0 && mode&unix.S_ISVTX != 0 }

func isBelowShared(dir string) bool {
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		var stat unix.Stat_t
		if unix.Stat(dir, &stat) == nil && isShared(uint32(stat.Mode)) {
			return true
		}
	}
	return false
}

// enter makes a directory the current one.
func (w *walk) enter(from int, name string, flags int) error {
	dir, err := unix.Openat(from, name, searchOnly|unix.O_DIRECTORY|unix.O_CLOEXEC|flags, 0)
	if err != nil {
		return err
	}
	unix.Close(w.dir)
	w.dir, w.path = dir, filepath.Join(w.path, name)
	var stat unix.Stat_t
	err = unix.Fstat(dir, &stat)
	w.shared = w.shared || isShared(uint32(stat.Mode))
	return err
}

func (w *walk) descend(name string) (err error) {
	if !isInProc(w.dir) {
		return w.enter(w.dir, name, unix.O_NOFOLLOW)
	}
	if err = w.enter(w.dir, name, 0); err == nil && name == "root" {
		// A link in a container must not lead to the host's files.
		unix.Close(w.root)
		w.root, err = unix.FcntlInt(uintptr(w.dir), unix.F_DUPFD_CLOEXEC, 0)
	}
	return err
}

func (w *walk) restartFor(target string) error {
	if !filepath.IsAbs(target) {
		return nil
	}
	w.path, w.shared = "/", false
	if w.root >= 0 {
		return w.enter(w.root, ".", 0)
	}
	return w.enter(unix.AT_FDCWD, "/", 0)
}

// linkAt returns the target of a name that is a link to follow, or else "".
func (w *walk) linkAt(name string) (target string, err error) {
	const maxLinks = 40
	var before, after unix.Stat_t
	if unix.Fstatat(w.dir, name, &before, unix.AT_SYMLINK_NOFOLLOW) != nil || before.Mode&unix.S_IFMT != unix.S_IFLNK || isInProc(w.dir) {
		return "", nil
	}
	if w.shared && !IsTrusted(int(before.Uid)) {
		return "", diag.Errorf(diag.ErrRefused, "%s is a symbolic link of %s in a shared directory, and is not followed; give the path that it stands for",
			filepath.Join(w.path, name), UserName(int(before.Uid)))
	}
	buffer := make([]byte, unix.PathMax)
	n, err := unix.Readlinkat(w.dir, name, buffer)
	w.links++
	switch {
	case err != nil:
		return "", err
	case w.links > maxLinks:
		return "", unix.ELOOP
	case unix.Fstatat(w.dir, name, &after, unix.AT_SYMLINK_NOFOLLOW) != nil || after.Ino != before.Ino || after.Uid != before.Uid:
		return "", diag.Errorf(diag.ErrChanged, "the link %s changed while it was read", filepath.Join(w.path, name))
	}
	return string(buffer[:n]), nil
}

// OpenFile is [os.OpenFile] for a file that exists, but follows no link that another
// user may have planted. With O_NOFOLLOW, the last name may be no link at all.
func OpenFile(path string, flags int) (*os.File, error) {
	p, err := resolve(path, flags&unix.O_NOFOLLOW == 0)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	defer p.close()
	if !isInProc(p.dir) && filepath.Dir(path) != "/dev/fd" {
		flags |= unix.O_NOFOLLOW
	}
	return p.open(path, flags, 0)
}

func (p entry) open(path string, flags int, perm fs.FileMode) (*os.File, error) {
	for {
		fd, err := unix.Openat(p.dir, p.name, flags|unix.O_CLOEXEC, uint32(perm))
		if err == nil {
			return os.NewFile(uintptr(fd), path), nil
		}
		if !errors.Is(err, unix.EINTR) { // as opening a FIFO may be
			return nil, &fs.PathError{Op: "open", Path: path, Err: err}
		}
	}
}

// CheckLinks returns an error if path leads through a link that is not to be followed.
func CheckLinks(path string) error {
	p, err := resolve(path, true)
	if err == nil {
		p.close()
	} else if errors.Is(err, diag.ErrRefused) {
		return err
	}
	return nil // whatever uses the path will tell of other faults
}

// Remove removes a file, or else an empty directory.
func Remove(path string) error {
	p, err := resolve(path, false)
	if err != nil {
		return err
	}
	defer p.close()
	if err = unix.Unlinkat(p.dir, p.name, 0); err != nil {
		return unix.Unlinkat(p.dir, p.name, unix.AT_REMOVEDIR)
	}
	return nil
}
