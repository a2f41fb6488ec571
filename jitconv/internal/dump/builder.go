package dump

import (
	"cmp"
	"debug/elf"
	"math"
	"slices"

	"github.com/jitconv/jitconv/elfwriter"
	"github.com/jitconv/jitconv/jitconv/internal/bulk"
	"github.com/jitconv/jitconv/jitconv/internal/diag"
)

// MaxNameLen is the longest name that is read. V8 cuts its own at 4 KiB.
const MaxNameLen = 1 << 20

// MaxRegions is the most loads in a dump, or lines in a map, that are read.
const MaxRegions = 50_000_000

// A Record describes one record or line of an input, for listing.
type Record struct {
	Offset, Length int
	Type           string
	Time           uint64
	Addr, Size     uint64
	Name           Text
}

// ReadOptions adjust how an input is read. The zero value reads everything.
type ReadOptions struct {
	// Target, if set, overrides the input's.
	Target elfwriter.Target
	// MaxRegions, if set, is a lower limit than the usual one.
	MaxRegions int
	// OnRecord is called for each whole record.
	OnRecord func(Record)
	// Progress is called with the offset reached, and returns the one at which
	// to call it next. Its error ends the reading.
	Progress func(offset int) (next int, err error)
}

// A Builder fills a Dump, with the checks that all formats share.
type Builder struct {
	*Dump
	Options ReadOptions

	nextProgress int
}

// NewBuilder starts a dump of data.
func NewBuilder(path string, data []byte, options ReadOptions) *Builder {
	d := &Dump{Path: path, Data: data, Records: map[string]int{}, Warnings: &diag.Warnings{File: path}}
	return &Builder{Dump: d, Options: options}
}

// SetTarget sets the target, unless the options override it.
func (b *Builder) SetTarget(t elfwriter.Target) { b.Target = cmp.Or(b.Options.Target, t) }

// Reached reports progress, and returns an error if reading should stop.
func (b *Builder) Reached(offset int) (err error) {
	if offset >= b.nextProgress && b.Options.Progress != nil {
		b.nextProgress, err = b.Options.Progress(offset)
		err = cmp.Or(err, b.CheckCount(len(b.Regions)))
	}
	return err
}

// CheckCount returns an error if so many regions pass the limit.
func (b *Builder) CheckCount(regions int) error {
	if limit := cmp.Or(b.Options.MaxRegions, MaxRegions); regions > limit {
		return diag.Errorf(diag.ErrLimit, "it has more loads or lines than the limit of %d million", limit/1e6)
	}
	return nil
}

// LimitMoves bounds what moves repeat. A move takes a few bytes of the input, and repeats all of a
// function's code and lines, so without a limit the output could grow with the square of the input.
// sizeOf returns how many bytes those take in the input. The latest moves keep theirs.
func (b *Builder) LimitMoves(sizeOf func(*Region) int) {
	const factor, least = 64, 4 << 20
	left := max(factor*len(b.Data), least)
	for _, move := range slices.Backward(b.Moves) {
		moved := &b.Regions[move.To]
		if size := sizeOf(moved); size <= left {
			left -= size
			continue
		}
		moved.CodeAt, moved.Detail = 0, 0
		b.Warnings.Add(diag.KindNoCode, diag.Place{}.In(b.Name(moved).View()),
			"moves repeat more code and lines than the limit of 64 times the file's size; "+
				"the earliest keep only their names")
	}
}

// Add appends a region that was read at the given place, unless it is unusable.
func (b *Builder) Add(r Region, at diag.Place) bool {
	top := uint64(math.MaxUint64)
	if b.Target.Class == elf.ELFCLASS32 {
		top = math.MaxUint32
		if int64(r.Addr) == int64(int32(r.Addr)) { // V8 extends the sign of a 32-bit address
			r.Addr &= top
		}
	}
	switch {
	case r.NameLen > MaxNameLen:
		b.Warnings.Add(diag.KindNameLimit, at, "the name is longer than the limit of 1 MiB; the function is left out")
	case r.Size == 0:
		b.Warnings.Add(diag.KindZeroSize, at.In(b.Name(&r).View()), "the function has size 0, and is left out")
	case r.Addr > top || r.Size > top-r.Addr:
		b.Warnings.Add(diag.KindAddressRange, at.In(b.Name(&r).View()),
			"the function runs past the end of the machine's address space, and is left out")
	default:
		if r.NameLen == 0 {
			b.Warnings.Add(diag.KindEmptyName, at.In(b.Name(&r).View()), "the function has no name, and is named for its address")
		}
		b.Regions = append(bulk.Project(b.Regions, int(at.Offset), len(b.Data)), r)
		return true
	}
	b.Unusable++
	return false
}
