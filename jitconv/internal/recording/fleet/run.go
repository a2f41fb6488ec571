package fleet

import (
	"cmp"
	"context"
	"runtime"

	"golang.org/x/sync/errgroup"
)

// Run calls work for each member that has not failed yet, for up to jobs at once, or else for one
// a processor. It calls done for every member in their order, on the caller's goroutine, so no
// outcome depends on the number of processors. Only a few results wait for their turn.
func Run[Result any](
	ctx context.Context, f *Fleet, jobs int, work func(*Member) (Result, error), done func(*Member, Result, error),
) error {
	const waitingPerJob = 4
	type task struct {
		member   *Member
		result   Result
		err      error
		finished chan struct{}
	}
	jobs = min(cmp.Or(jobs, runtime.GOMAXPROCS(0)), len(f.Members))
	tasks := make(chan *task, waitingPerJob*jobs)
	go func() {
		defer close(tasks)
		var workers errgroup.Group
		workers.SetLimit(jobs)
		for i := 0; i < len(f.Members) && ctx.Err() == nil; i++ {
			t := &task{member: f.Members[i], err: f.Members[i].Err, finished: make(chan struct{})}
			tasks <- t
			workers.Go(func() error {
				defer close(t.finished)
				if t.err == nil {
					t.result, t.err = work(t.member)
				}
				return nil
			})
		}
	}()
	for t := range tasks {
		<-t.finished
		if t.err == nil || ctx.Err() == nil {
			done(t.member, t.result, t.member.ShowError(t.err))
		}
	}
	return ctx.Err()
}
