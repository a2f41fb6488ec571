// Package opsession does opjitconv's job: it converts the dumps of an OProfile
// session, and puts the results where opreport looks for them.
package opsession

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/convert"
	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/files"
)

// Options say where a session and its dumps are.
type Options struct {
	SessionDir, DumpDir string
	// Delete removes each dump that is converted, and that nobody has open.
	Delete bool
	// OnlyOwn limits that to the caller's own dumps.
	OnlyOwn bool
	Convert convert.Options
}

// A Result is the outcome for one output, or for a dump that got none. A dump is skipped if it is
// locked, or has no samples in the session.
type Result struct {
	*convert.Result
	Deleted bool
}

// Run converts each dump that has samples. One that fails stops no other.
func Run(ctx context.Context, options Options) ([]Result, error) {
	if info, err := os.Stat(options.SessionDir); err != nil {
		return nil, diag.InFile(options.SessionDir, err)
	} else if !info.IsDir() {
		return nil, fmt.Errorf("%s: the session directory is not a directory", options.SessionDir)
	}
	entries, err := files.ReadDir(options.DumpDir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, diag.InFile(options.DumpDir, err)
	}
	outputs, err := findOutputs(ctx, filepath.Join(options.SessionDir, "samples", "current"))
	if err != nil {
		return nil, err
	}

	var results []Result
	dumpName := regexp.MustCompile(`^(\d+)\.dump$`)
	for _, entry := range entries {
		match := dumpName.FindStringSubmatch(entry.Name())
		if match == nil {
			continue
		}
		path := filepath.Join(options.DumpDir, entry.Name())
		results = append(results, convertDump(ctx, path, outputs[match[1]], options)...)
		if err := ctx.Err(); err != nil {
			return nil, err
		}
	}
	return results, nil
}

// findOutputs returns, by pid, the path of a PID.jo in each directory that holds samples of anonymous
// memory: those called {anon:anon} with a PID.0xLOW.0xHIGH in them.
func findOutputs(ctx context.Context, root string) (map[string][]string, error) {
	rangeName := regexp.MustCompile(`^(\d+)\.0x[0-9a-fA-F]+\.0x[0-9a-fA-F]+$`)
	outputs := map[string][]string{}
	err := filepath.WalkDir(root+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil {
			return diag.InFile(path, err)
		}
		dir := filepath.Dir(path)
		if match := rangeName.FindStringSubmatch(entry.Name()); match != nil && entry.IsDir() && filepath.Base(dir) == "{anon:anon}" {
			pid := match[1]
			if output := filepath.Join(dir, pid+".jo"); !slices.Contains(outputs[pid], output) {
				outputs[pid] = append(outputs[pid], output)
			}
			return filepath.SkipDir // call graphs name other ranges below it
		}
		return ctx.Err()
	})
	return outputs, err
}

// samplesPerm returns the permissions of the samples under dir. Whoever may read those
// needs the names too, although the agent keeps its dump private.
func samplesPerm(dir string) fs.FileMode {
	perm := fs.FileMode(0o600)
	if info, err := os.Stat(dir); err == nil {
		perm |= info.Mode().Perm() & 0o044
	}
	return perm
}

func convertDump(ctx context.Context, path string, outputs []string, options Options) []Result {
	if len(outputs) == 0 {
		return []Result{{Result: &convert.Result{Input: path, Skipped: true}}}
	}
	in, err := snapshot(ctx, path)
	if errors.Is(err, errLocked) {
		locked := diag.NewWarning(diag.KindDumpInUse, path, errLocked.Error())
		return []Result{{Result: &convert.Result{Input: path, Warnings: []diag.Warning{locked}, Skipped: true}}}
	} else if err != nil {
		return []Result{{Result: &convert.Result{Input: path, Err: err}}}
	}

	var results []Result
	for _, output := range outputs {
		options.Convert.ForOProfile, options.Convert.Perm = true, samplesPerm(filepath.Dir(output))
		results = append(results, Result{Result: convert.Opened(ctx, in, files.Output{Path: output}, options.Convert)})
	}
	converted := in.Info
	in.Close()
	if !options.Delete || slices.ContainsFunc(results, func(r Result) bool { return r.Err != nil }) {
		return results
	}
	last := &results[len(results)-1]
	if err := remove(path, converted, outputs, options.OnlyOwn); err != nil {
		last.Warnings = append(last.Warnings, diag.NewWarning(diag.KindDumpKept, path, "not deleted: "+err.Error()))
	} else {
		last.Deleted = true
	}
	return results
}
