package convert

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/recording/locate"
)

// A Job is one conversion in a batch.
type Job struct {
	// Input is the path that the user knows.
	Input, Output string
	// Found has an error if the job has failed or was skipped before it began.
	Found
	tree *files.Tree
	// Output lies in base/below. No link is followed in below.
	base, below string
}

// A Batch is a list of conversions. It must be closed.
type Batch struct {
	Jobs    []Job
	outDir  string
	options Options
	trees   []*files.Tree
	// inputs holds the absolute path of each job's input.
	inputs map[string]bool
}

// Plan lists the files among inputs, and the dumps and maps in the directories and archives.
// Outputs mirror each tree in outDir, or else go beside their inputs.
func Plan(ctx context.Context, inputs []string, outDir string, options Options) (*Batch, error) {
	b := &Batch{outDir: outDir, options: options, inputs: map[string]bool{}}
	var directories locate.Directories
	for _, input := range inputs {
		tree, err := files.OpenTree(ctx, input, IsNeeded)
		if err != nil {
			b.Jobs = append(b.Jobs, Job{Input: input, Found: Found{Err: err}})
			continue
		}
		b.trees = append(b.trees, tree)
		base, isDir := b.baseFor(tree, len(inputs) > 1), tree.IsDir()
		for _, found := range List(ctx, tree) {
			job := Job{Input: tree.Show(found.Path), Found: found, tree: tree, base: base, below: "."}
			if isDir {
				job.below = tree.OutputDir(found.Path)
			} else { // files that are named one by one may share a directory too
				job.Dir = directories.At(filepath.Dir(found.Path))
			}
			b.add(job)
		}
	}
	if ctx.Err() != nil {
		b.Close()
		return nil, ctx.Err()
	}
	b.refuseCollisions()
	return b, nil
}

// baseFor returns the directory that mirrors a tree.
func (b *Batch) baseFor(tree *files.Tree, isOneOfSeveral bool) string {
	switch {
	case !tree.IsDir():
		return cmp.Or(b.outDir, filepath.Dir(tree.Beside()))
	case b.outDir != "" && isOneOfSeveral && tree.IsUnpacked(tree.Root):
		// Archives from several hosts tend to hold the same names.
		return filepath.Join(b.outDir, filepath.Base(tree.Beside()))
	}
	return cmp.Or(b.outDir, tree.Beside())
}

// add adds a job, unless its input has been named twice.
func (b *Batch) add(job Job) {
	if job.Err == nil {
		if b.inputs[absolute(job.Input)] {
			return
		}
		b.inputs[absolute(job.Input)] = true
		job.Output = filepath.Join(job.base, job.below, b.options.OutputName(job.Input))
	}
	b.Jobs = append(b.Jobs, job)
}

// Close removes what was unpacked.
func (b *Batch) Close() {
	for _, tree := range b.trees {
		tree.Close()
	}
}

func absolute(path string) string {
	if abs, err := filepath.Abs(path); err == nil {
		return abs
	}
	return path
}

// refuseCollisions fails the jobs that would overwrite an input or each other.
func (b *Batch) refuseCollisions() {
	writers := map[string]*Job{}
	for i := range b.Jobs {
		job := &b.Jobs[i]
		if job.Err != nil {
			continue
		}
		output := absolute(job.Output)
		if other := writers[output]; other != nil {
			job.refuseToShareWith(other)
			other.refuseToShareWith(job)
			continue
		}
		writers[output] = job
		if b.inputs[output] {
			job.refuse("its output " + job.Output + " is an input too")
		}
	}
}

func (j *Job) refuseToShareWith(other *Job) {
	j.refuse(other.Input + " would be written to " + j.Output + " too; rename one, or convert them separately")
}

// refuse fails the job, unless it has failed already.
func (j *Job) refuse(why string) {
	j.Err = cmp.Or(j.Err, diag.InFile(j.Input, diag.Errorf(diag.ErrRefused, "not converted, because %s", why)))
}

// inputBudget bounds the input bytes that are converted at once. Converting
// takes about twice its input in memory; a larger file runs alone.
const inputBudget = 512 << 20

func (j *Job) weight() int64 {
	const usualExpansion = 10
	if files.TrimCompression(j.Input) != j.Input {
		return min(j.size*usualExpansion, inputBudget)
	}
	return min(j.size, inputBudget)
}

// Run does the jobs, and calls done for each, one call at a time. A job that
// fails stops no other. workers may be 0, for one a processor.
func (b *Batch) Run(ctx context.Context, workers int, done func(index int, result *Result)) error {
	var group errgroup.Group
	var reporting sync.Mutex
	memory := semaphore.NewWeighted(inputBudget)
	group.SetLimit(cmp.Or(workers, runtime.GOMAXPROCS(0)))
	for i := range b.Jobs {
		job := &b.Jobs[i]
		if memory.Acquire(ctx, job.weight()) != nil {
			break
		}
		group.Go(func() error {
			defer memory.Release(job.weight())
			defer func() { job.Dir = nil }() // a directory's recordings are forgotten with its last job
			if result := b.run(ctx, job); result.Err == nil || ctx.Err() == nil {
				reporting.Lock()
				defer reporting.Unlock()
				done(i, result)
			}
			return nil
		})
	}
	_ = group.Wait() // each result carries its own error
	return ctx.Err()
}

func (b *Batch) run(ctx context.Context, job *Job) *Result {
	err := job.Err
	if errors.Is(err, files.ErrSkipped) {
		why := files.WarningOf(err).NoteIf(errors.Is(err, errNoInputs))
		return &Result{Input: job.Input, Skipped: true, Warnings: []diag.Warning{why}}
	}
	if err == nil && (b.outDir != "" || job.tree.IsUnpacked(job.Path)) {
		_, err = files.MakeDirs(job.base, job.below)
	}
	if err != nil {
		return &Result{Input: job.Input, Output: job.Output, Err: err}
	}
	src, dst := files.Input{Path: job.Path}, files.Output{Path: job.Output}
	return convertInput(ctx, src, dst, b.options, job.Dir).shownBy(job.tree)
}
