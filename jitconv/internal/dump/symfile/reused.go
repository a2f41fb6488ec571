package symfile

import (
	"bytes"
	"encoding/binary"

	"github.com/jitconv/jitconv/elfwriter"
	"github.com/jitconv/jitconv/jitconv/internal/elfread"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
)

// reusedSection holds the addresses that had more than one name: for each range, its
// distance from the one before and its length, as ULEB128 numbers.
const reusedSection = ".jitconv.reused"

// EncodeReused returns the section for a table's reused addresses.
func EncodeReused(reused interval.List) elfwriter.Section {
	var data []byte
	var end uint64
	for _, r := range reused {
		data = binary.AppendUvarint(binary.AppendUvarint(data, r.Lo-end), r.Len())
		end = r.Hi
	}
	return elfwriter.Section{Name: reusedSection, Data: data}
}

// Reused returns the addresses that had more than one name, given the file's bytes.
// Where the file does not say which, as in those of jitconv 0.1.0, it may be any.
func (f *File) Reused(data []byte) (reused interval.List) {
	if f.Note.Stats.OverwrittenBytes == 0 {
		return nil
	}
	section := f.elf.Section(reusedSection)
	if section == nil {
		return interval.List{interval.Everything()}
	}
	for r := bytes.NewReader(elfread.Content(section, data)); r.Len() > 0; {
		distance, _ := binary.ReadUvarint(r)
		length, err := binary.ReadUvarint(r)
		if err != nil {
			return interval.List{interval.Everything()}
		}
		lo := reused.End() + distance
		reused = append(reused, interval.Range{Lo: lo, Hi: lo + length})
	}
	return reused
}
