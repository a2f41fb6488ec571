package profile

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

// parse reads a profile in any of the formats that pprof does, or jemalloc's.
func parse(in *files.Content) (p *pprof.Profile, err error) {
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
	const perEntry, perNumber, perTextByte, delimited, stringTable = 256, 24, 4, 2, 6
	for len(data) > 0 && size <= maxExpanded {
		tag, tagSize := binary.Uvarint(data)
		length, lengthSize := binary.Uvarint(data[max(tagSize, 0):])
		if tag&7 == 0 {
			length = 0 // it was a value
		}
		if tagSize <= 0 || lengthSize <= 0 || tag&7 != 0 && tag&7 != delimited || length > uint64(len(data)-tagSize-lengthSize) {
			return size + perTextByte*len(data) + perEntry*bytes.Count(data, []byte("\n"))
		}
		entry := data[tagSize+lengthSize:][:length]
		data = data[tagSize+lengthSize+len(entry):]
		size += perEntry + 2*len(entry)
		for i := 0; i < len(entry) && tag>>3 != stringTable; i++ {
			size += perNumber * int(^entry[i]>>7) // the last byte of a number
		}
	}
	return size
}
