package resolve

import (
	"bytes"
	"math/bits"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/jitconv/jitconv/jitconv/internal/bulk"
)

// numberDuplicates makes the names unique. Of equal names, the one at the lowest
// address stays, and the others get ~1, ~2 and so on.
func (r *resolver) numberDuplicates() {
	// An open-addressing table, because a map of a million strings would cost
	// more than the rest of the conversion.
	type slot struct{ hash, symbol uint32 } // symbol is an index plus one
	size := 1 << bits.Len(uint(len(r.Symbols)*3/2))
	slots, mask := bulk.Make[slot](size, size), uint32(size-1)
	// Hashing first lets the processor overlap the table's cache misses.
	hashes, lookNumbered := r.hashNames()
	var name, other []byte
	copies := make([]uint32, len(r.Symbols))
	for i, hash := range hashes {
		at := hash & mask
		for ; slots[at].symbol != 0; at = (at + 1) & mask {
			if slots[at].hash != hash {
				continue
			}
			first := slots[at].symbol - 1
			name, other = r.AppendNameAt(name[:0], i), r.AppendNameAt(other[:0], int(first))
			if bytes.Equal(name, other) {
				copies[first]++
				r.Symbols[i].duplicate = copies[first]
				r.Stats.Renamed++
				break
			}
		}
		if slots[at].symbol == 0 {
			slots[at] = slot{hash, uint32(i + 1)}
		}
	}
	if slices.Contains(lookNumbered, true) {
		r.renameClashes(lookNumbered)
	}
}

// hashNames also finds the symbols whose names end like a numbered one.
func (r *resolver) hashNames() (hashes []uint32, lookNumbered []bool) {
	hashes, lookNumbered = make([]uint32, len(r.Symbols)), make([]bool, len(r.Symbols))
	bulk.Halves(len(hashes), func(from, to int) {
		var name []byte
		for i := from; i < to; i++ {
			name = r.AppendNameAt(name[:0], i)
			hashes[i] = uint32(xxh3.Hash(name))
			lookNumbered[i] = looksNumbered(name)
		}
	})
	return hashes, lookNumbered
}

func looksNumbered(name []byte) bool {
	stem := bytes.TrimRight(name, "0123456789")
	return len(stem) < len(name) && bytes.HasSuffix(stem, []byte("~"))
}

// renameClashes handles a numbered name that the dump already had, such as
// "f~1". The higher address gets another ~1, and so on until none clash.
func (r *resolver) renameClashes(lookNumbered []bool) {
	holders := map[string]int{}
	var renamed []int
	for i := range r.Symbols {
		if r.Symbols[i].duplicate > 0 {
			renamed = append(renamed, i)
		} else if lookNumbered[i] {
			holders[string(r.AppendNameAt(nil, i))] = i
		}
	}

	for len(renamed) > 0 {
		losers := renamed[:0]
		for _, i := range renamed {
			name := string(r.AppendNameAt(nil, i))
			holder, taken := holders[name]
			if !taken {
				holders[name] = i
				continue
			}
			holders[name] = min(holder, i)
			loser := &r.Symbols[max(holder, i)]
			if loser.duplicate == 0 && loser.renames == 0 {
				r.Stats.Renamed++
			}
			loser.renames++
			losers = append(losers, max(holder, i))
		}
		renamed = losers
	}
}
