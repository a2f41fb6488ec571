// Package v8log reads the log that V8 writes with --log-code. It names the same code as
// V8's jitdump, and also has the inlined functions and the text of each script.
package v8log

import (
	"bytes"
	"cmp"
	"path/filepath"
	"strconv"

	"github.com/jitconv/jitconv/jitconv/internal/arch"
	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
	"github.com/jitconv/jitconv/jitconv/internal/sourcemaps"
)

// Detect reports whether data starts like such a log.
func Detect(data []byte) bool {
	return bytes.HasPrefix(data, []byte("v8-version,")) || bytes.HasPrefix(data, []byte("code-creation,"))
}

// A log holds what the lines say, for the details of its regions. A region's Detail is
// an index into codes plus one.
type log struct {
	dump    *dump.Dump
	codes   []code
	scripts map[int]*script
	maps    *sourcemaps.Finder
	// inlined holds the lists of functions in all codes, as indexes into codes.
	inlined []int32
}

// A code is the machine code or the bytecode of a function.
type code struct {
	// region has its name, even if it is not one of the dump's.
	region dump.Region
	// script is nil, and the rest 0, unless a line with its source information has followed.
	script *script
	// start and end are the function's offsets in that script.
	start, end int
	// tables holds its positions and its inlined calls, as the log has them.
	tables []byte
	// firstInlined and endInlined bound its part of the log's inlined.
	firstInlined, endInlined int32
}

// unknownFunction stands for one that was compiled before the log was turned on.
const unknownFunction = -1

type reader struct {
	*dump.Builder
	log *log
	// byID holds the latest code of each function, and byAddr the latest region at each address.
	byID   map[uint64]int32
	byAddr map[uint64]int
	// clockStart is when the log's clock read 0, on the monotonic one.
	clockStart uint64
	// lastMove is where a function last moved from, and to.
	lastMove [2]uint64
	// lastFile is the path of the last script that has one.
	lastFile string
	// at is the place of the current line.
	at diag.Place
}

// Read fills b from its data, which Detect has accepted.
func Read(b *dump.Builder) error {
	l := &log{dump: b.Dump, scripts: map[int]*script{}, maps: sourcemaps.NewFinder()}
	b.Format, b.Details, b.OwnClock = dump.V8Log, l, true
	b.SetTarget(arch.Host().Target)
	r := &reader{Builder: b, log: l, byID: map[uint64]int32{}, byAddr: map[uint64]int{}, at: diag.Place{Line: 1}}
	for rest := b.Data; len(rest) > 0; {
		r.at.Offset = int64(len(b.Data) - len(rest))
		if err := cmp.Or(b.Reached(int(r.at.Offset)), b.CheckCount(len(l.codes))); err != nil {
			return err
		}
		line, whole := nextLine(rest)
		if !whole {
			r.warnOfEnd(rest)
			break
		}
		if !r.readLine(bytes.TrimRight(line, "\r\n")) {
			b.Warnings.Add(diag.KindDamaged, r.at, "a line is damaged, and is skipped")
		}
		rest = rest[len(line):]
		r.at.Line += bytes.Count(line, []byte("\n"))
	}
	b.LimitMoves(func(moved *dump.Region) int {
		if moved.Detail == 0 {
			return 0
		}
		return len(l.codes[moved.Detail-1].tables)
	})
	if !b.OwnClock {
		*b.Dump = *b.On(func(t uint64) uint64 { return t + r.clockStart })
	}
	return nil
}

func (r *reader) warnOfEnd(rest []byte) {
	if len(bytes.TrimLeft(rest, "\x00")) == 0 {
		r.Warnings.Add(diag.KindTrailingZeros, r.at, "the log ends in zeros, which are ignored")
		return
	}
	r.CutShort = true
	r.Warnings.Add(diag.KindCutShort, r.at, "the log ends within a line, which is left out")
}

// nextLine returns the first line with its end. V8 escapes nothing in a function's name, so
// the line that has such a name may go on in further ones.
func nextLine(data []byte) (line []byte, whole bool) {
	end := bytes.IndexByte(data, '\n') + 1
	if end == 0 || !bytes.HasPrefix(data, []byte("code-creation,")) {
		return data[:end], end > 0
	}
	for last := data[:end]; end < dump.MaxNameLen && !startsEvent(data[end:]) && !endsFunction(last); {
		more := bytes.IndexByte(data[end:], '\n') + 1
		if more == 0 {
			break
		}
		last, end = data[end:end+more], end+more
	}
	return data[:end], true
}

