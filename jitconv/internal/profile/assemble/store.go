package assemble

import (
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/profile"
	"github.com/jitconv/jitconv/jitconv/internal/recording/replay"
)

// A store puts samples into a profile, with each distinct frame and stack once. That work waits
// for memory as much as the replay does, so the two run side by side.
type store struct {
	profile   *profile.Profile
	keepTimes bool
	// frames holds all but the first few of each region.
	frames map[frameKey]profile.FrameID
	// frameOf holds that of each site, by its number less one.
	frameOf []profile.FrameID
	stack   []profile.FrameID

	// Frames get their names at the end, file by file.
	generated generatedFrames
	natives   *natives
}

type frameKey struct {
	addr                uint64
	region              *dump.Region
	mapping             *profile.Mapping
	caller, isUncertain bool
}

// A delivery is some samples, and the sites that are new in them.
type delivery struct {
	sites   []site
	samples []deliveredSample
	// These hold the numbers of the sites, and the values, of one sample after another.
	stacks []uint32
	values []int64
}

type deliveredSample struct {
	thread int32
	depth  int
	time   uint64
}

// A site is one that the replay has looked up. It may have done so before.
type site struct {
	replay.Site
	isUncertain bool
	mapping     *profile.Mapping
	// batch is nil unless it is in a binary.
	batch *batch
}

// fullDelivery is the count of numbers from which a delivery is handed to the store.
const fullDelivery = 1 << 14

// take empties a delivery into the profile.
func (s *store) take(d *delivery) {
	for i := range d.sites {
		s.frameOf = append(s.frameOf, s.addFrame(&d.sites[i]))
	}
	stacks, values, width := d.stacks, d.values, len(s.profile.Values)
	for _, sample := range d.samples {
		s.addSample(sample, stacks[:sample.depth], values[:width])
		stacks, values = stacks[sample.depth:], values[width:]
	}
	*d = delivery{d.sites[:0], d.samples[:0], d.stacks[:0], d.values[:0]}
}

// addFrame returns the frame of a site, which it adds unless an earlier site has had the same.
func (s *store) addFrame(at *site) profile.FrameID {
	if at.Region != nil {
		return s.addGenerated(at)
	}
	id, isNew := s.findOrAdd(at)
	if isNew {
		s.natives.want(at, id)
	}
	return id
}

func (s *store) addGenerated(at *site) profile.FrameID {
	in, isNew := s.generated.in(at.Code), true
	f := generatedFrame{within: at.Within(), isCaller: at.Caller, isUncertain: at.isUncertain}
	f.isPastCall = f.within != at.Addr
	if id := in.find(f); id != 0 {
		return id
	}
	if len(in.frames) < fewFrames {
		f.id = s.add(at)
	} else {
		f.id, isNew = s.findOrAdd(at)
	}
	if isNew {
		in.frames = append(in.frames, f)
	}
	return f.id
}

func (s *store) findOrAdd(at *site) (id profile.FrameID, isNew bool) {
	key := frameKey{at.Addr, at.Region, at.mapping, at.Caller, at.isUncertain}
	if id = s.frames[key]; id != 0 {
		return id, false
	}
	id = s.add(at)
	s.frames[key] = id
	return id, true
}

func (s *store) add(at *site) profile.FrameID {
	return s.profile.AddFrame(profile.Frame{Address: at.Addr, Mapping: at.mapping, IsUncertain: at.isUncertain})
}

func (s *store) addSample(sample deliveredSample, sites []uint32, values []int64) {
	s.stack = s.stack[:0]
	for _, number := range sites {
		s.stack = append(s.stack, s.frameOf[number-1])
	}
	stack := s.profile.Stacks.Intern(s.stack)
	if s.keepTimes {
		copy(s.profile.Samples.Add(profile.Sample{Thread: sample.thread, Stack: stack, Time: sample.time}), values)
	} else {
		s.profile.Samples.AddTo(sample.thread, stack, values)
	}
}
