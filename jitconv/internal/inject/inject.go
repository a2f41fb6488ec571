// Package inject rewrites a recording so that perf names its JIT frames.
//
// perf knows a process's memory only from the mapping records that it has read.
// The rewriter keeps a model of that view. Just before a sample that perf would
// misname, it adds a mapping of the right code. So nothing has to be dropped, a
// later anonymous mapping can hide nothing for long, and code that no sample
// touches costs nothing.
package inject

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/perfcache"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
	"github.com/jitconv/jitconv/jitconv/internal/recording/replay"
)

// Options say where the outputs go.
type Options struct {
	Output files.Output
	// SymsDir gets the ELF files. It defaults to a name like the output's.
	SymsDir string
	// AllCode keeps the code that no sample touches, too.
	AllCode bool
	// Caches get the ELF files too.
	Caches []perfcache.Cache
	// Lends keeps the files in the caches only as long as their originals exist.
	Lends  bool
	Stacks Stacks
}

// Stacks is what to do with stack dumps. The zero value converts them, unless that
// would lose stacks.
type Stacks int

// Convert turns them into call chains, and Keep leaves unwinding to perf.
const (
	Convert Stacks = iota + 1
	Keep
)

// keepsStacks decides whether the output has stack dumps, and says why if it was not asked to.
func keepsStacks(ctx context.Context, session *replay.Session, wanted Stacks) (keep bool, why string) {
	if !session.Recording.HasStackDumps() || wanted == Convert && session.CanUnwind() {
		return false, ""
	}
	if wanted == Keep {
		return true, ""
	}
	why = session.WhyKeepStacks(ctx)
	return why != "", why
}

// File rewrites a recording. If it fails, it leaves nothing behind.
func File(ctx context.Context, in files.Input, symbols replay.Options, options Options) (*replay.Report, error) {
	recording, err := perfdata.Open(ctx, in)
	if err != nil {
		return nil, err
	}
	session, err := replay.Open(ctx, recording, symbols)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	job, err := NewJob(ctx, session, options)
	if err != nil {
		return nil, err
	}
	defer job.Close()
	if err := job.Replay(ctx); err != nil {
		return nil, err
	}
	return job.Finish(ctx)
}

// A Job is [File] in steps, for a caller that has other work on the same session.
type Job struct {
	rewriter
	options Options
	draft   *files.Draft
	stage   staging
	// whyKept is set if the output has stack dumps although they were not asked for.
	whyKept string
}

// NewJob starts the output. The caller must close the job.
func NewJob(ctx context.Context, session *replay.Session, options Options) (*Job, error) {
	draft, err := files.Create(options.Output, session.Recording.Content.Perm(), session.Contents()...)
	if err != nil {
		return nil, err
	}
	symsDir := options.Output.Path + ".syms"
	if draft.IsStream() {
		symsDir = "perf.jit.data.syms"
	}
	// A relative path would only work from one directory.
	if symsDir, err = filepath.Abs(cmp.Or(options.SymsDir, symsDir)); err != nil {
		draft.Close()
		return nil, err
	}

	keep, whyKept := keepsStacks(ctx, session, options.Stacks)
	out := perfdata.NewWriter(draft, &session.Recording.Header)
	if !keep {
		out.DropStacks()
	}
	return &Job{
		rewriter: rewriter{
			session: session, out: out, layout: newLayout(symsDir, keep),
			memories: map[int]*perfMemory{}, copies: map[int][]codeCopy{},
		},
		options: options, draft: draft, whyKept: whyKept,
		stage: staging{session: session, symsDir: symsDir, recording: out},
	}, nil
}

// Replay copies the records. The other visitors get the same pass over them.
func (j *Job) Replay(ctx context.Context, others ...replay.Visitor) error {
	return files.Guard(j.session.Verify, func() error {
		return replay.Run(ctx, j.session, append(others, &j.rewriter)...)
	})
}

// Finish writes the ELF files, and puts all outputs in their places.
func (j *Job) Finish(ctx context.Context) (*replay.Report, error) {
	if err := files.Guard(j.session.Verify, func() error { return j.writeRest(ctx) }); err != nil {
		return nil, err
	}
	if err := j.stage.commit(ctx, j.draft, j.options.Output.Path); err != nil {
		return nil, err
	}

	j.session.Written = j.stage.paths
	result := j.session.Report()
	warn := func(kind diag.Kind, message string) {
		result.Warnings = append(result.Warnings, diag.NewWarning(kind, "", message))
	}
	if j.whyKept != "" {
		warn(diag.KindStacksKept, "the stack dumps are kept, for perf to unwind: "+j.whyKept)
	} else if why := j.session.WhyNotUnwound(); why != "" && !j.layout.unwinding {
		warn(diag.KindCallChains, why)
	}
	if len(result.Processes) == 0 {
		warn(diag.KindUnnamed, "no sample is in JIT code, so there was nothing to name")
	}
	if err := j.fillCaches(ctx); err != nil {
		warn(diag.KindBuildIDCache, fmt.Sprintf("perf's build-id cache was not filled, which perf archive and running containers need: %v", err))
	}
	return result, nil
}

func (j *Job) writeRest(ctx context.Context) error {
	if j.options.AllCode {
		j.layout.addAll(j.session.Finder.Files.InUse())
	}
	// The dumps are only known now.
	if err := files.CheckOutput(j.options.Output, j.session.Contents()...); err != nil {
		return err
	}
	if err := j.stage.write(ctx, j.layout); err != nil {
		return err
	}
	return cmp.Or(j.out.Finish(j.stage.binaries), j.draft.Flush())
}

// Close discards the outputs, unless the job has been finished.
func (j *Job) Close() {
	j.stage.close()
	j.draft.Close()
}

func (j *Job) fillCaches(ctx context.Context) error {
	for _, cache := range j.options.Caches {
		add := cache.Add
		if j.options.Lends {
			cache.Prune(holds)
			add = cache.Lend
		}
		for _, binary := range j.stage.binaries {
			if err := add(ctx, binary.Path, binary.ID); err != nil {
				return err
			}
		}
	}
	return nil
}
