package inject

import (
	"cmp"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/jitconv/jitconv/jitconv/internal/arch"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/dump/open"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/recording/locate"
	"github.com/jitconv/jitconv/jitconv/internal/recording/procs"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

// sourceWith returns that of a new process, with a region for each of the letters in names.
func sourceWith(pid int, names string, size func() uint64) *locate.Source {
	d := &dump.Dump{Data: []byte(names), Target: arch.Named("x86-64").Target}
	for i := range uint64(len(names)) {
		d.Regions = append(d.Regions, dump.Region{Addr: 0x7000 + 0x103*i, Size: size(), NameAt: i, NameLen: 1})
	}
	return &locate.Source{File: open.File{Dump: d}, Owner: &procs.Process{PID: pid, Comm: "vm"}}
}

// perf report takes symbols with one range, in files with one base name, for the same function.
func TestPackedRangesHaveOneNameInAllProcesses(t *testing.T) {
	Property(t, 200, func(t *rapid.T) {
		l := newLayout("/syms", false)
		size := func() uint64 { return rapid.SampledFrom([]uint64{8, 16, 40}).Draw(t, "size") }
		for pid := range rapid.IntRange(1, 4).Draw(t, "processes") {
			l.addAll([]*locate.Source{sourceWith(pid, rapid.StringMatching("[abc]{1,8}").Draw(t, "names"), size)})
		}
		names := map[interval.Range]dump.Text{}
		for _, img := range l.images {
			for i, v := range img.versions {
				at, name := interval.Range{Lo: v.Addr, Hi: v.Addr + v.Part.Len()}, v.Dump.Name(v.Region)
				Equal(t, "name", name, cmp.Or(names[at], name))
				Equal(t, "alignment", v.Addr%alignment, v.Part.Lo%alignment)
				names[at] = name
				overlaps := func(other version) bool { return other.Addr < at.Hi && at.Lo < other.Addr+other.Part.Len() }
				Equal(t, "overlaps", slices.ContainsFunc(img.versions[:i], overlaps), false)
			}
		}
	})
}

func TestAHugeEntryIsPlacedInPieces(t *testing.T) {
	huge := &dump.Region{Addr: 0x1000, Size: 2*maxPiece + 5}
	Equal(t, "first", partAround(huge, 0x1000+maxPiece-1), interval.Range{Lo: 0x1000, Hi: 0x1000 + maxPiece})
	Equal(t, "last", partAround(huge, 0x1000+2*maxPiece), interval.Range{Lo: 0x1000 + 2*maxPiece, Hi: 0x1005 + 2*maxPiece})
	huge.CodeAt = 1
	Equal(t, "with code", partAround(huge, 0x1000), huge.Range())
}

func TestFileNamesAreSafeAndDistinct(t *testing.T) {
	l, owner := newLayout("/syms", false), &procs.Process{PID: 7, Comm: "../é x"}
	paths := []string{l.newImage(owner, "").path, l.newImage(owner, "").path}
	Equal(t, "paths", paths, []string{"/syms/7/jitted-..___x.so", "/syms/7/2/jitted-..___x.so"})
}
