package dumptest

import (
	"slices"
	"strings"

	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/profile"
)

// Profile returns one with a sample of the thread "main" for each stack. A stack lists its
// frames from the outermost on, joined by ";". Within a frame, ">" leads to an inlined
// function. A name that starts with "c:" is native code, and all others are generated.
func Profile(stacks ...string) *profile.Profile {
	p := &profile.Profile{Threads: []profile.Thread{profile.NewThread(7, 7, "main")}, Samples: profile.NewSamples(1, 0)}
	p.Values = []profile.Value{{Name: "samples", Unit: "count"}}
	p.Mappings = []*profile.Mapping{{File: "/bin/vm"}, {File: profile.JITFile}}
	frames := map[string]profile.FrameID{}
	for _, stack := range stacks {
		var ids []profile.FrameID
		for _, text := range slices.Backward(strings.Split(stack, ";")) {
			if frames[text] == 0 {
				frames[text] = p.AddFrame(frameOf(p, text))
			}
			ids = append(ids, frames[text])
		}
		p.Samples.Add(profile.Sample{Stack: p.Stacks.Intern(ids)})[0] = 1
	}
	return p
}

func frameOf(p *profile.Profile, text string) (frame profile.Frame) {
	for _, name := range slices.Backward(strings.Split(text, ">")) {
		f := profile.NewGenerated(profile.Name{Shown: name}, dump.Traits{})
		frame.Mapping = p.Mappings[1]
		if native, isNative := strings.CutPrefix(name, "c:"); isNative {
			f, frame.Mapping = profile.NewNative(profile.Name{Shown: native}, "", 0), p.Mappings[0]
		}
		frame.Lines = append(frame.Lines, f.At(f.File, f.Line, f.Column))
	}
	return frame
}

// StacksOf returns those of a profile's samples in the form that Profile takes, as they are spelled now.
func StacksOf(p *profile.Profile) (stacks []string) {
	for _, sample := range p.Samples.List {
		var frames []string
		for _, id := range slices.Backward(p.Stacks.Append(nil, sample.Stack)) {
			var names []string
			for _, line := range slices.Backward(p.Frame(id).Lines) {
				names = append(names, p.NameOf(line.Function).Shown)
			}
			frames = append(frames, strings.Join(names, ">"))
		}
		stacks = append(stacks, strings.Join(frames, ";"))
	}
	return stacks
}
