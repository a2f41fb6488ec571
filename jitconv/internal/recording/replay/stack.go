package replay

import (
	"math"

	"github.com/jitconv/jitconv/jitconv/internal/bulk"
	"github.com/jitconv/jitconv/jitconv/internal/native/unwind"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
)

// A stackReader gives a sample its frames, from whatever the recording has of its stack.
type stackReader struct {
	frames  *frameCache
	session *Session
	needs   Needs
	// pc is perf's number for that register.
	pc int
	// cursor is nil if the machine's stacks cannot be unwound.
	cursor  *unwind.Cursor
	unwound unwind.Stack[*Frame]

	// stretches holds the addresses that the current sample has ready.
	stretches []perfdata.Stretch
	words     []uint64
}

func newStackReader(frames *frameCache, needs Needs) *stackReader {
	session := frames.session
	r := &stackReader{frames: frames, session: session, needs: needs, pc: session.Recording.ProgramCounter()}
	if session.CanUnwind() {
		r.cursor = unwind.NewCursor(session.Machine, session.highestCode())
	}
	return r
}

func (r *stackReader) read(s *Sample) {
	s.Frames, s.rebuilt, s.Unwound = s.Frames[:0], 0, nil
	r.stretches = s.AppendStack(r.stretches[:0], r.pc)
	kernel := r.stretches[:perfdata.FirstUser(r.stretches)]
	everything := r.needs&AllFrames != 0
	if everything {
		r.readChain(s, kernel, true)
	}
	firstUser, user := len(s.Frames), r.stretches[len(kernel):]
	switch link, hasLink := r.linkRegister(s); {
	case r.canUnwind(s):
		r.unwind(s, user)
		s.rebuilt = len(s.Frames) - firstUser
	case hasLink && len(user) > 0:
		r.readChain(s, user, true)
		r.insertLink(s, firstUser, link)
		s.rebuilt = len(s.Frames) - firstUser
	default:
		r.readChain(s, user, everything)
	}
	if r.needs&Pointers != 0 {
		r.readPointers(s)
	}
}

// readChain adds the frames that the recording has ready: everything, or at
// least those in JIT code.
func (r *stackReader) readChain(s *Sample, stretches []perfdata.Stretch, everything bool) {
	generated := r.session.generated
	for _, stretch := range stretches {
		if stretch.Interrupted && (everything || generated.mayHold(stretch.Addr(0))) {
			s.Frames = append(s.Frames, r.frames.lookUp(stretch.Addr(0), stretch.Mode, false))
		}
		callers := stretch.Callers()
		if everything {
			r.words = callers.AppendWithin(r.words[:0], 0, math.MaxUint64)
		} else {
			r.words = generated.keep(callers.AppendWithin(r.words[:0], generated.lo, generated.hi))
		}
		for _, addr := range r.words {
			s.Frames = append(s.Frames, r.frames.lookUp(addr, stretch.Mode, true))
		}
	}
}

func (r *stackReader) canUnwind(s *Sample) bool {
	return r.cursor != nil && s.NeedsUnwinding() && s.WordSize() == r.session.Machine.WordSize() &&
		r.cursor.StartAt(s.Register, s.Stack)
}

// unwind adds the frames in user space. ready is what the recording has of them:
// the sampled address, which a precise event knows better than the registers do.
func (r *stackReader) unwind(s *Sample, ready []perfdata.Stretch) {
	bulk.Prefetch(s.Stack)
	s.Unwound = &r.unwound
	s.Unwound.Walk(r.cursor, r.frames)
	if leaf := &s.Unwound.Levels[0]; len(ready) > 0 && ready[0].Addr(0) != leaf.Frame.Addr {
		leaf.Frame, _ = r.frames.FrameAt(ready[0].Addr(0), false)
	}
	for _, level := range s.Unwound.Levels {
		s.Frames = append(s.Frames, level.Frame)
	}
}

func (r *stackReader) readPointers(s *Sample) {
	s.Pointers = s.Pointers[:0]
	try := func(addr uint64) {
		if f, _ := r.frames.FrameAt(addr, false); f.Region != nil {
			s.Pointers = append(s.Pointers, f)
		}
	}
	for addr := range s.OtherAddresses {
		try(addr)
	}
	if r.needs&StackWords == 0 {
		return
	}
	generated := r.session.generated
	r.words = s.AppendWords(r.words[:0], generated.lo, generated.hi)
	for _, word := range generated.keep(r.words) {
		try(word - 1) // perf looks a return address up one byte early
		try(word)
	}
}

// isCalledFromCode reports whether the current call chain goes on in real code after an address.
func (r *stackReader) isCalledFromCode(addr uint64) bool {
	next, found := r.stretches[len(r.stretches)-1].After(addr, r.frames.modeBit)
	return found && r.frames.lookUp(next, perfdata.ModeUser, true).Mapping != nil
}
