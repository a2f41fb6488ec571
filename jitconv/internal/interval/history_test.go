package interval_test

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

func TestHistoryAgreesWithAScan(t *testing.T) {
	const space = 80
	testenv.Property(t, 200, func(t *rapid.T) {
		ranges := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) interval.Range {
			lo := rapid.Uint64Range(1, space-2).Draw(t, "lo")
			return interval.Range{Lo: lo, Hi: rapid.Uint64Range(lo+1, space-1).Draw(t, "hi")}
		}), 0, 60).Draw(t, "ranges")
		history := interval.NewHistory(len(ranges), func(i int) interval.Range { return ranges[i] })
		split := rapid.IntRange(0, len(ranges)).Draw(t, "split")
		for addr := range uint64(space) {
			wantBefore, wantAfter := -1, -1
			for i, r := range ranges {
				if r.Contains(addr) && i < split {
					wantBefore = i
				} else if r.Contains(addr) && wantAfter < 0 {
					wantAfter = i
				}
			}
			if before, after := history.Around(addr, split); before != wantBefore || after != wantAfter {
				t.Fatalf("at %d: got %d and %d, want %d and %d", addr, before, after, wantBefore, wantAfter)
			}
		}
	})
}
