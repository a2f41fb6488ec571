package bulk

import "runtime/debug"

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
