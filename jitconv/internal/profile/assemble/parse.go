package assemble

import (
	"bytes"
	"encoding/binary"

	pprof "github.com/google/pprof/profile"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/files"
)

// maxExpanded bounds the memory that a profile takes once it is parsed. That may be a
// hundred times its size.
const maxExpanded = 2 << 30

// Parse reads a profile in any of the formats that pprof does, or jemalloc's.
func Parse(in *files.Content) (p *pprof.Profile, err error) {
	err = files.Guard(in.Verify, func() error {
		switch {
		case len(in.Data) == 0:
			return diag.Errorf(diag.ErrFormat, "the file is empty")
		case in.Damage != nil:
			return diag.Errorf(diag.ErrDamaged, "it cannot be decompressed: %w", in.Damage)
		case bytes.HasPrefix(in.Data, []byte("\x1f\x8b")): // which pprof would expand without a limit
			return diag.Errorf(diag.ErrFormat, "it is compressed twice; unpack it once")
		case expandedSize(in.Data) > maxExpanded:
			return diag.Errorf(diag.ErrLimit, "it is no perf.data recording, and as a profile it would pass the limit of 2 GiB of memory")
		}
		if p, err = pprof.ParseData(fromJemalloc(in.Data)); err != nil {
			return diag.Errorf(diag.ErrFormat, "it is neither a perf.data recording nor a pprof profile; dumps and maps go after --symbols")
		}
		return nil
	})
	return p, diag.InFile(in.Name, err)
}

// expandedSize estimates that memory from the number of entries, and of the numbers
// in them. What is no protocol buffer is taken for text, with an entry on each line.
func expandedSize(data []byte) (size int) {
	const perEntry, perNumber, perTextByte, stringTable = 256, 24, 4, 6
	for len(data) > 0 && size <= maxExpanded {
		field, entry, rest, whole := cutField(data)
		if !whole {
			return size + perTextByte*len(data) + perEntry*bytes.Count(data, []byte("\n"))
		}
		size += perEntry + 2*len(entry)
		if field != stringTable {
			size += perNumber * countVarints(entry)
		}
		data = rest
	}
	return size
}

// cutField splits the first field off a protocol buffer. A number has no content.
func cutField(data []byte) (field uint64, content, rest []byte, whole bool) {
	const number, delimited = 0, 2
	tag, tagSize := binary.Uvarint(data)
	if tagSize <= 0 {
		return 0, nil, nil, false
	}
	value, valueSize := binary.Uvarint(data[tagSize:])
	if valueSize <= 0 {
		return 0, nil, nil, false
	}
	field, rest = tag>>3, data[tagSize+valueSize:]
	if kind := tag & 7; kind != delimited || value > uint64(len(rest)) {
		return field, nil, rest, kind == number
	}
	return field, rest[:value], rest[value:], true
}

// countVarints counts the bytes that end one.
func countVarints(data []byte) (count int) {
	const continues = 0x80
	for _, b := range data {
		if b < continues {
			count++
		}
	}
	return count
}
