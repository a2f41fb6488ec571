// Package perfdata reads and writes perf.data recordings, in file mode and in
// pipe mode. It decodes only what naming code needs; other records pass through
// as bytes.
package perfdata

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/files"
)

const (
	magic        = "PERFILE2"
	swappedMagic = "2ELIFREP"
	// magicNumber is magic as the integer that perf writes in its own byte order.
	magicNumber    = 0x32454c4946524550
	pipeHeaderSize = 16
	fileHeaderSize = 104
	// A section is an offset and a size.
	sectionSize = 16

	// Offsets in the file header.
	headerSizeAt   = 8
	attrSizeAt     = 16
	attrSectionAt  = 24
	dataSectionAt  = 40
	featureFlagsAt = 72
)

// Recordings of the other byte order are refused, so this one is the host's.
var order = binary.NativeEndian

func u16(b []byte, at int) uint16 { return order.Uint16(b[at:]) }
func u32(b []byte, at int) uint32 { return order.Uint32(b[at:]) }
func u64(b []byte, at int) uint64 { return order.Uint64(b[at:]) }

// Detect reports whether data starts like a recording.
func Detect(data []byte) bool {
	return bytes.HasPrefix(data, []byte(magic)) || bytes.HasPrefix(data, []byte(swappedMagic))
}

// A File is an open recording.
type File struct {
	Header
	Content *files.Content

	// The records lie from start to end in Input.Data.
	start, end int
	// walked is set once they have been looked at, and their problems reported.
	walked bool
}

// Open opens a recording.
func Open(ctx context.Context, src files.Input) (*File, error) {
	in, err := OpenContent(ctx, src)
	if err != nil {
		return nil, err
	}
	return Read(ctx, in)
}

// UsualName is that of a recording, unless its user has chosen another.
const UsualName = "perf.data"

// LooksLikeRecording reports whether a search should look into a file with this name, such as
// perf.data.old or web.data.gz. Only [IsRecording] tells whether it is one.
func LooksLikeRecording(name string) bool {
	plain := files.TrimCompression(name)
	isNamed := strings.HasSuffix(plain, ".data") || strings.HasSuffix(plain, ".perf") ||
		strings.HasPrefix(plain, UsualName) || strings.Contains(plain, ".data.")
	return isNamed && !files.LooksLikeArchive(name)
}

// IsInjected reports whether a name is that of a recording's rewritten copy, such as perf.jit.data.
func IsInjected(name string) bool { return strings.Contains(name, ".jit.data") }

// IsRecording reports whether a regular file starts like a recording, compressed or not.
func IsRecording(path string) bool { return Detect(files.Head(path)) }

// Find returns the path of the one recording in an archive, or else the tree's root.
func Find(ctx context.Context, tree *files.Tree) (string, []diag.Warning, error) {
	if !tree.IsUnpacked(tree.Root) {
		return tree.Root, nil, nil
	}
	return tree.Sole(ctx, "recording", func(name string) bool { return LooksLikeRecording(name) && !IsInjected(name) })
}

// OpenContent opens an input that may be a recording, or a directory that holds one.
func OpenContent(ctx context.Context, src files.Input) (*files.Content, error) {
	in, err := files.Open(ctx, src)
	if !errors.Is(err, unix.EISDIR) {
		return in, err
	}
	in, err = files.Open(ctx, files.Input{Path: filepath.Join(src.Path, UsualName)})
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.EISDIR) {
		return nil, diag.InFile(src.Name(), fmt.Errorf("it holds no file %s, and %w", UsualName, errDirectory))
	}
	return in, err
}

// Read is Open for an input that is open already. It takes the input over.
func Read(ctx context.Context, in *files.Content) (*File, error) {
	f := &File{Header: *NewHeader(in.Name), Content: in}
	if in.Damage != nil {
		f.Warnings.Add(diag.KindCompression, diag.Place{}, fmt.Sprintf("decompression stopped early (%v); what came before is used", in.Damage))
	}
	err := files.Guard(in.Verify, func() error { return diag.InFile(in.Name, f.readHeader()) })
	if err == nil && f.features[featureCompressed] != nil {
		err = f.expand(ctx)
	}
	if err != nil {
		in.Close()
		return nil, err
	}
	return f, nil
}

// Peek returns the header of the recording in a regular file. It returns nil if that is unreadable,
// or is a compressed file, which would have to be unpacked whole.
func Peek(path string) *Header {
	in, err := files.OpenRaw(path)
	if err != nil {
		return nil
	}
	defer in.Close()
	f := &File{Header: *NewHeader(path), Content: in}
	if files.Guard(in.Verify, f.readHeader) != nil {
		return nil
	}
	return &f.Header
}

