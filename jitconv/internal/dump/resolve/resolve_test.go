package resolve_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/dump/open"
	"github.com/jitconv/jitconv/jitconv/internal/dump/resolve"
	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/testing/dumptest"
	"github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

func resolved(t testenv.T, data []byte, options resolve.Options) *resolve.Table {
	t.Helper()
	d, err := open.Content(context.Background(), &files.Content{Name: "test", Data: data}, dump.ReadOptions{})
	testenv.Check(t, err)
	table, err := resolve.Resolve(context.Background(), d.Dump, options)
	testenv.Check(t, err)
	return table
}

// A scene is a random dump, and the lives that its regions should get.
type scene struct {
	*rapid.T
	space, longest uint64
	pieces         []piece
	// loaded holds the name that each record was loaded under.
	loaded []string
}

func newScene(t *rapid.T) *scene {
	// Small spaces make ties and touching ends common.
	return &scene{T: t, space: rapid.Uint64Range(1, 120).Draw(t, "space"), longest: rapid.Uint64Range(1, 60).Draw(t, "longest")}
}

func (s *scene) upTo(n uint64) uint64 { return rapid.Uint64Range(0, n).Draw(s.T, "n") }

func (s *scene) newPiece(time, end uint64) piece {
	name := rapid.SampledFrom([]string{"f", "g", "f~1", "f#0", fmt.Sprint("unique", len(s.pieces))}).Draw(s.T, "name")
	lo := s.upTo(s.space)
	return piece{lo: lo, hi: lo + 1 + s.upTo(s.longest), born: time, died: end, name: name}
}

func (s *scene) add(p piece) {
	p.record = len(s.pieces)
	s.pieces, s.loaded = append(s.pieces, p), append(s.loaded, p.name)
}

// check compares addresses, names, and which record owns the bytes.
func (s *scene) check(data []byte, options resolve.Options) {
	var want, got []string
	table := modelTable(s.pieces, options.Latest)
	numberDuplicates(table)
	for _, p := range table {
		want = append(want, fmt.Sprint(p.lo, p.hi, p.name, " from ", p.record))
	}
	actual := resolved(s.T, data, options)
	for i := range actual.Symbols {
		symbol := &actual.Symbols[i]
		region, record := actual.Region(symbol), 0
		for &actual.Dump.Regions[record] != region {
			record++
		}
		got = append(got, fmt.Sprint(symbol.Lo, symbol.Hi, string(actual.AppendName(nil, symbol)), " from ", record))
		if code := actual.Dump.Code(region, symbol.Range); !slices.Equal(code, dumptest.Code(s.loaded[record], region.Size)[symbol.Lo-region.Addr:][:symbol.Len()]) {
			s.Fatalf("symbol %d has another's code", i)
		}
	}
	testenv.Equal(s.T, "table", got, want)
}

func TestOProfileDumpsAgreeWithTheModel(t *testing.T) {
	testenv.Property(t, 3000, func(t *rapid.T) {
		s, d := newScene(t), dumptest.NewOProfile()
		end := 2 + s.upTo(12)
		start := s.upTo(3) / 3 * s.upTo(end)
		for range s.upTo(50) {
			time := 1 + s.upTo(end)
			if len(s.pieces) == 0 || s.upTo(2) > 0 {
				p := s.newPiece(time, end)
				d.Load(time, p.lo, p.hi-p.lo, p.name)
				s.add(p)
				continue
			}
			addr := s.pieces[s.upTo(uint64(len(s.pieces)-1))].lo
			d.Unload(time, addr)
			for i, p := range slices.Backward(s.pieces) {
				if p.lo == addr && p.died == end {
					s.pieces[i].died = time
					break
				}
			}
		}
		for i, p := range s.pieces {
			s.pieces[i].died = max(p.died, p.born)
		}
		s.pieces = slices.DeleteFunc(s.pieces, func(p piece) bool { return p.died < start || p.born > end })
		s.check(d.Data, resolve.Options{Latest: s.upTo(3) == 3, Start: start * dump.Second, End: end * dump.Second, HasEnd: true})
	})
}

