package timeline_test

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/dump/timeline"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

// scan finds the newest load by now, and the earliest within the grace period after.
func scan(loads []dump.Region, addr, now uint64) (loaded, imminent *dump.Region) {
	for i := range loads {
		if r := &loads[i]; !r.Range().Contains(addr) {
			continue
		} else if r.Time <= now {
			loaded = r
		} else if r.Time <= now+timeline.Grace && imminent == nil {
			imminent = r
		}
	}
	return loaded, imminent
}

func TestCursorAgreesWithAScan(t *testing.T) {
	const space, tick = 300, timeline.Grace / 4
	testenv.Property(t, 60, func(t *rapid.T) {
		upTo := func(n uint64) uint64 { return rapid.Uint64Range(0, n).Draw(t, "n") }
		d := &dump.Dump{Format: dump.Jitdump}
		for range rapid.SampledFrom([]int{3, 40, 900}).Draw(t, "loads") {
			d.Last += upTo(1) * tick
			d.Regions = append(d.Regions, dump.Region{Addr: upTo(space), Size: 1 + upTo(20), Time: d.Last})
		}
		cursor := timeline.NewCursor(d)
		for now, step := uint64(0), 0; step < 5; step++ {
			now += upTo(d.Last/tick) * tick
			cursor.Advance(now, func(interval.Range) {})
			for addr := range uint64(space) {
				loaded, loadedSpan := cursor.Loaded(addr), cursor.LoadedSpan(addr)
				imminent, imminentSpan := cursor.Imminent(addr), cursor.ImminentSpan(addr)
				for _, at := range []uint64{addr, loadedSpan.Lo, loadedSpan.Hi - 1} {
					if want, _ := scan(d.Regions, at, now); loaded != want {
						t.Fatalf("loaded at %d, asked at %d: got %v, want %v", at, addr, loaded, want)
					}
				}
				for _, at := range []uint64{addr, imminentSpan.Lo, imminentSpan.Hi - 1} {
					if _, want := scan(d.Regions, at, now); imminent != want {
						t.Fatalf("imminent at %d, asked at %d: got %v, want %v", at, addr, imminent, want)
					}
				}
			}
		}
	})
}
