package jitconv

import (
	"context"
	"fmt"

	"github.com/jitconv/jitconv/jitconv/internal/recording/fleet"
	"github.com/jitconv/jitconv/jitconv/internal/recording/replay"
)

// FleetOptions say how [ProfileAll] and [InjectAll] work through their recordings.
type FleetOptions struct {
	// Jobs is how many recordings are read at once. 0 means one a processor. No result depends on it.
	Jobs int
	// OnDone, if set, is called for each of the total recordings, in their order and one call at a time.
	OnDone func(r RecordingReport, total int)
}

func (o FleetOptions) find(ctx context.Context, inputs []string) (*fleet.Fleet, error) {
	if o.Jobs < 0 {
		return nil, fmt.Errorf("cannot run %d jobs at once", o.Jobs)
	}
	found, err := fleet.Find(ctx, inputs)
	if err != nil {
		return nil, err
	}
	found.IsSingle = false // so that a caller gets labels and outcomes, however many recordings there are
	return found, nil
}

func (o FleetOptions) tell(outcome replay.Outcome, total int) {
	if o.OnDone != nil {
		o.OnDone(exportOutcome(outcome), total)
	}
}
