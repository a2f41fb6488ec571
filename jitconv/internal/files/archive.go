package files

import (
	"archive/tar"
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/sys/unix"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
)

const tarBlockSize = 512

// IsTar reports whether data starts like a tar file.
func IsTar(data []byte) bool {
	const magicAt = 257
	if len(data) < tarBlockSize {
		return false
	}
	// The reader checks the header's sum, which is all that tells the oldest format.
	_, err := tar.NewReader(bytes.NewReader(data[:tarBlockSize])).Next()
	return err == nil || bytes.HasPrefix(data[magicAt:], []byte("ustar\x00")) ||
		bytes.HasPrefix(data[magicAt:], []byte("ustar  \x00"))
}

// LooksLikeArchive reports whether a name is that of a tar file, compressed or not.
func LooksLikeArchive(name string) bool {
	suffix := filepath.Ext(TrimCompression(name))
	return slices.Contains([]string{".tar", ".tgz", ".tzst", ".txz", ".tbz", ".tbz2"}, suffix)
}

// Head returns the first 512 bytes of a regular file's plain content, or fewer. It is empty if the file
// cannot be read, which whoever opens the file then reports.
func Head(path string) []byte {
	f, err := OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK)
	if err != nil {
		return nil
	}
	defer f.Close()
	plain, _, err := openPlain(f)
	if err != nil {
		return nil
	}
	head, _ := io.ReadAll(io.LimitReader(plain, tarBlockSize))
	return head
}

// openPlain undoes the compression of a stream, if it has any.
func openPlain(r io.Reader) (plain io.Reader, wasCompressed bool, err error) {
	buffered := bufio.NewReaderSize(r, 64<<10)
	magic, _ := buffered.Peek(magicSize) // a shorter stream is not compressed
	if decode := decoderFor(magic); decode != nil {
		plain, err = decode(buffered)
		return plain, true, err
	}
	return buffered, false, nil
}

// A problem is why a member of an archive, or the rest of an archive, is missing on disk.
type problem struct {
	path string
	err  error
}

// An unpacker writes the members of one archive, and of the archives within it, below a directory.
//
// Nothing can get out of that directory. Each name is checked, and is then opened through [os.Root].
// Symbolic links come last, so no member is written through one, and none that leads outside is made.
type unpacker struct {
	ctx  context.Context
	root *os.Root
	keep func(name string) bool
	// perm holds the archive's permissions, which no member may exceed.
	perm fs.FileMode

	// limit bounds both the bytes that are decompressed and those that are stored. All levels share
	// it, or each level of nesting would multiply it.
	limit, expanded, stored int64
	// failure ends the work, and makes all of it void.
	failure  error
	problems []problem
	symlinks []symlink
	// archives holds the directory of each archive that was read.
	archives []string
}

var errReplaced = skipped("a later member of the same name replaces it")

type symlink struct{ path, target string }

// A level is an archive that is being read.
type level struct {
	// dir gets its members.
	dir   string
	depth int
	// isCompressed is set if this archive or any around it is compressed.
	isCompressed bool
}

// unpack writes the members of the archive at path into the directory dir.
func unpack(ctx context.Context, path, dir string, keep func(name string) bool) (*unpacker, error) {
	f, err := OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, describeScratch(err)
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, describeScratch(err)
	}
	defer root.Close()
	u := &unpacker{ctx: ctx, root: root, keep: keep, perm: info.Mode().Perm(), limit: expansionLimit(info.Size())}
	u.readArchive(f, level{dir: "."})
	u.makeSymlinks()
	return u, u.failure
}

// charge adds to one of the totals, and returns the failure so far.
func (u *unpacker) charge(total *int64, size int64) error {
	if size > u.limit-*total {
		u.failure = cmp.Or(u.failure, errExpands(u.limit))
	} else {
		*total += size
	}
	u.failure = cmp.Or(u.failure, u.ctx.Err())
	return u.failure
}

