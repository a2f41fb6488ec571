package shape

import (
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/profile"
)

// keepOwners leaves only the functions that may own time, and ends each stack with its owner. So any
// tool that gives a sample to its innermost function agrees with [profile.Charge].
func keepOwners(p *profile.Profile, classifier *profile.Classifier) {
	p.NameBareFrames()
	filter := ownerFilter{p, classifier, map[profile.FrameID]profile.FrameID{}, map[string]profile.FrameID{}}
	p.EditStacks(filter.edit)
}

type ownerFilter struct {
	profile    *profile.Profile
	classifier *profile.Classifier
	// These hold the frames that have been added: by the frame that each replaces, and by name.
	reduced      map[profile.FrameID]profile.FrameID
	placeholders map[string]profile.FrameID
}

func (o ownerFilter) edit(thread *profile.Thread, frames []profile.FrameID) (kept []profile.FrameID, _ bool) {
	charge := profile.NewCharge(o.classifier.OfThread(thread))
	for _, id := range slices.Backward(frames) {
		frame, hasOwner := o.profile.Frame(id), false
		for _, line := range slices.Backward(frame.Lines) {
			if charge.Enter(o.classifier.OfFunction(frame, line.Function)) {
				hasOwner = true
			}
		}
		if hasOwner {
			kept = append(kept, o.reduce(id))
		}
	}
	// A sample without an owner keeps a frame, so that totals stay true.
	switch category, isOwner := charge.OwningCategory(); {
	case !isOwner:
	case category.IsUpkeep():
		kept = append(kept, o.placeholder(category.Placeholder()))
	case thread.Name == "":
		kept = append(kept, o.placeholder(profile.NativeCode.Placeholder()))
	default:
		kept = append(kept, o.placeholder("[thread "+diag.Escape(thread.Name)+"]"))
	}
	slices.Reverse(kept)
	return kept, true
}

// reduce returns a frame with only those of another's functions that may own time.
func (o ownerFilter) reduce(id profile.FrameID) profile.FrameID {
	if o.reduced[id] == 0 {
		frame := *o.profile.Frame(id)
		isHidden := func(line profile.Line) bool { return !o.classifier.OfFunction(&frame, line.Function).MayOwn }
		frame.Lines = slices.DeleteFunc(slices.Clone(frame.Lines), isHidden)
		o.reduced[id] = o.profile.AddFrame(frame)
	}
	return o.reduced[id]
}

func (o ownerFilter) placeholder(name string) profile.FrameID {
	if o.placeholders[name] == 0 {
		lines := []profile.Line{{Function: profile.NewPlaceholder(name)}}
		o.placeholders[name] = o.profile.AddFrame(profile.Frame{Lines: lines})
	}
	return o.placeholders[name]
}
