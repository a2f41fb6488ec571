package v8

import (
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/live"
	"github.com/jitconv/jitconv/jitconv/internal/native/unwind"
	"github.com/jitconv/jitconv/jitconv/internal/remote"
)

// A survey finds all machine code without a single frame. Optimised code points to its function, but baseline
// code does not, and WebAssembly is not in the heap at all. The isolate's list of scripts leads to both.
type survey struct {
	*walk
	// owners has the SharedFunctionInfo of each BytecodeArray.
	owners map[object]object
	// isSeen holds the isolates and the modules that have been dealt with.
	isSeen map[uint64]bool
}

// chunkSize is the size and the alignment of a page of V8's heap.
const chunkSize = 256 << 10

// surveyedStubName is for code that is no function. Only a frame would tell a regular expression's pattern.
const surveyedStubName = "Stub:(RegExp or wrapper)"

// Survey implements [live.Surveyor].
func (r *reader) Survey(generated []interval.Range) {
	stack := &live.Stack{Cursor: unwind.NewCursor(r.process.Machine, 0), Time: r.process.Log.Now()}
	s := &survey{walk: &walk{reader: r, Stack: stack}, owners: map[object]object{}, isSeen: map[uint64]bool{}}
	r.lookAfter(s.Time)
	var streams []object
	for _, mapping := range generated {
		for chunk := mapping.Lo &^ (chunkSize - 1); chunk < mapping.Hi; chunk += chunkSize {
			found := s.streamsIn(interval.Range{Lo: max(chunk, mapping.Lo), Hi: min(chunk+chunkSize, mapping.Hi)})
			if streams = append(streams, found...); len(found) > 0 {
				s.readIsolate(s.isolateOf(chunk))
			}
		}
	}
	if len(streams) > 0 && len(s.owners) == 0 {
		r.process.Tell("keeps its scripts where jitconv cannot find them, so baseline code and WebAssembly are left out")
	}
	for _, stream := range streams {
		s.logStream(stream)
	}
}

// streamsIn returns the InstructionStreams that start in a part of one chunk.
func (s *survey) streamsIn(part interval.Range) (streams []object) {
	const alignment = 16
	// V8 reserves far more than it uses, and fills a chunk from its start.
	probe := remote.Reader{Memory: s.process.Memory}
	if !slices.ContainsFunc(probe.Bytes(part.Lo, min(part.Len(), remote.PageSize)), func(b byte) bool { return b != 0 }) {
		return nil
	}
	s.refresh()
	data := probe.Bytes(part.Lo, part.Len())
	for at := 0; at+alignment <= len(data); at += alignment {
		if stream := object(part.Lo + uint64(at) + 1); s.isStream(stream, data[at:]) {
			streams = append(streams, stream)
		}
	}
	return streams
}

// refresh drops the pages that have been read, unless they are new. The process runs on, and its objects move.
func (s *survey) refresh() {
	const fresh = dump.Second / 1000
	s.lookAfter(s.process.Log.Now() - fresh)
}

// readIsolate notes the functions of all scripts in an isolate, and logs its WebAssembly.
func (s *survey) readIsolate(isolate uint64) {
	if s.isSeen[isolate] {
		return
	}
	s.isSeen[isolate] = true
	for _, script := range s.scriptsOf(isolate) {
		s.refresh()
		for _, shared := range s.functionsOf(script) {
			if bytecode := s.bytecodeOf(shared); bytecode != 0 {
				s.owners[bytecode] = shared
				s.checkFit(shared, bytecode)
			}
		}
		for m := range s.modulesOf(script) {
			s.logModule(m)
		}
	}
}

// checkFit tries the layout on a function, so that the first code to be logged has its name and lines too.
func (s *survey) checkFit(shared, bytecode object) {
	if !s.fit.hasNames || s.fit.positionShift == 0 {
		h := s.heap()
		h.checkPositions(h.function(shared), bytecode)
	}
}

func (s *survey) logModule(m *wasmModule) {
	if s.isSeen[m.addr] {
		return
	}
	s.isSeen[m.addr] = true
	for _, addr := range s.allCodeOf(m) {
		if c := s.decodeWasmCode(m, addr); c != nil {
			s.keepLogged(c)
		}
	}
}

// logStream logs the code in an InstructionStream, unless that code is dead.
func (s *survey) logStream(stream object) {
	s.refresh()
	// The stream stands in for the closure of a frame that has just entered it.
	s.functionIn[stream] = s.owners[s.bytecodeIn(s.peek(stream, streamCode))]
	c := s.decodeStream(stream, &frame{pc: stream.at(s.streamHeader), closure: stream})
	if c == nil {
		return
	}
	if c.kind == stub {
		c.observed.Name = surveyedStubName
	}
	s.keepLogged(c)
}