// startsEvent reports whether text starts with the name of an event. That is a word such as "code-move"
// or, with --log-ic, "KeyedLoadIC". A comma follows it, except for the one event without fields.
func startsEvent(text []byte) bool {
	const shortest, longest = len("new"), 64
	start := text[:min(len(text), longest)]
	word, _, hasFields := bytes.Cut(start, []byte(","))
	if !hasFields || len(word) < shortest || bytes.ContainsAny(word, " \n") {
		return bytes.HasPrefix(start, []byte("shared-library-end"))
	}
	return len(bytes.TrimLeft(word, "abcdefghijklmnopqrstuvwxyz8-_")) == 0 || bytes.HasSuffix(word, []byte("IC"))
}

func endsFunction(line []byte) bool {
	_, _, _, isFunction := cutFunction(bytes.TrimRight(line, "\r\n"))
	return isFunction
}

// readLine reports whether the line is sound. The log has many events that do not matter here.
func (r *reader) readLine(line []byte) bool {
	f := &fields{rest: line}
	switch string(f.text()) {
	case "code-creation":
		return bytes.IndexByte(line, 0) < 0 && r.readCode(f, len(line))
	case "code-source-info":
		return r.readSourceInfo(f)
	case "script-source":
		return r.readScript(f)
	case "sfi-move":
		return r.moveFunction(f)
	case "code-move":
		return r.moveCode(f, len(line))
	}
	return len(line) == 0 || startsEvent(line)
}

// firstScriptKind is lower than the kind of bytecode in any version of V8, and higher than
// those of the interpreter's entry and of WebAssembly.
const firstScriptKind = 8

func (r *reader) readCode(f *fields, length int) bool {
	tag, kind, microseconds := f.text(), f.decimal(), f.decimal()
	region := dump.Region{Addr: f.address(), Size: uint64(f.decimal()), Time: uint64(microseconds) * 1000}
	if f.damaged || microseconds < 0 || int64(region.Size) < 0 {
		return false
	}
	name, id, tier, isFunction := cutFunction(f.rest)
	r.noteClock(name, region.Time)
	region.NameAt = uint64(len(r.Data) + len(r.Names))
	r.Names = appendName(r.Names, tag, tier, name, isFunction)
	region.NameLen = uint32(min(len(r.Data)+len(r.Names)-int(region.NameAt), dump.MaxNameLen+1))
	if isFunction {
		r.byID[id] = int32(len(r.log.codes))
		r.log.codes = append(r.log.codes, code{region: region})
		region.Detail = uint32(len(r.log.codes))
	}
	isInterpreted := len(tier) == 0 || string(tier) == runtimes.V8Interpreted
	if isBytecode := isFunction && isInterpreted && kind >= firstScriptKind; !isBytecode {
		r.add("load", region, length)
	}
	return true
}

// noteClock looks for the script that jitconv record 0.3.0 had Node compile, and named for the time.
func (r *reader) noteClock(name []byte, logged uint64) {
	reading, isClock := bytes.CutPrefix(name, []byte(" jitconv-clock-"))
	if !isClock || !r.OwnClock {
		return
	}
	now, err := strconv.ParseUint(string(bytes.TrimSuffix(reading, []byte(":1:1"))), 10, 63)
	if err == nil && now >= logged {
		r.clockStart, r.OwnClock = now-logged, false
	}
}

// add adds machine code. Regions must be in time order, as one isolate's lines are.
func (r *reader) add(kind string, region dump.Region, length int) bool {
	region.Time = max(region.Time, r.Last)
	r.Records[kind]++
	if list := r.Options.OnRecord; list != nil {
		list(dump.Record{
			Offset: int(r.at.Offset), Length: length, Type: kind, Time: region.Time, Addr: region.Addr, Size: region.Size, Name: r.Name(&region),
		})
	}
	if !r.Add(region, r.at) {
		return false
	}
	r.byAddr[region.Addr] = len(r.Regions) - 1
	r.First, r.Opened, r.Last = r.Regions[0].Time, r.Regions[0].Time, region.Time
	return true
}

