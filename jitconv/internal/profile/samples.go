package profile

import "slices"

// A Sample is a thread's stack at one time, or the sum of such samples.
type Sample struct {
	// Thread is an index into [Profile.Threads].
	Thread int32
	Stack  StackID
	// Time is on the recording's clock. It is 0 in a sum.
	Time uint64
}

// Samples holds those of a profile, and their values.
type Samples struct {
	List []Sample
	// values has width numbers for each.
	values []int64
	width  int

	// Most stacks belong to one thread. So firstSums holds the index of each stack's first
	// sum plus one, and only the others need a map.
	firstSums []int32
	otherSums map[Sample]int32
}

// NewSamples returns an empty list of samples with width values, with room for so many.
func NewSamples(width, expected int) Samples {
	return Samples{
		List: make([]Sample, 0, expected), values: make([]int64, 0, width*expected), width: width,
		otherSums: map[Sample]int32{},
	}
}

// Values returns those of sample i.
func (s *Samples) Values(i int) []int64 { return s.values[i*s.width:][:s.width:s.width] }

// Add adds a sample, and returns its values to be filled in.
func (s *Samples) Add(sample Sample) []int64 {
	s.List = append(s.List, sample)
	s.values = append(s.values, make([]int64, s.width)...)
	return s.Values(len(s.List) - 1)
}

// Sum returns the values of the sum for a thread's stack, to be added to.
func (s *Samples) Sum(thread int32, stack StackID) []int64 {
	sum := Sample{Thread: thread, Stack: stack}
	for int(stack) >= len(s.firstSums) {
		s.firstSums = append(s.firstSums, 0)
	}
	first := s.firstSums[stack]
	switch {
	case first == 0:
		s.firstSums[stack] = int32(len(s.List) + 1)
	case s.List[first-1] == sum:
		return s.Values(int(first - 1))
	default:
		if i, known := s.otherSums[sum]; known {
			return s.Values(int(i))
		}
		s.otherSums[sum] = int32(len(s.List))
	}
	return s.Add(sum)
}

// AddTo adds values to the sum for a thread's stack.
func (s *Samples) AddTo(thread int32, stack StackID, values []int64) {
	sum := s.Sum(thread, stack)
	for i, value := range values {
		sum[i] += value
	}
}

// Widen gives each sample width values. The new ones are 0.
func (s *Samples) Widen(width int) {
	if width == s.width {
		return
	}
	values := make([]int64, width*len(s.List))
	for i := range s.List {
		copy(values[i*width:], s.Values(i))
	}
	s.values, s.width = values, width
}

// WithoutTimes returns the samples as sums, if they have times.
func (s *Samples) WithoutTimes() *Samples {
	if !slices.ContainsFunc(s.List, func(sample Sample) bool { return sample.Time != 0 }) {
		return s
	}
	sums := NewSamples(s.width, 0)
	for i, sample := range s.List {
		sums.AddTo(sample.Thread, sample.Stack, s.Values(i))
	}
	return &sums
}
