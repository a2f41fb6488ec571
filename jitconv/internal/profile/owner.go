package profile

// This file decides whose own time a sample is, for every view and export:
//
//   - Time in a collector or a compiler belongs to that work, and so do its waits.
//   - All other time belongs to the innermost function that may own time. That function so gets
//     its waits, and the runtime's code, the native code and the kernel's code that it calls.
//   - Time that has no such function belongs to its category.

// A Standing is what a function means for the time in it, whoever has called it.
type Standing struct {
	Category Category
	// MayOwn is set for the program's functions, for generated code without a name, and for placeholders.
	MayOwn bool
}

// A Charge follows a stack from its outermost function inwards, and says whose time a sample there is.
type Charge struct {
	// Category is that of the time in the function that was entered last.
	Category Category
	// work is the same, but passes over waiting.
	work     Category
	hasOwner bool
}

// NewCharge returns the charge at the start of a stack, given the category of its thread.
func NewCharge(start Category) Charge { return Charge{Category: start, work: start} }

// Enter moves on to a callee, and reports whether that takes the place of the owner so far.
func (c *Charge) Enter(callee Standing) (isOwner bool) {
	if callee.Category == Waiting {
		c.Category = Waiting
		isOwner = !c.hasOwner && !c.work.IsUpkeep()
	} else {
		c.work = c.work.Calling(callee.Category)
		c.Category = c.work
		isOwner = callee.MayOwn
	}
	c.hasOwner = c.hasOwner || isOwner
	return isOwner
}

// OwningCategory returns the category that owns the time, if no function does.
func (c *Charge) OwningCategory() (category Category, isOwner bool) {
	return c.work, c.work.IsUpkeep() || !c.hasOwner
}
