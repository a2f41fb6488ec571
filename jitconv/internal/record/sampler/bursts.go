package sampler

import "time"

// Copying a stack at each context switch would make a program that switches often several times as slow.
// So the stacks of waits have a budget. Once that is used up, they are only taken in bursts.
const (
	// costOfWait is what each stack takes from a budget that grows with the clock.
	costOfWait = int64(time.Second / 2000)
	// fullBudget lets a program that mostly computes have all its waits, even if they come close together.
	fullBudget = 2000 * costOfWait
	burst      = 100 * costOfWait
)

// A waitBudget decides when the stacks of waits are taken.
type waitBudget struct {
	// spent is how far the budget is from full, as of the time updated.
	spent   int64
	updated uint64
	isOff   bool
}

// spend notes that one stack has been taken.
func (b *waitBudget) spend() { b.spent += costOfWait }

// update reports whether stacks are to be turned on or off now. isOff then says which.
func (b *waitBudget) update(now uint64) (hasChanged bool) {
	b.spent, b.updated = max(b.spent-int64(now-b.updated), 0), now
	wasOff, left := b.isOff, fullBudget-b.spent
	b.isOff = left <= 0 || wasOff && left < burst
	return b.isOff != wasOff
}
