package profile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	pprof "github.com/google/pprof/profile"

	"github.com/jitconv/jitconv/jitconv/internal/attribute"
	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/dump/open"
	"github.com/jitconv/jitconv/jitconv/internal/dump/resolve"
	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
)

// fromProfile names the JIT addresses in a profile.
func fromProfile(ctx context.Context, in *files.Content, options Options, write writeFunc) (*attribute.Report, error) {
	p, err := parse(in)
	if err != nil {
		return nil, err
	}
	n, err := newNamer(ctx, options.Options)
	if err != nil {
		return nil, err
	}
	defer n.close()
	report, err := n.name(p, options.MergeVersions)
	if err != nil {
		return nil, err
	}
	return report, write(p, in.Perm(), append(n.inputs, in))
}

// maxProfile bounds a profile, which is parsed in memory.
const maxProfile = 1 << 30

// parse reads a profile in any of the formats that pprof does.
func parse(in *files.Content) (p *pprof.Profile, err error) {
	err = files.Guard(in.Verify, func() error {
		switch {
		case len(in.Data) == 0:
			return diag.Errorf(diag.ErrFormat, "the file is empty")
		case len(in.Data) > maxProfile:
			return diag.Errorf(diag.ErrLimit, "it is no perf.data recording, and larger than the limit of 1 GiB for a profile")
		case in.Damage != nil:
			return diag.Errorf(diag.ErrDamaged, "it cannot be decompressed: %w", in.Damage)
		}
		if p, err = pprof.ParseData(bytes.Clone(in.Data)); err != nil {
			return diag.Errorf(diag.ErrFormat, "it is neither a perf.data recording nor a pprof profile; dumps and maps go after --symbols")
		}
		return nil
	})
	return p, diag.InFile(in.Name, err)
}

// A namer names the JIT addresses of an existing profile. Profiles have no
// times, so it uses tables.
type namer struct {
	tables   []*table
	inputs   []*files.Content
	warnings []diag.Warning
}

type table struct {
	*resolve.Table
	reused *interval.Set
	// given is set if the user named the file, not only its directory.
	given bool
	hits  int
}

// newNamer reads the files that hints name.
func newNamer(ctx context.Context, options attribute.Options) (*namer, error) {
	n := new(namer)
	skip := func(err error) { n.warn(diag.KindUnreadable, "", err.Error()) }
	for _, hint := range options.Symbols {
		paths, isTree, err := attribute.ListTree(ctx, hint.Path, skip)
		if !isTree {
			err = n.add(ctx, hint.Path, true, options)
		}
		for _, path := range paths {
			if err := n.add(ctx, path, false, options); err != nil {
				skip(err)
			}
		}
		if err = errors.Join(err, ctx.Err()); err != nil {
			n.close()
			return nil, err
		}
	}
	return n, nil
}

func (n *namer) warn(kind diag.Kind, file, message string) {
	n.warnings = append(n.warnings, diag.NewWarning(kind, file, message))
}

func (n *namer) add(ctx context.Context, path string, given bool, options attribute.Options) error {
	d, err := open.Input(ctx, files.Input{Path: path}, dump.ReadOptions{})
	if err != nil {
		return err
	}
	n.inputs = append(n.inputs, d.Content)
	if err := d.CheckAddresses(); err != nil {
		return err
	}
	return files.Guard(d.Content.Verify, func() error {
		resolved, err := options.PlainTable(ctx, d.Dump)
		if err == nil {
			n.tables = append(n.tables, &table{Table: resolved, reused: resolve.Reused(d.Dump), given: given})
		}
		return err
	})
}

func (n *namer) close() {
	for _, in := range n.inputs {
		in.Close()
	}
}

type outcome int

const (
	notJIT outcome = iota
	unnamed
	uncertain
	named
)

// name gives a function to each location that lacks one and is in a table. The
// report counts the profile's samples as one process.
func (n *namer) name(p *pprof.Profile, mergeVersions bool) (*attribute.Report, error) {
	outcomes := map[*pprof.Location]outcome{}
	err := files.Guard(func() error { return files.VerifyAll(n.inputs) }, func() error {
		functions := newFunctions(p, mergeVersions)
		for _, l := range p.Location {
			if !slices.ContainsFunc(l.Line, func(line pprof.Line) bool { return line.Function != nil && line.Function.Name != "" }) {
				outcomes[l] = n.nameLocation(l, functions)
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}

	summary := attribute.Summary{Process: new(attribute.Process)}
	for _, sample := range p.Sample {
		count := 1 // where the values are bytes or times
		if p.SampleType[0].Type == "samples" {
			count = int(sample.Value[0])
		}
		summary.Samples += count
		if i := slices.IndexFunc(sample.Location, func(l *pprof.Location) bool { return outcomes[l] != notJIT }); i >= 0 {
			switch outcomes[sample.Location[i]] {
			case unnamed:
				summary.Unnamed += count
			case uncertain:
				summary.Uncertain += count
				fallthrough
			default:
				summary.Named += count
			}
		}
	}
	return n.report(summary), nil
}

func (n *namer) nameLocation(l *pprof.Location, functions *functions) outcome {
	result := notJIT
	if l.Mapping != nil && l.Mapping.File != "" && perfdata.IsAnonymous(l.Mapping.File) {
		result = unnamed
	}
	var first *table
	for _, t := range n.tables {
		symbol, _ := t.Around(l.Address)
		if symbol == nil {
			continue
		}
		if t.hits++; first == nil {
			first, result = t, named
			l.Line = functions.jitLine(t.Dump, t.Region(symbol), l.Address)
		}
		if t.reused.Contains(l.Address) || first.Dump.PID != t.Dump.PID && differ(first, t, l.Address) {
			result = uncertain
		}
	}
	return result
}

// differ reports whether two tables that cover addr name it differently.
func differ(a, b *table, addr uint64) bool {
	name := func(t *table) dump.Text {
		symbol, _ := t.Around(addr)
		return t.Dump.Name(t.Region(symbol))
	}
	return name(a) != name(b)
}

func (n *namer) report(summary attribute.Summary) *attribute.Report {
	for _, t := range n.tables {
		if t.hits > 0 {
			summary.Symbols = append(summary.Symbols, t.Dump.Path)
			n.warnings = append(n.warnings, t.Dump.Warnings.List()...)
		} else if t.given {
			n.warn(diag.KindUnusedSymbols, t.Dump.Path, "it covers none of the profile's unnamed addresses; is it from the same run?")
		}
	}
	add := func(kind diag.Kind, count int, state, cause string) {
		if count > 0 {
			summary.Causes = append(summary.Causes, cause)
			n.warn(kind, "", fmt.Sprintf("%d of the profile's samples are %s: %s", count, state, cause))
		}
	}
	add(diag.KindUncertain, summary.Uncertain, "uncertain",
		"their addresses were reused, and a profile has no times; narrow the table with --start and --end, or start from perf.data")
	add(diag.KindUnnamed, summary.Unnamed, "unnamed", "their code is in none of the files given with --symbols")
	if len(summary.Symbols) == 0 && len(n.warnings) == 0 {
		n.warn(diag.KindUnusedSymbols, "", "no address was named; give the process's dump or map with --symbols")
	}
	return &attribute.Report{Samples: summary.Samples, Processes: []attribute.Summary{summary}, Warnings: n.warnings}
}
