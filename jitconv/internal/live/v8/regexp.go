package v8

import "github.com/jitconv/jitconv/jitconv/internal/remote"

// patternOf returns the source of the regular expression that a Code was compiled from. The code does not point
// to its expression, but gets that as its last argument: a JSRegExp up to Node 22, and then an IrRegExpData.
func (w *walk) patternOf(code object, f *frame) (pattern string, found bool) {
	const searchedWords = 16
	if f.marker != w.regExpFrame {
		return "", false
	}
	for i := range uint64(searchedWords) {
		argument, source := object(w.Word(f.fp+i*remote.WordSize)), object(0)
		switch w.typeOf(argument) {
		case w.types.regExpData:
			source, found = w.peek(argument, w.regExpDataSource), w.refersTo(argument, code)
		case w.types.regExp:
			data := w.peek(argument, w.regExpSource-remote.WordSize)
			source, found = w.peek(argument, w.regExpSource), w.refersTo(data, code)
		}
		if found {
			h := w.heap()
			return h.name(source), !h.Failed
		}
	}
	return "", false
}

// refersTo reports whether one of an object's first fields holds a Code, or the CodeWrapper of that Code.
func (r *reader) refersTo(o, code object) bool {
	const searchedFields = 10
	for i := range uint64(searchedFields) {
		if field := r.peek(o, i*remote.WordSize); field == code || r.peek(field, wrapped) == code {
			return true
		}
	}
	return false
}
