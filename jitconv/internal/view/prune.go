package view

import (
	"regexp"
	"slices"
	"strings"

	"github.com/jitconv/jitconv/jitconv/internal/profile"
)

// prune removes the frames that a profile asks its viewers to drop, with all that they call.
// A heap profile so gives its bytes to the callers of malloc, as it does in pprof.
func prune(p *profile.Profile) {
	drop, dropErr := regexp.Compile("^(" + p.DropFrames + ")$")
	keep, keepErr := regexp.Compile("^(" + p.KeepFrames + ")$")
	if p.DropFrames == "" || dropErr != nil || keepErr != nil {
		return
	}
	isDropped := map[*profile.Function]bool{}
	for _, f := range p.Functions() {
		name, _, _ := strings.Cut(f.Given.Shown, "(") // the patterns have no parameters
		isDropped[f] = drop.MatchString(name) && !keep.MatchString(name)
	}
	p.EditStacks(func(_ *profile.Thread, frames []profile.FrameID) ([]profile.FrameID, bool) {
		hasCaller := false // what starts a stack is never dropped
		for i, id := range slices.Backward(frames) {
			frame := *p.Frame(id)
			for k, line := range slices.Backward(frame.Lines) {
				switch {
				case !isDropped[line.Function]:
					hasCaller = true
				case !hasCaller:
				case k == len(frame.Lines)-1:
					return frames[i+1:], true
				default: // the function was inlined
					frame.Lines = frame.Lines[k+1:]
					frames[i] = p.AddFrame(frame)
					return frames[i:], true
				}
			}
		}
		return frames, true
	})
	p.DropFrames, p.KeepFrames = "", ""
}
