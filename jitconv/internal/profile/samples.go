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
	// sums holds the index in List of each sum.
	sums map[Sample]int
}

// NewSamples returns an empty list of samples with width values, with room for so many.
func NewSamples(width, expected int) Samples {
	return Samples{
		List: make([]Sample, 0, expected), values: make([]int64, 0, width*expected), width: width,
		sums: map[Sample]int{},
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
	if i, known := s.sums[sum]; known {
		return s.Values(i)
	}
	s.sums[sum] = len(s.List)
	return s.Add(sum)
}

// AddTo adds values to the sum for a thread's stack.
func (s *Samples) AddTo(thread int32, stack StackID, values []int64) {
	sum := s.Sum(thread, stack)
	for i, value := range values {
		sum[i] += value
	}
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
