package bulk_test

import (
	"testing"

	"github.com/jitconv/jitconv/jitconv/internal/bulk"
	"github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

func TestARelayFinishesAllInOrder(t *testing.T) {
	var want, got []int
	relay := bulk.NewRelay(func(batch *[]int) {
		got = append(got, *batch...)
		*batch = (*batch)[:0]
	})
	for i := range 1000 {
		want = append(want, i)
		*relay.Filling = append(*relay.Filling, i)
		if i%7 == 0 {
			relay.Pass()
		}
	}
	relay.Flush()
	testenv.Equal(t, "finished", got, want)
}
