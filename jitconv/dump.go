package jitconv

import (
	"context"
	"fmt"
	"io/fs"
	"sync"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/dump/open"
	"github.com/jitconv/jitconv/jitconv/internal/dump/timeline"
	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
)

// A Dump is an open dump, perf map, or ELF file that jitconv wrote. It and its
// views are safe for concurrent use, and fail once it is closed.
type Dump struct {
	mutex  sync.Mutex
	dump   *open.File
	lines  dump.LineReader
	closed bool
}

// Open reads a dump. It holds what the file had at that moment.
func Open(ctx context.Context, in Input) (*Dump, error) {
	opened, err := open.Input(ctx, files.Input(in), dump.ReadOptions{})
	if err != nil {
		return nil, err
	}
	return &Dump{dump: opened}, nil
}

// Close releases the dump.
func (d *Dump) Close() error {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.closed = true
	return d.dump.Content.Close()
}

// use runs work, which may touch the dump's bytes.
func (d *Dump) use(work func() error) error {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if d.closed {
		return diag.InFile(d.dump.Path, fs.ErrClosed)
	}
	return files.Guard(d.dump.Content.Verify, work)
}

// Warnings returns the problems found so far. Those in line records only show
// once [Dump.Info] or a lookup has read them.
func (d *Dump) Warnings() []Warning {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	return exportWarnings(d.dump.Warnings.List())
}

// A Record is one record of a dump, one line of a map, or one ELF symbol.
type Record struct {
	// Offset and Length say where it is in the decompressed file.
	Offset int `json:"offset"`
	Length int `json:"length"`
	// Type is one of load, unload, move, debug, unwind, close, entry and
	// symbol, or "unknown-" and a number.
	Type    string  `json:"type"`
	Time    Time    `json:"time,omitzero"`
	Address Address `json:"address"`
	Size    uint64  `json:"size"`
	Name    string  `json:"name,omitempty"`
}

// Records calls visit for each whole record in file order, until it returns an
// error. visit must not call the methods of d.
func (d *Dump) Records(ctx context.Context, visit func(Record) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	list := func(r dump.Record) {
		record := Record{Offset: r.Offset, Length: r.Length, Type: r.Type, Address: Address(r.Addr), Size: r.Size, Name: r.Name.Copy()}
		if d.dump.Format.Timed() {
			record.Time = ClockTime(r.Time)
		}
		if ctx.Err() == nil {
			if err := visit(record); err != nil {
				cancel(err)
			}
		}
	}
	return d.use(func() error {
		_, err := open.Content(ctx, d.dump.Content, dump.ReadOptions{OnRecord: list})
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return err
	})
}

// A Location is what an address belongs to.
type Location struct {
	// Symbol is the function, or in a [Table] the piece of one.
	Symbol Symbol
	// Offset is the address less the symbol's.
	Offset uint64
	// File and Line are empty where the dump has none.
	File string
	Line int
}

func (d *Dump) locate(symbol Symbol, region *dump.Region, addr Address) *Location {
	row := d.lines.At(d.dump.Dump, region, uint64(addr))
	return &Location{Symbol: symbol, Offset: uint64(addr - symbol.Address), File: row.File.Copy(), Line: int(row.Line)}
}

// A Snapshot is the code that was in memory at one time.
type Snapshot struct {
	dump   *Dump
	cursor *timeline.Cursor
}

// At returns the snapshot at t. Only jitdumps and OProfile dumps have times.
func (d *Dump) At(t Time) (*Snapshot, error) {
	if !d.dump.Format.Timed() {
		return nil, fmt.Errorf("%s: it has no times; only a jitdump or an OProfile dump can answer for a moment", d.dump.Path)
	}
	d.mutex.Lock()
	defer d.mutex.Unlock()
	cursor, moment := timeline.New(d.dump.Dump), t.in(d.dump.Dump)
	cursor.Advance(moment, func(interval.Range) {})
	if first := d.dump.First; moment < first && first-moment > timeline.Grace {
		d.dump.Warnings.Add(diag.KindClock, diag.Place{}, fmt.Sprintf(
			"%s is before its first record, at %s; +%[1]ss counts from that record", t, dump.FormatTime(first)))
	}
	return &Snapshot{d, cursor}, nil
}

// Lookup returns the newest code loaded at addr, or failing that the code loaded
// there within the next 10 ms, since runtimes log a little late. It returns nil
// if there is none.
func (s *Snapshot) Lookup(addr Address) (location *Location, err error) {
	err = s.dump.use(func() error {
		region := s.cursor.Loaded(uint64(addr))
		if region == nil {
			region = s.cursor.Imminent(uint64(addr))
		}
		if region != nil {
			symbol := Symbol{Address(region.Addr), region.Size, s.cursor.Dump.Name(region).Copy()}
			location = s.dump.locate(symbol, region, addr)
		}
		return nil
	})
	return location, err
}
