package livetest

import (
	"cmp"
	"encoding/binary"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/live"
	"github.com/jitconv/jitconv/jitconv/internal/remote"
	"github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

// A patch overwrites one byte.
type patch struct {
	// Target picks a sample's stack if it is a multiple of stackShare, and else one of the reader's reads.
	Target, Offset uint16
	Value          byte
}

const stackShare = 4

// Fuzz replays captures in which bytes of the memory and of the stacks have been overwritten. The reader
// may refuse the process or lose a stack, but must not panic, hang or log nonsense.
func Fuzz(f *testing.F, r *live.Runtime, paths ...string) {
	const seedsForEach, longestSeed = 25, 100
	var captures []*Capture
	var reads [][]interval.Range
	random := rand.NewChaCha8([32]byte{})
	for i, path := range paths {
		intact := newReplay(r, Load(f, path))
		_, err := intact.run()
		testenv.Check(f, err)
		captures, reads = append(captures, intact.capture), append(reads, intact.memory.reads)
		for range seedsForEach {
			seed := make([]byte, random.Uint64()%longestSeed)
			_, _ = random.Read(seed) // never fails
			f.Add(uint8(i), seed)
		}
	}
	f.Fuzz(func(t *testing.T, which uint8, encoded []byte) {
		watchdog := time.AfterFunc(time.Minute, func() { panic("the reader hangs in " + t.Name()) })
		defer watchdog.Stop()
		patches := make([]patch, len(encoded)/binary.Size(patch{}))
		_, err := binary.Decode(encoded, binary.LittleEndian, patches)
		testenv.Check(t, err)
		i := int(which) % len(captures)
		damaged := newReplay(r, captures[i].patched(patches, reads[i]))
		if _, err := damaged.run(); err != nil {
			return
		}
		if surveyor, canSurvey := damaged.reader.(live.Surveyor); canSurvey {
			surveyor.Survey(nil)
		}
		for _, code := range damaged.log.loads {
			if !makesSense(code) {
				t.Errorf("nonsense has been logged: %q at %#x, with the rows %v", code.Name, code.Range, code.Rows)
			}
		}
	})
}

func makesSense(code *dump.Observed) bool {
	isAscending := slices.IsSortedFunc(code.Rows, func(a, b dump.Line) int { return cmp.Compare(a.Offset, b.Offset) })
	hasItsBytes := code.Bytes == nil || uint64(len(code.Bytes)) == code.Len()
	return code.Lo < code.Hi && isAscending && hasItsBytes
}

// patched returns a damaged copy of a capture. The patches aim at reads, since most bytes of a page are never read.
func (c *Capture) patched(patches []patch, reads []interval.Range) *Capture {
	damaged := *c
	damaged.Samples = nil
	for _, s := range c.Samples {
		copied := *s
		copied.Stack, copied.Pages = slices.Clone(s.Stack), maps.Clone(s.Pages)
		damaged.Samples = append(damaged.Samples, &copied)
	}
	for _, p := range patches {
		index := int(p.Target / stackShare)
		if p.Target%stackShare == 0 {
			stack := damaged.Samples[index%len(c.Samples)].Stack
			stack[int(p.Offset)%len(stack)] = p.Value
		} else {
			read := reads[index%len(reads)]
			damaged.overwrite(read.Lo+uint64(p.Offset)%read.Len(), p.Value)
		}
	}
	return &damaged
}

// overwrite changes a byte in each version of its page. It copies the pages, which other captures share.
func (c *Capture) overwrite(addr uint64, value byte) {
	offset := addr % remote.PageSize
	for _, s := range c.Samples {
		if page := slices.Clone(s.Pages[addr-offset]); page != nil {
			page[offset] = value
			s.Pages[addr-offset] = page
		}
	}
}
