package bulk

import (
	"runtime/debug"
	"sync"
)

// Both runs two functions, at once if that is worthwhile. A panic in either, such
// as the fault from a mapped file that shrank, reaches the caller.
func Both(worthwhile bool, first, second func()) {
	if !worthwhile {
		first()
		second()
		return
	}
	thrown := make(chan any, 1)
	go func() {
		defer func() { thrown <- recover() }()
		debug.SetPanicOnFault(true)
		second()
	}()
	defer func() {
		if value := <-thrown; value != nil {
			panic(value)
		}
	}()
	first()
}

// Many is the number of items from which a second processor pays.
const Many = 1 << 14

// Halves runs work on each half of the indexes below n.
func Halves(n int, work func(from, to int)) {
	Both(n >= Many, func() { work(0, n/2) }, func() { work(n/2, n) })
}

// A Relay has a second goroutine finish one batch of work while the caller fills the next.
// That goroutine must touch no mapped file.
type Relay[Batch any] struct {
	// Filling is the caller's batch.
	Filling   *Batch
	finishing *Batch
	finish    func(*Batch)
	running   sync.WaitGroup
}

// NewRelay returns a relay that calls finish for one batch after another. That must empty the batch.
func NewRelay[Batch any](finish func(*Batch)) *Relay[Batch] {
	return &Relay[Batch]{Filling: new(Batch), finishing: new(Batch), finish: finish}
}

// Pass hands the caller's batch over, and gives it an empty one.
func (r *Relay[Batch]) Pass() {
	r.running.Wait()
	full := r.Filling
	r.Filling, r.finishing = r.finishing, full
	r.running.Go(func() { r.finish(full) })
}

// Flush returns once all is finished.
func (r *Relay[Batch]) Flush() {
	r.running.Wait()
	r.finish(r.Filling)
}
