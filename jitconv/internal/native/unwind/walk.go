package unwind

import "github.com/jitconv/jitconv/jitconv/internal/interval"

// Code tells a walk what is at each address. F is the caller's own type for a frame.
type Code[F any] interface {
	// FrameAt returns the frame at an address, and whether any code is there.
	// isReturn says that a call returns to it.
	FrameAt(addr uint64, isReturn bool) (frame F, isCode bool)
	// RuleOf returns how to leave a frame, or nil.
	RuleOf(frame F) *Rule
}

// A Stack is the outcome of a walk.
type Stack[F any] struct {
	// Levels starts with the innermost frame, and is never empty.
	Levels []Level[F]
	End    End
	// Span is the addresses on the stack from the first frame to the last.
	Span interval.Range
}

// A Level is a frame on a stack, and its size. That is 0 if it is unknown.
type Level[F any] struct {
	Frame F
	Size  uint64
}

// Walk fills the stack from a cursor that has been started. It reuses its memory.
func (s *Stack[F]) Walk(c *Cursor, code Code[F]) {
	s.Levels, s.Span.Lo = s.Levels[:0], c.SP()
	frame, _ := code.FrameAt(c.PC(), false)
	for {
		rule := code.RuleOf(frame)
		if rule != nil && rule.Signal && !c.Interrupted { // nothing has called a trampoline
			frame, _ = code.FrameAt(c.PC(), false)
		}
		s.End = c.Step(rule)
		s.Levels = append(s.Levels, Level[F]{frame, c.Size})
		if s.End != More {
			break
		}
		var isCode bool
		if frame, isCode = code.FrameAt(c.PC(), !c.Interrupted); !isCode {
			s.End = Lost
			break
		}
	}
	s.Span.Hi = c.SP()
	if s.End == Lost { // its rule may be wrong
		s.Last().Size = 0
	}
}

// Last returns the outermost level.
func (s *Stack[F]) Last() *Level[F] { return &s.Levels[len(s.Levels)-1] }
