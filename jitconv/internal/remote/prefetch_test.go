package remote

import (
	"io"
	"testing"

	"pgregory.net/rapid"

	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

// countedMemory starts at address 0, and counts the system calls that real memory would take.
type countedMemory struct {
	data  []byte
	calls int
}

func (m *countedMemory) ReadAt(into []byte, addr int64) (int, error) {
	if m.ReadPieces([]Piece{{uint64(addr), into}}) == 0 {
		return 0, io.EOF
	}
	return len(into), nil
}

func (m *countedMemory) ReadPieces(pieces []Piece) int {
	m.calls++
	for i, piece := range pieces {
		if piece.Addr+uint64(len(piece.Data)) > uint64(len(m.data)) {
			return i
		}
		copy(piece.Data, m.data[piece.Addr:])
	}
	return len(pieces)
}

func TestARepeatedWalkTakesOneCallAndSeesFreshMemory(t *testing.T) {
	const size = 4 * PageSize
	Property(t, 100, func(t *rapid.T) {
		memory, p := &countedMemory{data: make([]byte, size)}, new(Prefetcher)
		addrs := rapid.SliceOfN(rapid.IntRange(0, size-1), 1, 20).Draw(t, "addresses")
		length := rapid.IntRange(1, 2*blockSize).Draw(t, "length")
		var habit Habit
		for walk := range 3 {
			for i := range memory.data {
				memory.data[i] = byte(i + i>>8 + walk)
			}
			memory.calls = 0
			p.Start(memory, habit)
			for _, addr := range addrs {
				got := make([]byte, min(length, size-addr))
				_, err := p.ReadAt(got, int64(addr))
				Check(t, err)
				Equal(t, "bytes", string(got), string(memory.data[addr:][:len(got)]))
			}
			habit = p.Habit(habit)
		}
		Equal(t, "calls", memory.calls, 1)
		_, err := p.ReadAt(make([]byte, 2), size-1)
		Fails(t, err, "EOF")
	})
}