// cutFunction splits what ends the line of a function: its name, id and tier.
func cutFunction(text []byte) (name []byte, id uint64, tier []byte, isFunction bool) {
	tierAt := bytes.LastIndexByte(text, ',')
	idAt := bytes.LastIndexByte(text[:max(tierAt, 0)], ',')
	if idAt < 0 || len(text)-tierAt > len(",o+'s") {
		return text, 0, nil, false
	}
	f := &fields{rest: text[idAt+1:]}
	if id = f.address(); f.damaged {
		return text, 0, nil, false
	}
	return text[:idAt], id, f.rest, true
}

// appendName appends a name as V8's jitdump spells it. In a function's, only the script is escaped.
func appendName(dst, tag, tier, name []byte, isFunction bool) []byte {
	start := len(dst)
	dst = append(append(append(dst, tag...), ':'), tier...)
	escapedAt := 0
	if isFunction && bytes.IndexByte(name, '\\') >= 0 {
		file := runtimes.Parse(string(dst[start:]) + string(name)).File
		escapedAt = max(bytes.LastIndex(name, []byte(file)), 0)
	}
	return appendUnescaped(append(dst, name[:escapedAt]...), name[escapedAt:])
}

// readSourceInfo reads the line that follows a function's code.
func (r *reader) readSourceInfo(f *fields) bool {
	addr, scriptID, start, end := f.address(), f.decimal(), f.decimal(), f.decimal()
	functionsAt := bytes.LastIndexByte(f.rest, ',')
	if f.damaged || functionsAt < 0 {
		return false
	}
	l := r.log
	if len(l.codes) == 0 || l.codes[len(l.codes)-1].region.Addr != addr {
		return true // the line of its code was damaged, and has been told of
	}
	c := &l.codes[len(l.codes)-1]
	c.firstInlined = int32(len(l.inlined))
	// An id only stands for a function until the collector moves that, so it is looked up now.
	for text := range bytes.FieldsFuncSeq(f.rest[functionsAt+1:], func(r rune) bool { return r == 'S' }) {
		id := &fields{rest: text}
		function, known := r.byID[id.address()]
		if !known {
			function = unknownFunction
		}
		l.inlined = append(l.inlined, function)
	}
	c.script, c.start, c.end = r.script(scriptID), start, end
	c.tables, c.endInlined = f.rest[:functionsAt], int32(len(l.inlined))
	r.HasInlined = r.HasInlined || bytes.IndexByte(c.tables, 'F') >= 0
	r.Records["debug"]++
	return true
}

func (r *reader) script(id int) *script {
	if r.log.scripts[id] == nil {
		r.log.scripts[id] = new(script)
	}
	return r.log.scripts[id]
}

func (r *reader) readScript(f *fields) bool {
	id, name := f.decimal(), f.text()
	if f.damaged {
		return false
	}
	s := r.script(id)
	*s = script{escaped: f.rest, hasText: true, loadedAfter: r.lastFile}
	if string(name) != "<unknown>" {
		s.name = string(appendUnescaped(nil, name))
	}
	if path := runtimes.LocalPath(s.name); filepath.IsAbs(path) {
		r.lastFile = path
	}
	r.Records["script"]++
	return true
}

func (r *reader) moveFunction(f *fields) bool {
	from, to := f.address(), f.address()
	if f.damaged {
		return false
	}
	// V8 reports each move twice.
	if function, known := r.byID[from]; known {
		delete(r.byID, from)
		r.byID[to], r.lastMove = function, [2]uint64{from, to}
	} else if r.lastMove != [2]uint64{from, to} {
		delete(r.byID, to) // an unknown function has taken the place of a dead one
	}
	return true
}

func (r *reader) moveCode(f *fields, length int) bool {
	from, to := f.address(), f.address()
	index, isMachineCode := r.byAddr[from]
	if f.damaged || !isMachineCode {
		return !f.damaged
	}
	delete(r.byAddr, from)
	moved := r.Regions[index]
	moved.Addr = to
	if r.add("move", moved, length) { // which has no time but that of the line before
		r.Moves = append(r.Moves, dump.Move{From: index, To: len(r.Regions) - 1})
	}
	return true
}
