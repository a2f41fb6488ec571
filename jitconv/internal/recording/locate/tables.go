package locate

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/dump/open"
	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
)

// Tables name the addresses of an existing profile, which has neither times nor
// processes. They are all the files that the user named.
type Tables struct {
	Files *Shelf
	// answered holds the files that have covered an address.
	answered map[*Source]bool
}

// OpenTables reads the files that options name.
func OpenTables(ctx context.Context, options Options) (*Tables, error) {
	t := &Tables{Files: newShelf(options), answered: map[*Source]bool{}}
	err := files.Guard(t.Verify, func() error { return t.read(ctx, options) })
	if err != nil {
		t.Files.Close()
		return nil, t.Files.ShowError(err)
	}
	return t, nil
}

func (t *Tables) read(ctx context.Context, options Options) error {
	for _, hint := range options.Symbols {
		given, err := t.Files.list(ctx, hint.Path)
		if err == nil && !given.IsDir() {
			_, err = t.Files.open(ctx, given.Root)
		}
		if err != nil {
			return err
		}
		for _, path := range given.paths {
			t.Files.try(ctx, path)
		}
	}
	for _, src := range t.joinLogs(ctx) {
		if err := src.useTable(ctx, options); err != nil && src.named {
			return err
		} else if err != nil {
			t.Files.warn(diag.KindUnreadable, "", err.Error())
		}
	}
	return ctx.Err()
}

// joinLogs joins V8's logs to their dumps, and returns the other files.
func (t *Tables) joinLogs(ctx context.Context) []*Source {
	rest := slices.Clone(t.Files.opened)
	for _, target := range filter(rest, func(src *Source) bool { return open.MayHaveLogs(src.Dump) }) {
		logs := filter(rest, func(src *Source) bool { return src.isV8Log() && (src.PID == 0 || src.PID == target.PID) })
		beside := t.Files.directories.At(filepath.Dir(target.Path)).LogsOf(target.Content)
		used := target.join(t.Files.addLogs(ctx, logs, beside))
		rest = slices.DeleteFunc(rest, func(src *Source) bool { return slices.Contains(used, src) })
	}
	return rest
}

// Verify returns an error if a file has shrunk. It is for [files.Guard].
func (t *Tables) Verify() error { return files.VerifyAll(t.Files.Contents()) }

// At returns the code at addr, which lies in mapping if that is known. As in a
// recording, a map names nothing within a real file. Nor is a name certain where
// the files of two processes disagree.
func (t *Tables) At(addr uint64, mapping *perfdata.Mapping) (code Code, uncertain bool) {
	code.Mapping = mapping
	inFile := mapping != nil && !mapping.Anonymous()
	for _, src := range t.Files.opened {
		if !src.inUse() || inFile && src.isMap() {
			continue
		}
		region := src.at(addr)
		if region == nil {
			continue
		}
		t.answered[src] = true
		if code.Region == nil {
			code.Source, code.Region = src, region
		}
		disagrees := src.PID != code.Source.PID && src.Name(region) != code.Source.Name(code.Region)
		uncertain = uncertain || disagrees || src.reused().Contains(addr) || src.isMovable(region)
	}
	return code, uncertain
}

// Outcome returns the paths of the files that covered an address, and the warnings.
func (t *Tables) Outcome() (used []string, warnings []diag.Warning) {
	warnings = t.Files.warnings
	for _, src := range t.Files.InUse() {
		if t.answered[src] {
			used = append(append(used, src.Path), src.Logs...)
			warnings = append(warnings, src.Warnings.List()...)
		} else if src.named {
			warnings = append(warnings, diag.NewWarning(diag.KindUnusedSymbols, src.Path,
				"it covers none of the profile's unnamed addresses; is it from the same run?"))
		}
	}
	for i := range used {
		used[i] = t.Files.Show(used[i])
	}
	for _, given := range t.Files.given {
		given.ShowWarnings(warnings)
	}
	return used, warnings
}
