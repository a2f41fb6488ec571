// Package merge adds up the profiles of many recordings. It keeps each distinct function, frame and
// stack once, wherever in memory a host had it.
package merge

import (
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/profile"
)

// A Detail is how much a sum keeps of each sample, beyond its stack.
type Detail int

const (
	// ThreadNames keeps only the name of the sample's thread.
	ThreadNames Detail = iota
	// Labels also keeps all labels, in a temporary file that only pprof's format reads.
	Labels
	// Timeline keeps each sample in memory, with its labels and its time.
	Timeline
)

// mostTimed is the number of samples past which a timeline would outgrow the memory of a browser.
const mostTimed = 4_000_000

// A Sum is a profile to which others are added. Close it once that profile has been written.
type Sum struct {
	profile *profile.Profile
	detail  Detail
	code    *code
	values  values
	// byName holds the index of each thread, unless the detail is Timeline.
	byName map[string]int32
	spool  spool

	hasTimes bool
	// longest is the greatest duration of a part.
	longest  int64
	warnings []diag.Warning
}

// NewSum returns an empty sum.
func NewSum(detail Detail) *Sum {
	p := &profile.Profile{Samples: profile.NewSamples(0, 0)}
	return &Sum{profile: p, detail: detail, code: newCode(p), byName: map[string]int32{}, hasTimes: detail == Timeline}
}

// Add adds the profile of a recording, and uses it up. After an error, the sum is as it was.
func (s *Sum) Add(part *profile.Profile, host, recording string) error {
	columns, err := s.values.add(part, recording)
	if err != nil {
		return err
	}
	s.addHeader(&part.Header)
	s.profile.Samples.Widen(len(s.values.all))
	s.checkTimes(part)
	for i, thread := range part.Threads {
		part.Threads[i] = thread.In(host, recording)
	}
	threads, stacks := s.addThreads(part.Threads), s.code.add(part)
	for i, sample := range part.Samples.List {
		part.Samples.List[i].Stack = stacks[sample.Stack]
		sum := s.sumFor(threads[sample.Thread], stacks[sample.Stack], sample.Time-part.Origin)
		for k, value := range part.Samples.Values(i) {
			sum[columns[k]] += value
		}
	}
	if s.detail == Labels {
		s.spool.add(part, columns)
	}
	return nil
}

// origin is the time at which each part starts. Two machines' clocks cannot be compared, and
// two recordings may lie days apart.
const origin = 1

// sumFor returns the values to which a sample is added.
func (s *Sum) sumFor(thread int32, stack profile.StackID, sinceStart uint64) []int64 {
	if s.hasTimes {
		return s.profile.Samples.Add(profile.Sample{Thread: thread, Stack: stack, Time: origin + sinceStart})
	}
	return s.profile.Samples.Sum(thread, stack)
}

// checkTimes gives the timeline up if a part has no times, or too many samples.
func (s *Sum) checkTimes(part *profile.Profile) {
	samples := &s.profile.Samples
	isTooLong := len(samples.List)+len(part.Samples.List) > mostTimed
	lacksTimes := part.Origin == 0 && len(part.Samples.List) > 0
	if !s.hasTimes || !isTooLong && !lacksTimes {
		return
	}
	s.hasTimes, *samples = false, *samples.WithoutTimes()
	if isTooLong {
		const text = "the samples are too many for a timeline; to get one, give fewer recordings, or select with --time"
		s.warnings = append(s.warnings, diag.NewWarning(diag.KindNoTimes, "", text))
	}
}

// addThreads returns the index in the sum for each of a part's threads.
func (s *Sum) addThreads(threads []profile.Thread) (indexes []int32) {
	p := s.profile
	for _, thread := range threads {
		if s.detail == Timeline {
			indexes, p.Threads = append(indexes, int32(len(p.Threads))), append(p.Threads, thread)
		} else {
			named := profile.Thread{Name: thread.Name}
			indexes = append(indexes, profile.Intern(s.byName, &p.Threads, thread.Name, named))
		}
	}
	return indexes
}

func (s *Sum) addHeader(part *profile.Header) {
	h := &s.profile.Header
	if s.values.parts == 1 {
		h.Period, h.DropFrames, h.KeepFrames, h.DocURL = part.Period, part.DropFrames, part.KeepFrames, part.DocURL
	} else if h.Period != part.Period {
		h.Period = 0
	}
	if h.Start == 0 || part.Start != 0 && part.Start < h.Start {
		h.Start = part.Start
	}
	h.Duration += part.Duration
	s.longest = max(s.longest, part.Duration)
	for _, comment := range part.Comments {
		if !slices.Contains(h.Comments, comment) {
			h.Comments = append(h.Comments, comment)
		}
	}
}

// Finish returns the sum of at least one profile. isCounted says that it will be written as one count for each stack.
func (s *Sum) Finish(isCounted bool) (*profile.Profile, []diag.Warning) {
	p := s.profile
	warnings := s.values.describe(&p.Header, isCounted)
	if s.hasTimes {
		p.Origin, p.Duration = origin, s.longest
	}
	if s.detail == Labels {
		p.Labelled = func(visit func([]profile.Thread, *profile.Samples)) error {
			return s.spool.each(len(p.Values), visit)
		}
	}
	return p, append(s.warnings, warnings...)
}

// Close removes the temporary file.
func (s *Sum) Close() { s.spool.close() }
