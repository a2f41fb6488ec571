package locate

import (
	"context"
	"math"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/dump/open"
	"github.com/jitconv/jitconv/jitconv/internal/dump/resolve"
	"github.com/jitconv/jitconv/jitconv/internal/dump/timeline"
	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/recording/procs"
)

// A Source is a file that names code: a dump, a map or a converted ELF file. It
// answers from a timeline where its times can be used, and else from a table.
type Source struct {
	open.File
	// Owner is the first process that was found to use it.
	Owner *procs.Process

	// aligned is set once the dump is on the recording's clock, or else
	// untimed says why it cannot be.
	aligned bool
	untimed error

	// One of cursor and table is set once the source is in use.
	cursor *timeline.Cursor
	table  *resolve.Table
	// trustedUntil is the time after which loads may be missing.
	trustedUntil uint64
	reused       *interval.Set
}

func openSource(ctx context.Context, path string) (*Source, error) {
	file, err := open.Input(ctx, files.Input{Path: path}, dump.ReadOptions{})
	if err != nil {
		return nil, err
	}
	if err := file.CheckAddresses(); err != nil {
		file.Content.Close()
		return nil, err
	}
	return &Source{File: *file, trustedUntil: math.MaxUint64}, nil
}

func (src *Source) isMap() bool { return src.Format == dump.PerfMap }
func (src *Source) inUse() bool { return src.cursor != nil || src.table != nil }

func (src *Source) useTimeline() {
	src.cursor = timeline.NewCursor(src.Dump)
	if src.CutShort {
		src.trustedUntil = src.Last
	}
}

// useTable resolves the source without marks, since frames carry raw names.
func (src *Source) useTable(ctx context.Context, options Options) error {
	tableOptions, err := options.Table(src.Dump)
	if err != nil {
		return diag.InFile(src.Path, err)
	}
	tableOptions.PlainNames = true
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

// Uncertain reports whether other code than region may have been at addr at a time.
func (src *Source) Uncertain(region *dump.Region, addr, time uint64) bool {
	switch {
	case src.cursor != nil:
		return time > src.trustedUntil
	case src.ELF != nil:
		_, overlapped := resolve.SplitMarks(src.Name(region).View())
		return overlapped && src.ELF.Note.Stats.OverwrittenBytes > 0
	case src.table.Stats.OverwrittenBytes == 0:
		return false
	}
	if src.reused == nil {
		src.reused = resolve.Reused(src.Dump)
	}
	return src.reused.Contains(addr)
}
