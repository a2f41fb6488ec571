package cfi_test

import (
	"encoding/binary"
	"testing"

	"github.com/jitconv/jitconv/jitconv/internal/arch"
	"github.com/jitconv/jitconv/jitconv/internal/native/cfi"
	"github.com/jitconv/jitconv/jitconv/internal/testing/dumptest"
	"github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

// starts follows each entry of the index to its FDE, as an unwinder does, and
// returns where both say that the code starts.
func starts(t *testing.T, table *cfi.Table) (code []int) {
	header, frames := table.Encode(arch.Named("x86-64"))
	all := append(header, frames...)
	at := func(offset int) int { return int(int32(binary.NativeEndian.Uint32(all[offset:]))) }
	testenv.Equal(t, "size", len(all), table.Size())
	testenv.Equal(t, "start of the frames", 4+at(4), len(header))
	for i := range at(8) {
		start, fde := at(12+8*i), at(16+8*i)
		testenv.Equal(t, "start in the FDE", fde+8+at(fde+8), start)
		testenv.Equal(t, "id of its CIE", at(fde+4-at(fde+4)+4), 0)
		code = append(code, start)
	}
	return code
}

func TestEntriesAreMovedAndSorted(t *testing.T) {
	frames, _ := dumptest.EHFrame(20)
	function, err := cfi.Parse(arch.Named("x86-64"), frames, 20)
	testenv.Check(t, err)
	var table cfi.Table
	table.Add(function, 0x9000)
	table.Add(function, 0x2000)
	testenv.Equal(t, "starts", starts(t, &table), []int{0x2000, 0x9000})

	_, err = cfi.Parse(arch.Named("x86-64"), frames[:len(frames)-5], 20)
	testenv.Fails(t, err, "malformed")
}

func FuzzFrames(f *testing.F) {
	frames, _ := dumptest.EHFrame(20)
	f.Add(frames, uint16(20))
	f.Fuzz(func(t *testing.T, frames []byte, size uint16) {
		function, err := cfi.Parse(arch.Named("x86-64"), frames, uint64(size))
		if err != nil {
			return
		}
		var table cfi.Table
		table.Add(function, 1<<20)
		for _, start := range starts(t, &table) {
			if start < 1<<20 || start >= 1<<20+int(size) {
				t.Errorf("an entry starts at %#x, outside the code", start)
			}
		}
	})
}
