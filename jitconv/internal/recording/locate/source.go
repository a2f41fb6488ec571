package locate

import (
	"context"
	"math"
	"slices"
	"sync"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/dump/open"
	"github.com/jitconv/jitconv/jitconv/internal/dump/resolve"
	"github.com/jitconv/jitconv/jitconv/internal/dump/timeline"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/recording/procs"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// A Source is a file that names code: a dump, a map or a converted ELF file. It
// answers from a timeline where its times can be used, and else from a table.
type Source struct {
	open.File
	// Owner is the first process that was found to use it.
	Owner *procs.Process
	// isOfJVM is set if the owner runs a JVM.
	isOfJVM bool
	// Logs holds the paths of V8's logs that have been joined to it.
	Logs []string

	// untimed says why a dump that is in use is not on the recording's clock.
	untimed error

	// One of cursor and table is set once the source is in use.
	cursor *timeline.Cursor
	table  *resolve.Table
	// trustedUntil is the time after which loads may be missing.
	trustedUntil uint64
	// reused returns the addresses that have had more than one name.
	reused func() interval.List
	// named is set if the user has named the file, and not just its directory.
	named bool
	// taken is when a map was written, on the recording's clock.
	taken uint64
}

func (src *Source) isMap() bool   { return src.Format == dump.PerfMap }
func (src *Source) isV8Log() bool { return src.Format == dump.V8Log }
func (src *Source) inUse() bool   { return src.cursor != nil || src.table != nil }

func (src *Source) useTimeline() {
	src.cursor = timeline.NewCursor(src.Dump)
	src.reused = sync.OnceValue(func() interval.List {
		table, _ := resolve.Resolve(context.Background(), src.Dump, resolve.Options{PlainNames: true, FindReused: true}) // which only a context fails
		return table.Reused
	})
	if src.CutShort && !src.keepsCode() {
		src.trustedUntil = src.Last
	}
}

// HasHeapFrames reports whether jitconv record has written the source from an interpreter's heap.
func (src *Source) HasHeapFrames() bool {
	isFromHeap := func(r dump.Region) bool {
		return runtimes.HasHeapFrames(src.Traits(&r).Runtime)
	}
	return src.IsObserved && slices.ContainsFunc(src.Regions, isFromHeap)
}

// keepsCode reports whether the source is from a runtime that never reuses an address.
func (src *Source) keepsCode() bool {
	return len(src.Regions) > 0 && runtimes.KeepsCode(src.Name(&src.Regions[0]).View())
}

// useTable resolves the source without marks, since frames carry raw names.
func (src *Source) useTable(ctx context.Context, options Options) error {
	tableOptions, err := options.Table(src.Dump)
	if err != nil {
		return diag.InFile(src.Path, err)
	}
	tableOptions.PlainNames, tableOptions.FindReused = true, true
	src.reused = func() interval.List { return src.table.Reused }
	if src.ELF != nil {
		src.reused = sync.OnceValue(func() interval.List { return src.ELF.Reused(src.Data) })
	}
	src.table, err = resolve.Resolve(ctx, src.Dump, tableOptions)
	return err
}

// frozenAt returns the source as a child sees it that is forked now, and gets
// none of its later loads.
func (src *Source) frozenAt(now uint64) *Source {
	if src.cursor == nil {
		return src
	}
	frozen := *src
	frozen.cursor = src.cursor.Frozen()
	if now <= src.trustedUntil {
		frozen.trustedUntil = math.MaxUint64
	}
	return &frozen
}

// at returns the code that the source has at addr now, or nil.
func (src *Source) at(addr uint64) *dump.Region {
	if src.cursor != nil {
		return src.cursor.Loaded(addr)
	}
	if symbol, _ := src.table.Around(addr); symbol != nil {
		return src.table.Region(symbol)
	}
	return nil
}

// spanAt returns the addresses around addr for which at gives the same.
func (src *Source) spanAt(addr uint64) interval.Range {
	if src.cursor != nil {
		return src.cursor.LoadedSpan(addr)
	}
	_, span := src.table.Around(addr)
	return span
}

// IsJVMInterpreter reports whether a region is a JVM's interpreter. Other runtimes' programs
// may have a function of the same name.
func (src *Source) IsJVMInterpreter(r *dump.Region) bool {
	if src.Name(r) != runtimes.JVMInterpreter {
		return false
	}
	if traits := src.Traits(r); traits.Runtime != "" {
		return traits.Runtime == runtimes.JVM && traits.IsStub
	}
	return src.isOfJVM
}

// isSnapshot reports whether the source tells of one moment only, as a JVM's map does.
func (src *Source) isSnapshot() bool {
	const sample = 2000 // a JVM's own stubs come first
	for i := 0; i < len(src.Regions); i += len(src.Regions)/sample + 1 {
		if src.isMovable(&src.Regions[i]) {
			return true
		}
	}
	return false
}

// isMovable reports whether a region is in a snapshot, and may not have been there for long.
func (src *Source) isMovable(region *dump.Region) bool {
	fromMap := src.isMap() || src.ELF != nil && src.ELF.Note.Origin == dump.PerfMap
	return fromMap && runtimes.IsMovable(src.Name(region).View())
}
