package live

import "github.com/jitconv/jitconv/jitconv/internal/interval"

// A Surveyor is a Reader that can find all machine code once. Unlike a [Lister]'s
// scan, a survey costs too much to be repeated during a recording.
type Surveyor interface {
	// Survey logs the code that is now in a process's anonymous, executable mappings.
	Survey(generated []interval.Range)
}
