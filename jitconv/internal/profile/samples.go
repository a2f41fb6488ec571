package profile

import (
	"encoding/binary"
	"slices"

	pprof "github.com/google/pprof/profile"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
)

// samples holds the distinct stacks of a recording as a profile encodes them. pprof's own
// structures take ten times the memory, so they are only made if stacks are to be changed.
type samples struct {
	// index finds a stack by its key: its thread's number, and then the ids of its
	// locations, all as varints.
	index map[string]int
	keys  []string
	// values has width numbers for each stack.
	values  []int64
	width   int
	threads []thread
}

type thread struct {
	pid, tid int
	comm     string
}

func newSamples(width, expected int) *samples {
	return &samples{index: make(map[string]int, expected), keys: make([]string, 0, expected), values: make([]int64, 0, width*expected), width: width}
}

// valuesOf returns the values of the stack with a key, which it adds if it is new.
func (s *samples) valuesOf(key []byte) []int64 {
	i, known := s.index[string(key)]
	if !known {
		i = len(s.keys)
		s.keys, s.values = append(s.keys, string(key)), append(s.values, make([]int64, s.width)...)
		s.index[s.keys[i]] = i
	}
	return s.values[i*s.width:][:s.width:s.width]
}

// stack returns the parts of stack i.
func (s *samples) stack(i int, scratch []byte) (threadNumber int, ids []byte, values []int64) {
	key := append(scratch[:0], s.keys[i]...)
	number, size := binary.Uvarint(key)
	return int(number), append(key[:0], key[size:]...), s.values[i*s.width:][:s.width:s.width]
}

// moveTo makes them the samples of p.
func (s *samples) moveTo(p *pprof.Profile) {
	// pprof takes -tagfocus=tid=7 for a number, and would match no string.
	labelled := make([]pprof.Sample, len(s.threads))
	for i, who := range s.threads {
		labelled[i].Label = map[string][]string{"comm": {diag.Escape(who.comm)}}
		labelled[i].NumLabel = map[string][]int64{"pid": {int64(who.pid)}, "tid": {int64(who.tid)}}
	}
	var ids []byte
	var locations []*pprof.Location
	for i := range s.keys {
		var who int
		var values []int64
		who, ids, values = s.stack(i, ids)
		locations = locations[:0]
		for rest := ids; len(rest) > 0; {
			id, size := binary.Uvarint(rest)
			locations, rest = append(locations, p.Location[id-1]), rest[size:]
		}
		p.Sample = append(p.Sample, &pprof.Sample{Label: labelled[who].Label, NumLabel: labelled[who].NumLabel, Value: values, Location: slices.Clone(locations)})
	}
	*s = samples{}
}
