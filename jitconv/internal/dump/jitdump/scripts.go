package jitdump

import (
	"bytes"
	"path/filepath"
	"weak"

	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/sourcemaps"
)

// Offsets in a record of typeScript. Its location, its LoadedAfter and its text follow one another.
const (
	scriptNumberAt = 20
	scriptSizeAt   = 24
	scriptTextsAt  = 32
)

// declareScript returns the number of a script, which is 0 for nil. It adds the script's record if that is new.
func (w *Writer) declareScript(s *dump.Script, time uint64) uint32 {
	key := weak.Make(s) // the writer must not keep every text in memory
	if s == nil || w.scripts[key] != 0 {
		return w.scripts[key]
	}
	number := uint32(len(w.scripts) + 1)
	w.scripts[key] = number
	record := appendRecord(nil, typeScript, time, func(b []byte) []byte {
		b = appendWords(append32(b, ownVersion, number), uint64(len(s.Text)))
		return appendText(appendText(b, dump.Text(s.Location)), dump.Text(s.LoadedAfter))
	})
	littleEndian.PutUint32(record[recordSizeAt:], uint32(len(record)+len(s.Text)))
	w.waiting = append(w.waiting, waitingRecords{time: time, records: record, text: s.Text, loadAt: noLoad})
	return number
}

// A script is the record of one, which is decoded at its first use.
type script struct {
	record []byte
	// ran is nil if the record is damaged.
	ran *sourcemaps.Ran
}

// script returns the script with a number, or nil.
func (t *details) script(number uint32) *sourcemaps.Ran {
	s := t.scripts[number]
	if s == nil {
		return nil
	}
	if s.record != nil {
		s.ran, s.record = t.decodeScript(s.record), nil
	}
	return s.ran
}

func (t *details) decodeScript(record []byte) *sourcemaps.Ran {
	location, rest, _ := bytes.Cut(record[scriptTextsAt:], []byte{0})
	loadedAfter, text, _ := bytes.Cut(rest, []byte{0})
	if uint64(len(text)) != t.order.U64(record, scriptSizeAt) {
		return nil
	}
	return t.maps.OpenRan(&dump.Script{
		Location: string(location), Text: string(text), LoadedAfter: string(loadedAfter),
		LogDir: filepath.Dir(t.dump.Path),
	})
}

// ScriptOf implements [dump.Scripts].
func (t *details) ScriptOf(region *dump.Region) *dump.Script {
	if offset := t.list[region.Detail-1].inlined; offset != 0 {
		return t.script(t.order.U32(t.record(offset), inlinedScriptAt)).Script()
	}
	return nil
}
