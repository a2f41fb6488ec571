package interval_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

// The models are arrays with one cell an address, at either end of the address space.
const space = 200

func drawBase(t *rapid.T) uint64 {
	return rapid.SampledFrom([]uint64{0, math.MaxUint64 - space}).Draw(t, "base")
}

func drawRange(t *rapid.T, base uint64) interval.Range {
	lo := rapid.Uint64Range(0, space-1).Draw(t, "lo")
	return interval.Range{Lo: base + lo, Hi: base + min(lo+rapid.Uint64Range(1, 40).Draw(t, "size"), space)}
}

func TestTreeAgreesWithAnArray(t *testing.T) {
	testenv.Property(t, 300, func(t *rapid.T) {
		tree, base := interval.NewTree[int](), drawBase(t)
		var cells [space + 1]int
		for value := 1; value < 60; value++ {
			r, fill := drawRange(t, base), value
			if rapid.IntRange(0, 3).Draw(t, "remove") == 0 {
				tree.Remove(r)
				fill = 0
			} else {
				tree.Put(r, value)
			}
			for addr := r.Lo; addr < r.Hi; addr++ {
				cells[addr-base] = fill
			}
		}
		for i, want := range cells {
			addr := base + uint64(i)
			at, found := tree.At(addr)
			around := tree.Span(addr)
			if at.Value != want || found != (want != 0) || found && around != at.Range {
				t.Fatalf("at %d: got %v and %v, want %d", i, at, around, want)
			}
			for k := range space {
				if around.Contains(base+uint64(k)) && cells[k] != want {
					t.Fatalf("the range %v around %d takes in %d", around, i, k)
				}
			}
		}
	})
}

func TestSetGivesEachAddressToItsFirstClaim(t *testing.T) {
	testenv.Property(t, 300, func(t *rapid.T) {
		set, base := interval.NewSet(), drawBase(t)
		var got, want [space]int
		for claim := 1; claim < 30; claim++ {
			r := drawRange(t, base)
			set.Claim(r, func(won interval.Range) {
				for addr := won.Lo; addr < won.Hi; addr++ {
					got[addr-base] += claim
				}
			})
			for addr := r.Lo; addr < r.Hi; addr++ {
				if want[addr-base] == 0 {
					want[addr-base] = claim
				}
			}
		}
		testenv.Equal(t, "owners", got, want)
		for i, owner := range want {
			if set.Contains(base+uint64(i)) != (owner != 0) {
				t.Fatalf("Contains is wrong at %d", i)
			}
		}
	})
}

func TestChangesMissNone(t *testing.T) {
	testenv.Property(t, 200, func(t *rapid.T) {
		var changes interval.Changes
		lo := rapid.Uint64Range(0, 1<<63).Draw(t, "lo")
		r := interval.Range{Lo: lo, Hi: lo + rapid.Uint64Range(1, 1<<21).Draw(t, "size")}
		addr, before := rapid.Uint64Range(r.Lo, r.Hi-1).Draw(t, "addr"), changes.Mark()
		changes.Add(r)
		testenv.Equal(t, "changed since before, and since after", [2]bool{changes.Since(before, addr), changes.Since(changes.Mark(), addr)}, [2]bool{true, false})
	})
}

func TestManyClaimsWinEachAddressOnce(t *testing.T) {
	const space = 1 << 20
	set, owned, random := interval.NewSet(), make([]bool, space+64), rand.New(rand.NewPCG(1, 1))
	for range 100_000 {
		r := interval.Range{Lo: random.Uint64N(space/256)*256 + random.Uint64N(64)}
		r.Hi = r.Lo + 1 + random.Uint64N(64)
		set.Claim(r, func(won interval.Range) {
			for addr := won.Lo; addr < won.Hi; addr++ {
				if owned[addr] = !owned[addr]; !owned[addr] {
					t.Fatalf("%#x was won twice", addr)
				}
			}
		})
		if slices.Contains(owned[r.Lo:r.Hi], false) {
			t.Fatalf("some of %v was not won", r)
		}
	}
}
