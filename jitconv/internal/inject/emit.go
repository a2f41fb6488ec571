package inject

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/jitconv/jitconv/elfwriter"
	"github.com/jitconv/jitconv/jitconv/internal/arch"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/dump/symfile"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
)

// A version is a region, or part of a huge one, at its place in an image.
type version struct {
	Dump   *dump.Dump
	Region *dump.Region
	// Part is its range at run time.
	Part interval.Range
	// Addr is its address in the image.
	Addr uint64
}

// writeELF writes an image, whose versions it sorts, and returns its build id.
func writeELF(ctx context.Context, w io.WriterAt, img *image) ([]byte, error) {
	versions := img.versions
	slices.SortFunc(versions, func(a, b version) int { return cmp.Compare(a.Addr, b.Addr) })
	// A dump knows its machine; a map only guesses.
	origin := versions[max(slices.IndexFunc(versions, func(v version) bool { return v.Dump.Format != dump.PerfMap }), 0)].Dump
	note := symfile.Note{View: symfile.ViewTimeline, PID: img.owner.PID, Origin: origin.Format}
	machine, source := arch.Of(origin.Target), &imageSource{versions: versions}
	layout := elfwriter.Image
	if img.unwind != nil {
		layout = elfwriter.Lone
	}
	result, err := elfwriter.Write(ctx, w, &elfwriter.File{
		Target: origin.Target, Layout: layout, Functions: source,
		Notes: []elfwriter.Note{note.Encode()}, Unwind: img.unwind, Offset: img.offset,
		IsThumb: func(i int) bool { return machine.IsThumb(source.Code(i)) },
	})
	if err != nil {
		return nil, err
	}
	return result.BuildID, nil
}

// An imageSource presents versions as an [elfwriter.Source].
type imageSource struct {
	versions []version
	lines    dump.LineReader
}

func (s *imageSource) Len() int { return len(s.versions) }

func (s *imageSource) Extent(i int) (addr, size uint64) {
	return s.versions[i].Addr, s.versions[i].Part.Len()
}

func (s *imageSource) Code(i int) []byte {
	v := &s.versions[i]
	return v.Dump.Code(v.Region, v.Part)
}

func (s *imageSource) AppendName(dst []byte, i int) []byte {
	return append(dst, s.versions[i].Dump.Name(s.versions[i].Region)...)
}

func (s *imageSource) AppendLines(dst []elfwriter.Line, i int) []elfwriter.Line {
	v := &s.versions[i]
	return s.lines.AppendForELF(dst, v.Dump, v.Region, v.Part)
}

func (s *imageSource) AppendInlined(dst []elfwriter.Inlined, i int) []elfwriter.Inlined {
	v := &s.versions[i]
	return s.lines.AppendInlined(dst, v.Dump, v.Region, v.Part)
}
