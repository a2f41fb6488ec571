package bulk_test

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/jitconv/jitconv/jitconv/internal/bulk"
)

func TestSortAgreesWithAStableSort(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var sorter bulk.Sorter
	for _, n := range []int{0, 1, 2, 127, 128, 5000} {
		for _, mask := range []uint64{0, 0xf, 0xff00_0000_0000_0001, 0x7_ffe0, ^uint64(0)} {
			items := make([]bulk.Item, n)
			for i := range items {
				items[i] = bulk.Item{Key: random.Uint64() & mask, Value: uint64(i)}
			}
			want := slices.Clone(items)
			slices.SortStableFunc(want, func(a, b bulk.Item) int { return cmp.Compare(a.Key, b.Key) })
			sorter.Sort(items)
			if !slices.Equal(items, want) {
				t.Errorf("%d keys under mask %#x are out of order", n, mask)
			}
		}
	}
}