// Write counts decompressed bytes.
func (u *unpacker) Write(b []byte) (int, error) {
	if err := u.charge(&u.expanded, int64(len(b))); err != nil {
		return 0, err
	}
	return len(b), nil
}

func (u *unpacker) report(path string, err error) {
	if errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) {
		u.failure = cmp.Or(u.failure, describeScratch(err))
	} else if err != nil {
		// The name is not cleaned, since it may lead out of the root, and is only ever shown.
		shown := strings.TrimSuffix(u.root.Name()+"/"+path, "/.")
		u.problems = append(u.problems, problem{shown, diag.InFile(shown, err)})
	}
}

func (u *unpacker) readArchive(r io.Reader, in level) {
	u.archives = append(u.archives, filepath.Join(u.root.Name(), in.dir))
	plain, wasCompressed, err := openPlain(r)
	if err == nil {
		in.isCompressed = in.isCompressed || wasCompressed
		err = u.readMembers(bufio.NewReader(io.TeeReader(plain, u)), in)
	}
	if err != nil {
		const format = "it is cut short, damaged or no tar file (%v); what came before the fault is used"
		u.report(in.dir, diag.Errorf(diag.ErrDamaged, format, err))
	}
}

// readMembers reads to the end of the stream, where a compressor has its checksum, and where
// cat may have put further archives.
func (u *unpacker) readMembers(stream *bufio.Reader, in level) error {
	for members := tar.NewReader(stream); u.failure == nil; {
		header, err := members.Next()
		switch {
		case header != nil:
			u.take(header, members, in)
		case !errors.Is(err, io.EOF):
			return err
		default:
			// Tapes and pipes pad a gzip stream too.
			if err := skipZeros(stream); errors.Is(err, io.EOF) || errors.Is(err, gzip.ErrHeader) {
				return nil
			} else if err != nil {
				return err
			}
			members = tar.NewReader(stream)
		}
	}
	return nil
}

func skipZeros(stream *bufio.Reader) error {
	for {
		block, err := stream.Peek(tarBlockSize)
		if len(bytes.TrimLeft(block, "\x00")) > 0 {
			return nil
		} else if err != nil {
			return err
		}
		stream.Discard(len(block))
	}
}

// pathOf returns where a member belongs. As in tar, an absolute name counts from the archive's top.
func (in level) pathOf(name string) (path string, isInside bool) {
	name = strings.TrimLeft(name, "/")
	if !filepath.IsLocal(name) {
		return strings.TrimPrefix(in.dir+"/"+name, "./"), false
	}
	return filepath.Join(in.dir, name), true
}

// take writes one member, or notes why not.
func (u *unpacker) take(header *tar.Header, content io.Reader, in level) {
	const longestPath, maxDepth = 1024, 4
	path, isInside := in.pathOf(header.Name)
	name := filepath.Base(path)
	if header.Typeflag == tar.TypeDir || path == in.dir || !u.keep(name) && !LooksLikeArchive(name) {
		return
	}
	isFile := slices.Contains([]byte{tar.TypeReg, tar.TypeGNUSparse, tar.TypeCont}, header.Typeflag)
	var err error
	switch {
	case !isInside:
		err = skipped("its name leads out of the archive")
	case len(path) > longestPath:
		err = skipped("its name is longer than the limit of 1,024 bytes")
	case header.Typeflag == tar.TypeSymlink:
		err = u.noteSymlink(path, header.Linkname)
	case header.Typeflag == tar.TypeLink:
		err = u.link(path, header.Linkname, in)
	case !isFile:
		err = errIrregular
	case !LooksLikeArchive(name):
		err = u.writeFile(path, header, content, in)
	case in.depth == maxDepth:
		err = skipped("archives are nested deeper than the limit of 4")
	default:
		if err = u.makeRoom(path); err == nil {
			u.readArchive(content, level{path, in.depth + 1, in.isCompressed})
		}
	}
	u.report(path, err)
}