func TestJitdumpsAgreeWithTheModel(t *testing.T) {
	testenv.Property(t, 3000, func(t *rapid.T) {
		const never = 1 << 40
		s, d := newScene(t), dumptest.NewJitdump(1)
		var indexes []uint64 // of each piece's code
		time := uint64(1)
		for range s.upTo(50) {
			time += s.upTo(2)
			p := s.newPiece(time, never)
			from := int(s.upTo(200))
			if from < len(s.pieces) && s.pieces[from].died == never {
				old := &s.pieces[from]
				p.hi, p.name, old.died = p.lo+old.hi-old.lo, old.name, time
				d.Move(time, old.lo, p.lo, p.hi-p.lo, indexes[from])
				indexes = append(indexes, indexes[from])
			} else {
				indexes = append(indexes, d.Index)
				d.Load(time, p.lo, p.hi-p.lo, p.name)
			}
			for i, old := range s.pieces {
				if old.overlaps(p) {
					s.pieces[i].died = min(old.died, time)
				}
			}
			s.add(p)
		}
		options := resolve.Options{Latest: s.upTo(3) == 3, End: time}
		if s.upTo(1) == 1 {
			options.End, options.HasEnd = s.upTo(time+9), true
			options.Start = s.upTo(options.End)
		}
		s.pieces = slices.DeleteFunc(s.pieces, func(p piece) bool { return p.died < options.Start || p.born > options.End })
		for i, p := range s.pieces {
			s.pieces[i].born, s.pieces[i].died = max(p.born, options.Start), min(p.died, options.End)
		}
		s.check(d.Data, options)
	})
}

// A quadratic resolver would not finish these.
func TestLargeShapes(t *testing.T) {
	const n = 100_000
	symbols := map[string]int{"flat": n, "samename": n, "chain": n, "fifo": n, "sparse": n, "nested": 2 * n}
	for _, shape := range dumptest.Shapes() {
		t.Run(shape, func(t *testing.T) {
			table := resolved(t, dumptest.Shaped(shape, n), resolve.Options{})
			if want, known := symbols[shape]; known {
				testenv.Equal(t, "symbols", len(table.Symbols), want)
			}
			names := map[string]bool{}
			for i := range table.Symbols {
				s := &table.Symbols[i]
				name := string(table.AppendName(nil, s))
				if names[name] || strings.Count(name, "#") > 16 || i > 0 && s.Lo < table.Symbols[i-1].Hi {
					t.Fatalf("%s at %#x is a duplicate, has too many marks, or overlaps", name, s.Lo)
				}
				names[name] = true
			}
		})
	}
}

func TestStats(t *testing.T) {
	d := dumptest.NewJitdump(1)
	d.Load(10, 0x100, 0x40, "old")
	d.Load(10, 0x200, 0x10, "twin")
	d.Load(10, 0x300, 0x10, "twin")
	d.Load(10, 0x400, 0, "empty")
	d.Load(90, 0x110, 0x10, "covered")
	d.Load(91, 0x130, 0x20, "cut")
	d.Close(100)
	testenv.Equal(t, "stats", resolved(t, d.Data, resolve.Options{}).Stats, resolve.Stats{
		Regions: 6, Symbols: 4, Cut: 1, Dropped: 1, Excluded: 1, Renamed: 1, LiveLost: 2, CodeBytes: 0x90, OverwrittenBytes: 0x20,
	})
}

func TestALastingTableKnowsOfReuseOutsideItsWindow(t *testing.T) {
	d := dumptest.NewJitdump(1)
	d.Load(1, 0x100, 0x10, "early")
	d.Load(9, 0x100, 0x10, "late")
	for _, isLasting := range []bool{false, true} {
		table := resolved(t, d.Data, resolve.Options{FindReused: true, Lasting: isLasting, End: 5, HasEnd: true})
		testenv.Equal(t, "reused", table.Reused.Contains(0x100), isLasting)
	}
}

func TestReusedIsWhereNamesDiffer(t *testing.T) {
	testenv.Property(t, 500, func(t *rapid.T) {
		s, d := newScene(t), dumptest.NewJitdump(1)
		for range s.upTo(12) * s.upTo(20) { // enough, at times, for a first look at a few
			p := s.newPiece(1, 1)
			d.Load(1, p.lo, p.hi-p.lo, p.name)
			s.add(p)
		}
		reused := resolved(t, d.Data, resolve.Options{FindReused: true, Latest: len(s.pieces)%2 == 0}).Reused
		for addr := range s.space + s.longest + 2 {
			names := map[string]bool{}
			for _, p := range s.pieces {
				if p.lo <= addr && addr < p.hi {
					names[p.name] = true
				}
			}
			testenv.Equal(t, fmt.Sprint("reused at ", addr), reused.Contains(addr), len(names) > 1)
		}
	})
}
