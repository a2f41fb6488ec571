package assemble

import (
	"fmt"
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/profile"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// leaveOutIdleWaits takes the waits of threads that have nothing to do out of a profile's
// elapsed time. A runtime has dozens of those, which would bury the ones that work.
func leaveOutIdleWaits(p *profile.Profile) []diag.Warning {
	wall := slices.IndexFunc(p.Values, func(v profile.Value) bool { return v.Name == profile.WallTime })
	waiting := slices.IndexFunc(p.Values, func(v profile.Value) bool { return v.Name == perfdata.WaitingEvent })
	if wall < 0 || waiting < 0 {
		return nil
	}
	kinds := kindsOfStacks(p)
	works := workingThreads(p, kinds, func(values []int64) int64 { return values[wall] - values[waiting] })
	idle := map[int32]bool{}
	for i, sample := range p.Samples.List {
		values := p.Samples.Values(i)
		if values[waiting] > 0 && (!works[sample.Thread] || kinds[sample.Stack] == awaitsWork) {
			values[wall] -= values[waiting]
			idle[sample.Thread] = true
		}
	}
	if len(idle) == 0 {
		return nil
	}
	const format = "elapsed time leaves out the time that %d threads had nothing to do; --event %s shows all waits"
	return []diag.Warning{diag.NewWarning(diag.KindOtherEvents, "", fmt.Sprintf(format, len(idle), perfdata.WaitingEvent)).NoteIf(true)}
}

type stackKind uint8

const (
	withoutOwnCode stackKind = iota
	withOwnCode
	// awaitsWork is a stack on which a pool's thread waits for its next task.
	awaitsWork
)

func kindsOfStacks(p *profile.Profile) []stackKind {
	isOwn := p.OwnTest()
	kinds := make([]stackKind, p.Stacks.Len())
	var frames []profile.FrameID
	var names []string
	// A runtime's helper threads run only its library.
	inLibrary := map[*profile.Function]bool{}
	for _, f := range p.Functions() {
		inLibrary[f] = isOwn(f) && runtimes.RoleOfGenerated(f.Runtime, f.Function) == runtimes.Library
	}
	for stack := range kinds {
		frames, names = p.Stacks.Append(frames[:0], profile.StackID(stack)), names[:0]
		for _, id := range frames {
			for _, line := range p.Frame(id).Lines {
				if !isOwn(line.Function) {
					continue
				}
				names = append(names, line.Function.Given.Shown)
				if !inLibrary[line.Function] {
					kinds[stack] = withOwnCode
				}
			}
		}
		if runtimes.AwaitsWork(names) {
			kinds[stack] = awaitsWork
		}
	}
	return kinds
}

// workingThreads returns the indexes of those that run the program's own code. Where no code is
// known as that, they are the main threads and those with a fair share of the CPU time.
func workingThreads(p *profile.Profile, kinds []stackKind, cpuTime func(values []int64) int64) map[int32]bool {
	const fairShare = 100 // one in so many
	works, times, total := map[int32]bool{}, map[int32]int64{}, int64(0)
	for i, sample := range p.Samples.List {
		if kinds[sample.Stack] == withOwnCode {
			works[sample.Thread] = true
		}
		times[sample.Thread] += cpuTime(p.Samples.Values(i))
		total += cpuTime(p.Samples.Values(i))
	}
	if len(works) > 0 {
		return works
	}
	for i, thread := range p.Threads {
		works[int32(i)] = thread.TID == thread.PID || times[int32(i)]*fairShare > total
	}
	return works
}
