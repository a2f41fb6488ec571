package remote

import "slices"

// blockSize is the unit of a Prefetcher. Objects are small and scattered, so whole pages would mostly be waste.
const blockSize = 512

// A Habit is the blocks of memory that some work has read, in ascending order.
type Habit []uint64

// A Prefetcher serves work that reads much the same memory each time, such as a walk over one thread's frames.
// It fetches all that the last walk has read in one system call. ReadPieces bypasses it.
type Prefetcher struct {
	Memory
	// blocks holds, by address, those that have been fetched since Start.
	blocks map[uint64]block
	used   Habit
	batch  Batch
	// missed is the storage for the blocks that the habit lacked.
	missed []byte
}

type block struct {
	data   []byte
	isUsed bool
}

// Start forgets all blocks, and fetches those of a habit.
func (p *Prefetcher) Start(m Memory, habit Habit) {
	if p.blocks == nil {
		p.blocks = map[uint64]block{}
	}
	clear(p.blocks)
	p.Memory, p.used, p.missed = m, p.used[:0], p.missed[:0]
	for len(habit) > 0 {
		adjacent := 1
		for adjacent < len(habit) && habit[adjacent] == habit[adjacent-1]+blockSize {
			adjacent++
		}
		p.batch.Add(habit[0], uint64(adjacent)*blockSize)
		habit = habit[adjacent:]
	}
	for _, piece := range p.batch.Read(m) {
		for at := 0; at < len(piece.Data); at += blockSize {
			p.blocks[piece.Addr+uint64(at)] = block{data: piece.Data[at : at+blockSize]}
		}
	}
}

// Habit returns the blocks that have been read since Start. It reuses the memory of an old habit.
func (p *Prefetcher) Habit(old Habit) Habit {
	slices.Sort(p.used)
	return append(old[:0], p.used...)
}

// ReadAt implements [io.ReaderAt].
func (p *Prefetcher) ReadAt(into []byte, addr int64) (n int, err error) {
	if len(into) > 2*blockSize { // such a read is seldom repeated
		return p.Memory.ReadAt(into, addr)
	}
	for n < len(into) {
		at := uint64(addr) + uint64(n)
		data, err := p.block(at &^ (blockSize - 1))
		if err != nil {
			return n, err
		}
		n += copy(into[n:], data[at%blockSize:])
	}
	return n, nil
}

func (p *Prefetcher) block(start uint64) ([]byte, error) {
	b := p.blocks[start]
	if b.data == nil {
		end := len(p.missed)
		p.missed = slices.Grow(p.missed, blockSize)[:end+blockSize]
		b.data = p.missed[end:]
		if _, err := p.Memory.ReadAt(b.data, int64(start)); err != nil {
			return nil, err
		}
	}
	if !b.isUsed {
		p.blocks[start], p.used = block{b.data, true}, append(p.used, start)
	}
	return b.data, nil
}
