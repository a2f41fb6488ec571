package jitdump

import (
	"cmp"
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/bulk"
	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/dump/framing"
)

// finish puts the regions in time order, with ties in file order, and adds
// those that moves make.
func (r *reader) finish() {
	if r.indexesJump {
		r.warnOfRepeatedIndexes()
	}
	if r.unordered {
		slices.SortFunc(r.Regions, func(a, b dump.Region) int {
			return cmp.Or(cmp.Compare(a.Time, b.Time), cmp.Compare(a.NameAt, b.NameAt))
		})
		slices.SortStableFunc(r.moves, func(a, b framing.Record) int { return cmp.Compare(a.Time, b.Time) })
	}
	if len(r.moves) > 0 {
		r.applyMoves()
		r.LimitMoves(r.details.sizeOf)
	}
}

// loadOffset returns where the load record behind region starts.
func loadOffset(region *dump.Region) int { return int(region.NameAt) - loadNameAt }

func (r *reader) codeIndex(region *dump.Region) uint64 {
	return r.order.U64(r.Data, loadOffset(region)+loadIndexAt)
}

func (r *reader) warnOfRepeatedIndexes() {
	indexes := new(bulk.Sorter).Order(len(r.Regions), func(i int) uint64 { return r.codeIndex(&r.Regions[i]) })
	for i := 1; i < len(indexes); i++ {
		region := &r.Regions[indexes[i].Value]
		if indexes[i].Key == indexes[i-1].Key {
			r.Warnings.Add(diag.KindRepeatedIndex, diag.At(loadOffset(region)).In(r.Name(region).View()),
				"a code index is used again; both functions are kept")
		}
	}
}

// applyMoves merges the moves into the loads. A move names its code by index
// and by old address; where indexes repeat, the address decides.
func (r *reader) applyMoves() {
	loads := r.Regions
	r.Regions = make([]dump.Region, 0, len(loads)+len(r.moves))
	byAddr, byIndex := map[uint64]int{}, map[uint64]int{}
	register := func() {
		i := len(r.Regions) - 1
		byAddr[r.Regions[i].Addr], byIndex[r.codeIndex(&r.Regions[i])] = i, i
	}

	for _, record := range r.moves {
		for len(loads) > 0 && cmp.Or(cmp.Compare(loads[0].Time, record.Time), loadOffset(&loads[0])-record.Offset) < 0 {
			r.Regions, loads = append(r.Regions, loads[0]), loads[1:]
			register()
		}
		index := r.order.U64(record.Data, moveIndexAt)
		from, found := byAddr[r.order.U64(record.Data, moveFromAt)]
		if indexed, known := byIndex[index]; known && (!found || r.codeIndex(&r.Regions[from]) != index) {
			from, found = indexed, true
		}
		if !found {
			r.Warnings.Add(diag.KindOrphanMove, diag.At(record.Offset), "code moves that was never loaded; the move is ignored")
			continue
		}

		moved := r.Regions[from]
		addr, size, _ := r.describe(typeMove, record.Data)
		if size > moved.Size {
			moved.CodeAt = 0
		}
		moved.Addr, moved.Size, moved.Time = addr, cmp.Or(size, moved.Size), record.Time
		if r.Add(moved, diag.At(record.Offset)) {
			r.Moves = append(r.Moves, dump.Move{From: from, To: len(r.Regions) - 1})
			register()
		}
	}
	r.Regions = append(r.Regions, loads...)
}