// makeRoom makes the directories above a member, and removes any earlier member of its name.
func (u *unpacker) makeRoom(path string) error {
	const entrySize = 4096 // what even an empty file or directory costs
	entries := 1
	if _, err := u.root.Lstat(filepath.Dir(path)); err != nil {
		entries += strings.Count(path, "/")
	}
	if err := u.charge(&u.stored, int64(entries)*entrySize); err != nil {
		return err
	}
	err := u.root.MkdirAll(filepath.Dir(path), 0o700)
	earlier, _ := u.root.Lstat(path)
	switch {
	// A directory stays even if it is empty, since a symbolic link may be waiting to go into it.
	case errors.Is(err, fs.ErrExist) || errors.Is(err, unix.ENOTDIR) || earlier != nil && earlier.IsDir():
		return skipped("its name is both a file and a directory in the archive")
	case err != nil || earlier == nil:
		return err
	}
	u.report(path, errReplaced)
	return u.root.Remove(path)
}

func (u *unpacker) writeFile(path string, header *tar.Header, content io.Reader, in level) error {
	if header.Size > u.limit { // as a sparse file may be, which costs nothing to pass over
		return errExpands(u.limit)
	}
	if err := cmp.Or(u.charge(&u.stored, header.Size), u.makeRoom(path)); err != nil {
		return err
	}
	f, err := u.root.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer f.Close()
	w := &spoolWriter{ctx: u.ctx, file: f, limit: header.Size}
	n, damage := io.Copy(w, content)
	u.failure = cmp.Or(u.failure, w.err)
	if damage != nil {
		damage = diag.Errorf(diag.ErrDamaged, "the archive has only %d of its %d bytes", n, header.Size)
	}
	magic := make([]byte, magicSize)
	if _, err := f.ReadAt(magic, 0); err == nil && in.isCompressed && decoderFor(magic) != nil {
		// Only its size matters here. Whoever reads the member tells of its faults.
		_ = decoderFor(magic).copy(u, bufio.NewReader(io.NewSectionReader(f, 0, n)))
	}
	// A JVM's map was taken at its time of modification.
	perm := header.FileInfo().Mode().Perm()&u.perm | 0o400
	return cmp.Or(damage, f.Chmod(perm), u.root.Chtimes(path, header.ModTime, header.ModTime))
}

// link gives an earlier member a further name.
func (u *unpacker) link(path, targetName string, in level) error {
	target, isInside := in.pathOf(targetName)
	info, err := u.root.Lstat(target)
	if !isInside || err != nil || !info.Mode().IsRegular() {
		return skipped(fmt.Sprintf("it is a hard link to %s, which was not unpacked", targetName))
	}
	if target == path { // tar was given the file twice
		return nil
	}
	// Each name may become an output of its own, so each counts in full.
	if err := cmp.Or(u.charge(&u.stored, info.Size()), u.makeRoom(path)); err != nil {
		return err
	}
	return u.root.Link(target, path)
}

func (u *unpacker) noteSymlink(path, target string) error {
	destination := filepath.Join(filepath.Dir(path), target)
	if filepath.IsAbs(target) || !filepath.IsLocal(destination) || len(target) > unix.PathMax {
		return skipped(fmt.Sprintf("it is a link to %s, outside the archive; tar -h stores the file itself", target))
	}
	if err := u.makeRoom(path); err != nil {
		return err
	}
	// In this form the target climbs first, and only through real directories.
	target, err := filepath.Rel(filepath.Dir(path), destination)
	u.symlinks = append(u.symlinks, symlink{path, target})
	return err
}

func (u *unpacker) makeSymlinks() {
	for _, link := range slices.Backward(u.symlinks) {
		if err := u.root.Symlink(link.target, link.path); errors.Is(err, fs.ErrExist) {
			u.report(link.path, errReplaced)
		} else {
			u.report(link.path, err)
		}
	}
	for _, link := range u.symlinks {
		if info, err := os.Stat(filepath.Join(u.root.Name(), link.path)); err == nil {
			_ = u.charge(&u.stored, info.Size()) // which keeps its failure
		}
	}
}
