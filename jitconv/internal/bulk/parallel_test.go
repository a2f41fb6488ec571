package bulk_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/jitconv/jitconv/jitconv/internal/bulk"
)

func TestHalvesVisitEachIndexOnce(t *testing.T) {
	for _, n := range []int{0, 1, bulk.Many - 1, bulk.Many + 1} {
		visits := make([]int, n)
		bulk.Halves(n, func(from, to int) {
			for i := from; i < to; i++ {
				visits[i]++
			}
		})
		if !slices.Equal(visits, slices.Repeat([]int{1}, n)) {
			t.Errorf("some of %d indexes were missed or repeated", n)
		}
	}
}

func TestBothPassesOnAPanicOnceBothAreDone(t *testing.T) {
	for panicking := range 2 {
		t.Run(fmt.Sprint("function ", panicking), func(t *testing.T) {
			started, finished := make(chan struct{}), false
			var work [2]func()
			work[panicking] = func() { close(started); panic("thrown") }
			work[1-panicking] = func() { <-started; finished = true }
			defer func() {
				if thrown := recover(); thrown != "thrown" || !finished {
					t.Errorf("recovered %v, and the other function finished: %t", thrown, finished)
				}
			}()
			bulk.Both(true, work[0], work[1])
		})
	}
}
