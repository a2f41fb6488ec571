package fleet

import (
	"cmp"
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/recording/replay"
)

// A Tally adds up the reports of a fleet's members.
type Tally struct {
	*replay.Report
	// OnDone, unless it is nil, is told of each of the total outcomes.
	OnDone func(outcome replay.Outcome, total int)

	total  int
	warned map[diag.Warning]bool
}

// NewTally starts the report on a fleet.
func (f *Fleet) NewTally(onDone func(replay.Outcome, int)) *Tally {
	report := &replay.Report{Input: f.Name, Warnings: slices.Clone(f.Skipped)}
	return &Tally{Report: report, OnDone: onDone, total: len(f.Members), warned: map[diag.Warning]bool{}}
}

// Add counts a member that has worked. output is empty if it has none of its own.
func (t *Tally) Add(m *Member, r *replay.Report, output string) {
	if t.Samples == 0 {
		t.Program = r.Program
	} else if t.Program != r.Program {
		t.Program = ""
	}
	t.Samples += r.Samples
	t.Lost += r.Lost
	t.Throttles += r.Throttles
	t.CPU += r.CPU
	t.Waiting += r.Waiting
	t.Elapsed += r.Elapsed
	t.Stacks.Add(r.Stacks)
	for gap, length := range r.Gaps {
		t.Gaps[gap] += length
	}
	t.KernelFix = cmp.Or(t.KernelFix, r.KernelFix)
	for _, dir := range r.SourceDirs {
		if !slices.Contains(t.SourceDirs, dir) {
			t.SourceDirs = append(t.SourceDirs, dir)
		}
	}
	for _, p := range r.Processes {
		p.Recording = m.Name
		t.Processes = append(t.Processes, p)
	}
	for _, w := range r.Warnings {
		t.warn(m, w)
	}
	t.finish(replay.Outcome{Input: m.Name, Output: output, Host: r.Host, Samples: r.Samples})
}

// Fail counts a member that could not be used.
func (t *Tally) Fail(m *Member, err error) { t.finish(replay.Outcome{Input: m.Name, Err: err}) }

// Skip counts a member that has none of the samples that the user wants.
func (t *Tally) Skip(m *Member, why diag.Warning) {
	t.warn(m, why)
	t.finish(replay.Outcome{Input: m.Name, IsSkipped: true})
}

// warn makes each warning name a file. One about a file that members share is given once.
func (t *Tally) warn(m *Member, w diag.Warning) {
	if w.File == "" {
		w.File = m.Name
	}
	if !t.warned[w] {
		t.warned[w], t.Warnings = true, append(t.Warnings, w)
	}
}

func (t *Tally) finish(outcome replay.Outcome) {
	t.Recordings = append(t.Recordings, outcome)
	if t.OnDone != nil {
		t.OnDone(outcome, t.total)
	}
}
