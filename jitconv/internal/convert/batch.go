package convert

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/dump/open"
	"github.com/jitconv/jitconv/jitconv/internal/files"
)

// A Job is one conversion in a batch.
type Job struct {
	Input, Output string
	// dir is where Output lies below the batch's output directory.
	dir  string
	size int64
	// err is set if the job has failed before it began.
	err error
}

// A Batch is a list of conversions.
type Batch struct {
	Jobs    []Job
	outDir  string
	options Options
}

// Plan lists the files among inputs and the dumps and maps under the directories.
// Outputs mirror each tree in outDir, or else go beside their inputs.
func Plan(ctx context.Context, inputs []string, outDir string, options Options) (*Batch, error) {
	b := &Batch{outDir: outDir, options: options}
	seen := map[string]bool{}
	add := func(path, dir string, info fs.FileInfo, err error) {
		job := Job{Input: path, Output: options.Beside(path), dir: dir, err: err}
		if outDir != "" {
			job.Output = filepath.Join(outDir, dir, options.OutputName(path))
		}
		if err != nil {
			job.Output = ""
		} else {
			job.size = info.Size()
		}
		if key := absolute(path); !seen[key] {
			seen[key], b.Jobs = true, append(b.Jobs, job)
		}
	}

	for _, root := range inputs {
		info, err := os.Stat(root)
		if err == nil && !info.IsDir() && !info.Mode().IsRegular() {
			err = errors.New("not a regular file; convert a pipe by itself")
		}
		if err != nil || !info.IsDir() {
			add(root, ".", info, diag.InFile(root, err))
			continue
		}
		err = files.Walk(ctx, root, open.LooksLikeInput, func(path string, info fs.FileInfo, err error) {
			dir, _ := filepath.Rel(root, filepath.Dir(path)) // the walk stays under root
			add(path, dir, info, err)
		})
		if err != nil {
			return nil, err
		}
	}
	b.refuseCollisions(seen)
	return b, nil
}

func absolute(path string) string {
	if abs, err := filepath.Abs(path); err == nil {
		return abs
	}
	return path
}

// refuseCollisions fails the jobs that would overwrite an input or each other.
func (b *Batch) refuseCollisions(inputs map[string]bool) {
	writers := map[string]*Job{}
	for i := range b.Jobs {
		job := &b.Jobs[i]
		if job.err != nil {
			continue
		}
		output := absolute(job.Output)
		if other := writers[output]; other != nil {
			job.refuseToShareWith(other)
			other.refuseToShareWith(job)
			continue
		}
		writers[output] = job
		if inputs[output] {
			job.refuse("its output " + job.Output + " is an input too")
		}
	}
}

func (j *Job) refuseToShareWith(other *Job) {
	j.refuse(other.Input + " would be written to " + j.Output + " too; rename one, or convert them separately")
}

// refuse fails the job, unless it has failed already.
func (j *Job) refuse(why string) {
	j.err = cmp.Or(j.err, diag.InFile(j.Input, diag.Errorf(diag.ErrRefused, "not converted, because %s", why)))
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
	err := job.err
	if err == nil && b.outDir != "" {
		_, err = files.MakeDirs(b.outDir, job.dir)
	}
	if err != nil {
		return &Result{Input: job.Input, Output: job.Output, Err: err}
	}
	return File(ctx, files.Input{Path: job.Input}, files.Output{Path: job.Output}, b.options)
}
