package dumptest

import (
	"fmt"
	"math/rand/v2"
)

// Shapes lists the layouts that [Shaped] knows:
//
//   - flat: one function after another
//   - samename: the same, all with one name
//   - churn: a cache of 512 KiB, in which each load evicts what it lands on
//   - chain: each overlaps the next, and all live equally long
//   - fifo: flat, and then all are unloaded, oldest first
//   - sparse: a page lies between any two
//   - nested: one short-lived region has all the others inside it
func Shapes() []string {
	return []string{"flat", "samename", "churn", "chain", "fifo", "sparse", "nested"}
}

// Shaped returns an OProfile dump with n loads of 32 to 224 bytes, 100 a second.
func Shaped(shape string, n int) []byte {
	const base, start, cell, cacheCells = 0x7f00_0000_0000, 1_700_000_000, 32, 16384
	d, random := NewOProfile(), rand.New(rand.NewPCG(1, 1))
	if shape == "nested" {
		d.LoadCode(start, base, uint64(n)*8*cell, "outer", nil)
		d.Unload(start+1, base)
	}

	type span struct{ first, cells int }
	var cache [cacheCells]span
	var loaded []uint64
	next, time := uint64(base), uint64(start)
	for i := range n {
		time = start + uint64(i)/100
		cells, name := 1+random.IntN(7), fmt.Sprintf("Lpkg/C%d;m%d()V", i%997, i)
		addr, size := next, uint64(cells)*cell
		next += size
		switch shape {
		case "samename":
			name = "f"
		case "chain":
			time, addr, size = start, base+uint64(i)*48, 64
		case "sparse":
			next += 4096
		case "nested":
			next += cell
		case "fifo":
			loaded = append(loaded, addr)
		case "churn":
			s := span{random.IntN(cacheCells - cells + 1), cells}
			for c := s.first; c < s.first+cells; c++ {
				if old := cache[c]; old.cells > 0 {
					clear(cache[old.first:][:old.cells])
					d.Unload(time, base+uint64(old.first)*cell)
				}
			}
			for c := range cells {
				cache[s.first+c] = s
			}
			addr = base + uint64(s.first)*cell
		}
		d.Load(time, addr, size, name)
	}
	for _, addr := range loaded {
		d.Unload(time+1, addr)
	}
	d.Close(time + 2)
	return d.Data
}
