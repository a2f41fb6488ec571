package elfwriter

import (
	"debug/dwarf"
	"errors"
	"slices"
	"strings"
)

// An InlinedSource is a [Source] that also knows which functions were inlined into its own.
// They become DWARF inlined subroutines.
type InlinedSource interface {
	Source
	// AppendInlined appends the stretches of function i that hold inlined code, in ascending
	// order of offset. Each comes before those that lie within it.
	AppendInlined(dst []Inlined, i int) []Inlined
}

// An Inlined is a stretch of code that belongs to an inlined call. The lines in that
// stretch are those of the innermost function.
type Inlined struct {
	// Offset counts from the start of the function that holds the code.
	Offset, Size uint64
	// Depth is 0 for a call that this function makes itself, 1 for one within that, and so on.
	Depth int
	// Name is that of the function that was called.
	Name string
	// CallFile and CallLine say where the call stands.
	CallFile string
	CallLine uint32
}

// inlinedAbbreviations returns the abbreviations that only a file with inlined code has.
func inlinedAbbreviations() []byte {
	callee := []byte{
		abbrevCallee, byte(dwarf.TagSubprogram), 0,
		byte(dwarf.AttrName), formString,
		byte(dwarf.AttrLinkageName), formString, // without which addr2line shows the symbol in its place
		byte(dwarf.AttrInline), formData1,
		0, 0,
	}
	return slices.Concat(subprogramAbbreviation(abbrevCaller, 1), callee,
		callAbbreviation(abbrevCall, 1), callAbbreviation(abbrevLeafCall, 0))
}

func callAbbreviation(code, hasChildren byte) []byte {
	return []byte{
		code, byte(dwarf.TagInlinedSubroutine), hasChildren,
		byte(dwarf.AttrAbstractOrigin), formRef4,
		byte(dwarf.AttrLowpc), formAddr,
		byte(dwarf.AttrHighpc), formData8,
		byte(dwarf.AttrCallFile), formData4,
		byte(dwarf.AttrCallLine), formData4,
		0, 0,
	}
}

// An inlineWriter describes the functions of one unit after another.
type inlineWriter struct {
	enc encoder
	// src is nil if no function has inlined code.
	src   InlinedSource
	calls []Inlined
	// callees holds where the unit describes each function that is inlined in it.
	callees map[string]uint32
	// ends holds the end of the function, and of each call that is still open.
	ends []uint64
}

func newInlineWriter(enc encoder, src Source) *inlineWriter {
	inlined, _ := src.(InlinedSource)
	return &inlineWriter{enc: enc, src: inlined, callees: map[string]uint32{}}
}

func (w *inlineWriter) startUnit() { clear(w.callees) }

// appendFunction describes function i in the unit that starts at unitAt in b.
func (w *inlineWriter) appendFunction(b []byte, unitAt, i int, name []byte, fileNumber func(string) uint64) ([]byte, error) {
	addr, size := w.src.Extent(i)
	w.calls = w.src.AppendInlined(w.calls[:0], i)
	if len(w.calls) == 0 {
		return w.enc.appendSubprogram(b, abbrevSubprogram, name, addr, size), nil
	}
	for _, call := range w.calls {
		if strings.ContainsRune(call.Name+call.CallFile, 0) {
			return b, errors.New("has a NUL in the name or the file of an inlined call")
		}
		if _, known := w.callees[call.Name]; !known {
			const wasInlined = 1
			w.callees[call.Name] = uint32(len(b) - unitAt)
			b = appendCString(append(b, abbrevCallee), call.Name)
			b = append(appendCString(b, call.Name), wasInlined)
		}
	}
	b = w.enc.appendSubprogram(b, abbrevCaller, name, addr, size)
	w.ends = append(w.ends[:0], size)
	var free uint64 // the offset from which the next call may start
	for at, call := range w.calls {
		for call.Depth >= 0 && len(w.ends) > call.Depth+1 {
			b, free = append(b, 0), w.ends[len(w.ends)-1]
			w.ends = w.ends[:len(w.ends)-1]
		}
		end := w.ends[len(w.ends)-1]
		fits := free <= call.Offset && call.Offset < end && call.Size > 0 && call.Size <= end-call.Offset
		if !fits || len(w.ends) != call.Depth+1 {
			return b, errors.New("has inlined calls that are out of order, or outside their callers")
		}
		abbreviation := byte(abbrevLeafCall)
		if at+1 < len(w.calls) && w.calls[at+1].Depth > call.Depth {
			abbreviation = abbrevCall
		}
		b = w.enc.u32(append(b, abbreviation), w.callees[call.Name])
		b = w.enc.u64(w.enc.word(b, addr+call.Offset), call.Size)
		b = w.enc.u32(w.enc.u32(b, uint32(fileNumber(call.CallFile))), call.CallLine)
		free = call.Offset + call.Size
		if abbreviation == abbrevCall {
			free, w.ends = call.Offset, append(w.ends, free)
		}
	}
	return append(b, make([]byte, len(w.ends))...), nil
}

// measure returns how much inlined calls add to .debug_info. The writing reports any fault.
func (w *inlineWriter) measure(units []unit) (size uint64) {
	if w.src == nil {
		return 0
	}
	plain := len(w.enc.appendSubprogram(nil, abbrevSubprogram, nil, 0, 0))
	anyFile := func(string) uint64 { return 0 }
	var b []byte
	for _, u := range units {
		w.startUnit()
		for i := u.first; i < u.end; i++ {
			var err error
			if b, err = w.appendFunction(b[:0], 0, i, nil, anyFile); err != nil {
				return size + 1
			}
			size += uint64(len(b) - plain)
		}
	}
	if size == 0 {
		w.src = nil
	}
	return size
}
