package v8

import (
	"encoding/binary"
	"slices"
	"testing"

	"pgregory.net/rapid"

	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

func TestPositionsSurviveTheirEncoding(t *testing.T) {
	Property(t, 200, func(t *rapid.T) {
		flagBits := rapid.IntRange(1, 2).Draw(t, "flag bits")
		var table []byte
		var want [][3]int
		code, bits := entryOffset, int64(0)
		for range rapid.IntRange(0, 20).Draw(t, "entries") {
			step, flags := rapid.IntRange(0, 500).Draw(t, "step"), rapid.IntRange(0, 1<<flagBits-1).Draw(t, "flags")
			script, inlining := rapid.IntRange(-1, 1<<30-2).Draw(t, "offset"), rapid.IntRange(-1, 1<<16-2).Draw(t, "call")
			next := int64(script+1)<<1 | int64(inlining+1)<<31
			table = binary.AppendVarint(binary.AppendUvarint(table, uint64(step<<flagBits|flags)), next-bits)
			code, bits = code+step, next
			want = append(want, [3]int{code, script, inlining})
		}
		var got [][3]int
		for _, p := range decodePositions(table, flagBits) {
			got = append(got, [3]int{p.code, p.script, p.inlining})
		}
		Equal(t, "positions", got, want)
	})
}

// testSizes has four prefixes, an instruction without an operand, and an instruction with one.
var testSizes = []byte{1, 1, 1, 1, 1, 2, 1, 1, 1, 1, 1, 3, 1, 1, 1, 1, 1, 5}

func TestBaselineCodeGetsThePositionsOfItsBytecode(t *testing.T) {
	instructions := instructionsIn([]byte{5, 9, 0, 5, 9, 9, 1, 5, 9, 9, 9, 9, 4}, testSizes)
	Equal(t, "instructions", slices.Collect(instructions), []int{0, 2, 6, 12})
	at := func(code, script int) position { return position{sourcePosition{script, -1}, code} }
	positions := []position{at(entryOffset, 100), at(2, 110), at(12, 120)}
	if got := toBaseline(positions, instructions, []byte{20, 3, 0x80, 1, 7, 5}); !slices.Equal(got, []position{at(0, 100), at(23, 110), at(158, 120)}) {
		t.Errorf("got %v", got)
	}
	Equal(t, "positions with too few lengths", len(toBaseline(positions, instructions, []byte{20, 3, 1, 7})), 0)
	Equal(t, "positions with too many", len(toBaseline(positions, instructions, []byte{20, 3, 1, 7, 5, 5})), 0)
}

func FuzzTables(f *testing.F) {
	f.Add([]byte{0, 40, 4, 10}, []byte{5, 9, 4}, []byte{20, 3, 5})
	f.Fuzz(func(t *testing.T, table, bytecode, lengths []byte) {
		positions := decodePositions(table, 1)
		moved := toBaseline(positions, instructionsIn(bytecode, testSizes), lengths)
		for _, all := range [][]position{positions, moved} {
			if !slices.IsSortedFunc(all, func(a, b position) int { return a.code - b.code }) {
				t.Errorf("the offsets in %v run backwards", all)
			}
		}
	})
}