// Close releases the recording.
func (f *File) Close() error { return f.Content.Close() }

var (
	// errDirectory is the error for a recording that is a directory.
	errDirectory = diag.Errorf(diag.ErrUnsupported, "directory recordings (perf record --threads or --kcore) are not supported; record into one file")
	errTrace     = diag.Errorf(diag.ErrUnsupported, "hardware traces (Intel PT, ARM SPE, CoreSight) are not supported; make samples of it first with perf inject --itrace --strip")
	errHeader    = diag.Errorf(diag.ErrDamaged, "the recording's header is cut short or damaged")
)

func (f *File) readHeader() error {
	data := f.Content.Data
	switch {
	case len(data) == 0:
		return diag.Errorf(diag.ErrFormat, "the file is empty, not a perf.data recording")
	case !Detect(data):
		return diag.Errorf(diag.ErrFormat, "it is not a perf.data recording; dumps and maps go after --symbols")
	case len(data) < pipeHeaderSize:
		return errHeader
	case u64(data, 0) != magicNumber:
		return diag.Errorf(diag.ErrUnsupported, "recordings from a machine of the other byte order are not supported; run jitconv on such a machine")
	}

	read := f.readFileHeader
	if u64(data, headerSizeAt) == pipeHeaderSize {
		read, f.piped = f.readPipeHeader, true
	}
	switch err := read(); {
	case err != nil:
		return err
	case f.features[featureDirectory] != nil:
		return errDirectory
	case f.features[featureAuxTrace] != nil:
		return errTrace
	case len(f.Events) == 0:
		return diag.Errorf(diag.ErrDamaged, "the recording describes no events")
	}
	f.nameEvents()
	return nil
}

// section returns the bytes that the section at offset points to, or nil.
func section(data []byte, at int) []byte {
	if at+sectionSize > len(data) {
		return nil
	}
	offset, size := u64(data, at), u64(data, at+8)
	if offset > uint64(len(data)) || size > uint64(len(data))-offset {
		return nil
	}
	return data[offset : offset+size]
}

func (f *File) readFileHeader() error {
	data := f.Content.Data
	if len(data) < fileHeaderSize {
		return diag.AtOffset(len(data), errHeader)
	}
	// The attribute grows from one release of perf to the next.
	stride, attrs := u64(data, attrSizeAt), section(data, attrSectionAt)
	start, size := u64(data, dataSectionAt), u64(data, dataSectionAt+8)
	if stride < minAttrSize+sectionSize || stride > uint64(len(attrs)) || start < fileHeaderSize || start > uint64(len(data)) {
		return diag.AtOffset(attrSizeAt, errHeader)
	}
	budget := len(data) // sections may not overlap their way to more than that
	first := int(u64(data, attrSectionAt))
	for at := first; at+int(stride) <= first+len(attrs); at += int(stride) {
		idsAt := at + int(stride) - sectionSize
		ids := section(data, idsAt)
		budget -= len(ids)
		if budget < 0 {
			return diag.AtOffset(idsAt, errHeader)
		}
		if err := f.addEvent("", data[at:idsAt], ids); err != nil {
			return diag.AtOffset(at, err)
		}
	}

	f.start, f.end = int(start), len(data)
	whole := size > 0 && size <= uint64(len(data))-start
	if whole {
		f.end = int(start + size)
	} else {
		f.Warnings.Add(diag.KindUnfinished, diag.At(len(data)),
			"the recording is unfinished, as when perf record is killed; its whole records are used, but the last samples and the build ids are lost")
	}
	next := f.end
	for feature := range f.features {
		if u64(data, featureFlagsAt+feature/64*8)>>(feature%64)&1 == 0 {
			continue
		}
		content := section(data, next)
		if whole && content != nil && len(content) <= budget {
			f.features[feature], budget = append([]byte{}, content...), budget-len(content)
		} else if feature == featureCompressed || feature == featureDirectory {
			f.features[feature] = []byte{} // their flags alone say how to read the rest
		} else if whole {
			f.Warnings.Add(diag.KindFeatureLost, diag.At(min(next, len(data))), "a header section, such as the build ids, is cut off and left out")
		}
		next += sectionSize
	}
	return nil
}

// readPipeHeader reads the records that stand for a header in pipe mode.
func (f *File) readPipeHeader() error {
	f.start, f.end = pipeHeaderSize, len(f.Content.Data)
	for {
		r, whole := frame(f.Content.Data, f.start)
		if !whole || !isHeaderRecord(r.Type) {
			return nil
		}
		if err := f.absorb(r); err != nil {
			return diag.AtOffset(r.Offset, err)
		}
		f.start += len(r.Data)
	}
}
