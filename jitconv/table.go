package jitconv

import (
	"bytes"
	"context"
	"iter"
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/convert"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/dump/resolve"
	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/recording/locate"
)

// Keep says which function keeps an address that several have had.
type Keep string

// The empty Keep means KeepLongest for a dump. A map has no times, so it always
// gets KeepLatest.
const (
	KeepLongest Keep = "longest"
	KeepLatest  Keep = "latest"
)

// TableOptions say how overlaps are resolved; docs/overlaps.md has the rules.
type TableOptions struct {
	Keep Keep
	// Code that died before Start or was born after End is left out. If neither is set, both come
	// from a recording of the dump's process that lies beside it. Otherwise End defaults to the
	// time of the latest record.
	Start, End Time
	// DumpAlone goes without a recording beside the dump.
	DumpAlone bool
	// PlainNames leaves the marks #0, #1, %P and ~N off.
	PlainNames bool
}

func (o TableOptions) forConvert() convert.Options {
	request := resolve.Request{
		Keep: string(o.Keep), Start: dump.Moment(o.Start), End: dump.Moment(o.End), PlainNames: o.PlainNames,
	}
	return convert.Options{Table: request, Alone: o.DumpAlone}
}

// forDump turns the options into those for one dump, without a look at any recording.
func (o TableOptions) forDump(d *dump.Dump) (resolve.Options, error) {
	return o.forConvert().Table.For(d)
}

// A Window tells of the recording that a table was made for.
type Window struct {
	// Recording is its path. It is empty if none could be used, and Missing then says why.
	Recording string `json:"recording,omitempty"`
	Missing   string `json:"missing,omitempty"`
	// Start and End are the times of its first and last sample. For an OProfile dump they are wall time.
	Start Time `json:"start,omitzero"`
	End   Time `json:"end,omitzero"`
}

func exportWindow(span *locate.Span) *Window {
	switch {
	case span == nil:
		return nil
	case !span.IsFound():
		return &Window{Missing: span.Missing}
	}
	return &Window{Recording: span.Recording, Start: ClockTime(span.Start), End: ClockTime(span.End)}
}

// SetRecording has the dump's tables take their window from a recording, as [ConvertOptions.During] does.
func (d *Dump) SetRecording(ctx context.Context, recording Input) error {
	during, warnings, err := locate.ReadRecording(ctx, files.Input(recording))
	if err != nil {
		return err
	}
	return d.use(func() error {
		d.during, d.others = during, append(d.others, warnings...)
		return nil
	})
}

// tableFor returns how to resolve the dump. Call it within [Dump.use].
func (d *Dump) tableFor(ctx context.Context, options TableOptions) (resolve.Options, *Window, error) {
	if d.during != nil && (!options.Start.IsZero() || !options.End.IsZero()) {
		return resolve.Options{}, nil, errTwoWindows
	}
	converting := options.forConvert()
	converting.During = d.during
	resolving, span, err := converting.TableFor(ctx, d.file, d.dir)
	span.Show(d.tree)
	return resolving, exportWindow(span), err
}

// Stats says what resolving a table did.
type Stats struct {
	// Regions counts the loads and moves in the input.
	Regions int `json:"regions"`
	// Symbols counts the entries of the table.
	Symbols int `json:"symbols"`
	// Cut and Dropped count the regions that lost some and all of their
	// bytes to others.
	Cut     int `json:"cut"`
	Dropped int `json:"dropped"`
	// Excluded counts the regions that were empty, out of range or outside
	// the time window.
	Excluded int `json:"excluded"`
	// Renamed counts the symbols that got a ~N.
	Renamed int `json:"renamed"`
	// LiveLost counts the regions that were alive at the end, and lost bytes
	// to dead code. [KeepLatest] or a time window avoids that.
	LiveLost int `json:"live_lost"`
	// CodeBytes is the size of all regions that took part, and
	// OverwrittenBytes how much of that the table lacks.
	CodeBytes        uint64 `json:"code_bytes"`
	OverwrittenBytes uint64 `json:"overwritten_bytes"`
}

// A Symbol is a named range of addresses.
type Symbol struct {
	Address Address `json:"address"`
	Size    uint64  `json:"size"`
	Name    string  `json:"name"`
}

// A Table is a dump with its overlaps resolved: each address has one name.
type Table struct {
	dump   *Dump
	table  *resolve.Table
	window *Window
}

// Resolve returns the table that [Convert] would write.
func (d *Dump) Resolve(ctx context.Context, options TableOptions) (*Table, error) {
	t := &Table{dump: d}
	err := d.use(func() error {
		resolved, window, err := d.tableFor(ctx, options)
		if err != nil {
			return err
		}
		t.window = window
		t.table, err = resolve.Resolve(ctx, d.file.Dump, resolved)
		return err
	})
	if err != nil {
		return nil, err
	}
	return t, nil
}

// Window tells of the table's recording. It is nil unless one was given or looked for.
func (t *Table) Window() *Window { return t.window }

// Stats returns what resolving did. For an ELF file, that was when it was written.
func (t *Table) Stats() Stats {
	if elf := t.dump.file.ELF; elf != nil && elf.Note.Stats.Symbols > 0 {
		return Stats(elf.Note.Stats)
	}
	return Stats(t.table.Stats)
}

func (t *Table) export(s *resolve.Symbol) Symbol {
	return Symbol{Address(s.Lo), s.Len(), string(t.table.AppendName(nil, s))}
}

// Symbols calls visit for each symbol in address order, until it returns an error.
func (t *Table) Symbols(visit func(Symbol) error) error {
	const batchSize = 1024 // visit runs outside the dump's lock
	var batch []Symbol
	for part := range slices.Chunk(t.table.Symbols, batchSize) {
		batch = batch[:0]
		err := t.dump.use(func() error {
			for i := range part {
				batch = append(batch, t.export(&part[i]))
			}
			return nil
		})
		for i := 0; err == nil && i < len(batch); i++ {
			err = visit(batch[i])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// All yields what [Table.Symbols] visits. An error comes last, with a zero symbol.
func (t *Table) All() iter.Seq2[Symbol, error] { return iterate(t.Symbols) }

// Code returns the bytes of the symbol at addr. It returns nil if there is none,
// or if the dump lacks them.
func (t *Table) Code(addr Address) (code []byte, err error) {
	err = t.dump.use(func() error {
		if symbol, _ := t.table.Around(uint64(addr)); symbol != nil {
			code = bytes.Clone(t.table.Dump.Code(t.table.Region(symbol), symbol.Range))
		}
		return nil
	})
	return code, err
}

// Lifetime returns that of the function at addr, or a zero one. Only jitdumps and
// OProfile dumps have times.
func (t *Table) Lifetime(addr Address) (lifetime Lifetime, err error) {
	err = t.dump.use(func() error {
		if err := t.dump.needTimes(); err != nil {
			return err
		}
		if symbol, _ := t.table.Around(uint64(addr)); symbol != nil {
			lifetime = t.dump.lifetimeOf(symbol.Origin())
		}
		return nil
	})
	return lifetime, err
}

// Lookup returns what is at addr, or nil.
func (t *Table) Lookup(addr Address) (location *Location, err error) {
	err = t.dump.use(func() error {
		if symbol, _ := t.table.Around(uint64(addr)); symbol != nil {
			location = t.dump.locate(t.export(symbol), t.table.Region(symbol), addr)
		}
		return nil
	})
	return location, err
}
