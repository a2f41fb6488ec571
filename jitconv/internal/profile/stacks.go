package profile

import "encoding/binary"

// A StackID counts from 0.
type StackID uint32

// Stacks holds each distinct stack once. The zero value is empty.
type Stacks struct {
	// packed holds the ids of each stack's frames as varints, innermost first.
	packed  []string
	index   map[string]StackID
	scratch []byte
}

// NewStacks returns an empty set, with room for so many.
func NewStacks(expected int) Stacks {
	return Stacks{packed: make([]string, 0, expected), index: make(map[string]StackID, expected)}
}

// Len returns the number of stacks.
func (s *Stacks) Len() int { return len(s.packed) }

// Intern returns the id of the stack with these frames, innermost first.
func (s *Stacks) Intern(frames []FrameID) StackID {
	packed := s.scratch[:0]
	for _, id := range frames {
		packed = binary.AppendUvarint(packed, uint64(id))
	}
	s.scratch = packed
	id, known := s.index[string(packed)]
	if known {
		return id
	}
	if s.index == nil {
		s.index = map[string]StackID{}
	}
	id = StackID(len(s.packed))
	s.packed = append(s.packed, string(packed))
	s.index[s.packed[id]] = id
	return id
}

// Append appends the frames of a stack, innermost first.
func (s *Stacks) Append(dst []FrameID, id StackID) []FrameID {
	for rest := []byte(s.packed[id]); len(rest) > 0; {
		frame, size := binary.Uvarint(rest)
		dst, rest = append(dst, FrameID(frame)), rest[size:]
	}
	return dst
}

// Packed returns the ids of a stack's frames as varints, which is how pprof's format has them.
func (s *Stacks) Packed(id StackID) string { return s.packed[id] }

// A StackEdit returns a thread's new stack in place of frames, which it may change, and
// whether to keep its samples. It may add frames to the profile.
type StackEdit func(thread *Thread, frames []FrameID) (edited []FrameID, keep bool)

// EditStacks changes the stack of each sample, and drops the frames that are then unused.
func (p *Profile) EditStacks(edit StackEdit) {
	type outcome struct {
		stack StackID
		keep  bool
	}
	edited := &Profile{Samples: NewSamples(len(p.Values), 0)}
	outcomes, renumbered := map[Sample]outcome{}, map[FrameID]FrameID{}
	var frames []FrameID
	for i, sample := range p.Samples.List {
		origin := Sample{Thread: sample.Thread, Stack: sample.Stack}
		o, known := outcomes[origin]
		if !known {
			frames, o.keep = edit(&p.Threads[sample.Thread], p.Stacks.Append(frames[:0], sample.Stack))
		}
		if !known && o.keep {
			for k, id := range frames {
				if renumbered[id] == 0 {
					renumbered[id] = edited.AddFrame(*p.Frame(id))
				}
				frames[k] = renumbered[id]
			}
			o.stack = edited.Stacks.Intern(frames)
		}
		outcomes[origin] = o
		if o.keep {
			sample.Stack = o.stack
			copy(edited.Samples.Add(sample), p.Samples.Values(i))
		}
	}
	p.Frames, p.Stacks, p.Samples = edited.Frames, edited.Stacks, edited.Samples
}
