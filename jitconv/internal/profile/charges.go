package profile

// Charges are what a profile's time is put down to.
type Charges struct {
	// ByFunction gives the program's functions the time in the native code and the runtime's library that
	// they call. In a profile without any, each sample goes to its innermost function outside the kernel.
	ByFunction map[*Function]int64
	// ByCategory has the runtime's upkeep, which no function is charged for.
	ByCategory [Categories]int64
	Total      int64
}

// Charge sums up a profile.
func (p *Profile) Charge() Charges {
	classifier, shown, sums := NewClassifier(p), p.ShownIndex(), p.Samples.WithoutTimes()
	c, elsewhere := Charges{ByFunction: map[*Function]int64{}}, map[*Function]int64{}
	var stack []FrameID
	for i, sample := range sums.List {
		time := sums.Values(i)[shown]
		stack = p.Stacks.Append(stack[:0], sample.Stack)
		category, innermost := classifier.OfStack(&p.Threads[sample.Thread], stack)
		c.Total += time
		c.ByCategory[category] += time
		switch {
		case category.IsUpkeep():
		case innermost != nil:
			c.ByFunction[innermost] += time
		default:
			elsewhere[p.innermostInUserSpace(classifier, stack)] += time
		}
	}
	if delete(elsewhere, nil); len(c.ByFunction) == 0 {
		c.ByFunction = elsewhere
	}
	return c
}

func (p *Profile) innermostInUserSpace(classifier *Classifier, stack []FrameID) *Function {
	for _, id := range stack {
		if frame := p.Frame(id); len(frame.Lines) > 0 && classifier.OfFunction(frame, frame.Lines[0].Function) != TheKernel {
			return frame.Lines[0].Function
		}
	}
	return nil
}
