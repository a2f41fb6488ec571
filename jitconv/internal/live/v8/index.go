package v8

import "github.com/jitconv/jitconv/jitconv/internal/interval"

// A codeIndex finds the latest code at an address. Most frames have an address that an earlier sample has had,
// so a small table of recent answers stands before the tree.
type codeIndex struct {
	tree   *interval.Tree[*code]
	recent [1 << recentBits]answer
	// additions counts the calls of add.
	additions uint64
}

const recentBits = 12

// An answer is the code that was found at an address, or nil, after so many additions.
type answer struct {
	addr, additions uint64
	code            *code
}

func newCodeIndex() *codeIndex { return &codeIndex{tree: interval.NewTree[*code]()} }

// at returns nil if no code is known at an address.
func (x *codeIndex) at(addr uint64) *code {
	const scatter = 0x9e3779b97f4a7c15 // Fibonacci hashing
	last := &x.recent[addr*scatter>>(64-recentBits)]
	stillHolds := last.additions == x.additions || last.code != nil && !last.code.isEvicted
	if last.addr != addr || !stillHolds {
		entry, _ := x.tree.At(addr)
		*last = answer{addr, x.additions, entry.Value}
	}
	return last.code
}

// add returns the code that was known at the addresses before.
func (x *codeIndex) add(c *code) (evicted []*code) {
	x.additions++
	x.tree.Evict(c.Range, c, func(old interval.Entry[*code]) {
		old.Value.isEvicted, evicted = true, append(evicted, old.Value)
	})
	return evicted
}
