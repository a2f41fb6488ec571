package replay

import (
	"fmt"
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/recording/locate"
)

// A shortfall is the samples that fell short in one way, for one cause.
type shortfall struct {
	kind diag.Kind
	// state says what is wrong with the samples. It is empty if none is affected.
	state, cause string
	// text is the cause as its first process has it.
	text    string
	samples int
	// matters is set unless the cause is a usual one, and has cost each process little.
	matters   bool
	processes []string
}

// shortfalls gathers each shortfall once, in the order of first appearance.
type shortfalls []*shortfall

func (all *shortfalls) add(summary *summaryOf, kind diag.Kind, state string, samples int, cause locate.Cause) {
	isSame := func(s *shortfall) bool { return s.kind == kind && s.state == state && s.cause == cause.General }
	if !slices.ContainsFunc(*all, isSame) {
		*all = append(*all, &shortfall{kind: kind, state: state, cause: cause.General, text: cause.Text})
	}
	short := (*all)[slices.IndexFunc(*all, isSame)]
	if name := summary.process.String(); len(short.processes) == 0 || short.processes[len(short.processes)-1] != name {
		short.processes = append(short.processes, name)
	}
	if state != "" && !slices.Contains(summary.Causes, cause.Text) {
		summary.Causes = append(summary.Causes, cause.Text)
	}
	short.samples += samples
	short.matters = short.matters || matters(cause, samples, summary.Named+summary.Unnamed)
}

// matters reports whether a cause that has hit so many samples is worth a warning.
func matters(cause locate.Cause, count, of int) bool {
	const sparedShare, spared = 5, 100 // one in so many, and as many as a process may lose while it starts
	if cause.IsEven && (count*sparedShare < of || count < spared) {
		return false
	}
	return !cause.IsUsual || isNoticeable(count, of)
}

func (s *shortfall) warning() diag.Warning {
	who, cause, samples := s.processes[0], s.text, "samples are"
	if len(s.processes) > 1 {
		who, cause = diag.List(s.processes), s.cause
	}
	if s.samples == 1 {
		samples = "sample is"
	}
	if s.state != "" {
		cause = fmt.Sprintf("%d JIT %s %s: %s", s.samples, samples, s.state, cause)
	}
	return diag.NewWarning(s.kind, "", who+": "+cause).NoteIf(!s.matters)
}

// isNoticeable reports whether so many samples without a sure name can change what a profile says.
func isNoticeable(count, of int) bool {
	const fewest, share = 25, 100
	return count >= fewest && count*share >= of
}

// isMany reports whether stacks that lack some callers are enough to distort a profile.
func isMany(count, of int) bool {
	const fewest, share = 50, 10
	return count >= fewest && count*share >= of
}
