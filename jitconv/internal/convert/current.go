package convert

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/zeebo/xxh3"
	"golang.org/x/sys/unix"

	"github.com/jitconv/jitconv/jitconv/internal/arch"
	"github.com/jitconv/jitconv/jitconv/internal/dump/jitdump"
	"github.com/jitconv/jitconv/jitconv/internal/dump/open"
	"github.com/jitconv/jitconv/jitconv/internal/dump/resolve"
	"github.com/jitconv/jitconv/jitconv/internal/dump/symfile"
	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/recording/locate"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// revision must rise whenever the same input and options come to give other
// bytes, so that older outputs stop counting as up to date.
const revision = 5

// recipe digests all that the bytes of an ELF file depend on. It goes by
// content, because modification times survive neither copying nor containers.
func (c *conversion) recipe(window string) string {
	c.hashInputs()
	hash := new(*c.inputs)
	table := c.options.Table
	fmt.Fprintln(hash, revision, table.Keep, table.Start, table.End, table.PlainNames, window)
	fmt.Fprintln(hash, c.options.Target, c.options.ForOProfile)
	if !jitdump.Detect(c.in.Data) { // the one format that holds its pid
		fmt.Fprintln(hash, runtimes.PIDInName(c.in.Name), arch.Host().Target)
	}
	return fmt.Sprintf("%x", hash.Sum128().Bytes())
}

// hashInputs hashes the dump and its logs, unless that has been done.
func (c *conversion) hashInputs() {
	const step = 1 << 20
	if c.inputs != nil || c.options.AsMap { // a map has no recipe
		return
	}
	c.inputs = xxh3.New()
	scan := c.in.Scan(open.KeepResident)
	for offset := 0; offset < len(c.in.Data); offset += step {
		scan.Passed(offset)
		c.inputs.Write(c.in.Data[offset:min(offset+step, len(c.in.Data))])
	}
	for _, path := range c.logs {
		hashRegular(c.inputs, path)
	}
}

// takeOver reports whether an earlier run's file is up to date and has nothing to warn of. If so, the
// result is filled in from its note.
func (c *conversion) takeOver(current *symfile.File, recipe string) bool {
	if current == nil || current.Note.Recipe != recipe {
		return false
	}
	if c.options.Thorough || current.Note.Warnings > 0 || !current.HasAllCode() {
		return false
	}
	c.Format, c.Target, c.PID, c.Stats = current.Note.Origin, current.Target(), current.Note.PID, current.Note.Stats
	if c.Window == nil && c.options.looksBeside(c.in) {
		c.Window = &locate.Span{Missing: locate.NoRecording}
	}
	return true
}

// hashRegular adds the content of a file. What cannot be read is told of when it is used.
func hashRegular(hash io.Writer, path string) {
	f, err := files.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK)
	if err != nil {
		return
	}
	defer f.Close()
	if info, err := f.Stat(); err == nil && info.Mode().IsRegular() {
		_, _ = io.CopyN(hash, f, info.Size())
	}
}

// openExisting opens the output of an earlier run, if it may be kept.
func (c *conversion) openExisting() *os.File {
	if c.options.Rebuild || c.dst.Writer != nil {
		return nil
	}
	info, err := os.Lstat(c.dst.Path)
	if err != nil || !info.Mode().IsRegular() || info.Mode().Perm()&^c.perm() != 0 {
		return nil
	}
	f, _ := files.OpenFile(c.dst.Path, os.O_RDONLY|unix.O_NONBLOCK) // an unreadable one is replaced
	return f
}

// existingELF returns the headers of an earlier run's ELF file, or nil.
func (c *conversion) existingELF() *symfile.File {
	if c.options.AsMap {
		return nil
	}
	f := c.openExisting()
	if f == nil {
		return nil
	}
	defer f.Close()
	// The section table is written last, so a file that opens is whole.
	if existing, err := symfile.Open(f); err == nil {
		return existing
	}
	return nil
}

// mapIsCurrent compares the existing output with the table, since a map has no
// place for a recipe.
func (c *conversion) mapIsCurrent(ctx context.Context, table *resolve.Table) bool {
	f := c.openExisting()
	if f == nil {
		return false
	}
	defer f.Close()
	if writeMap(ctx, comparer{f}, table) != nil {
		return false
	}
	_, err := f.Read(make([]byte, 1))
	return errors.Is(err, io.EOF)
}

// A comparer accepts only the bytes that it can read.
type comparer struct{ io.Reader }

func (c comparer) Write(b []byte) (int, error) {
	existing := make([]byte, len(b))
	if _, err := io.ReadFull(c, existing); err != nil || !bytes.Equal(existing, b) {
		return 0, errors.New("the contents differ")
	}
	return len(b), nil
}
