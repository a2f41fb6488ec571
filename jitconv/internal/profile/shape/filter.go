package shape

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/xrash/smetrics"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/profile"
)

// dropInlined leaves each frame only the function that holds the others.
func dropInlined(p *profile.Profile) {
	for i := range p.Frames {
		f := &p.Frames[i]
		f.Lines = f.Lines[max(len(f.Lines)-1, 0):]
	}
}

// startFrom cuts each stack at the outermost function that matches, and drops the others.
func startFrom(p *profile.Profile, pattern *regexp.Regexp) error {
	// What is on no stack can neither match nor be suggested.
	p.EditStacks(func(_ *profile.Thread, frames []profile.FrameID) ([]profile.FrameID, bool) { return frames, true })
	var names []string
	matches := map[*profile.Function]bool{}
	for _, f := range p.Functions() {
		name := p.NameOf(f).Shown
		names, matches[f] = append(names, name), pattern.MatchString(name)
	}
	roots := rootsOf(p, matches)
	if len(roots) == 0 {
		const format = "no function on a stack matches %q%s"
		mismatch := diag.Errorf(diag.ErrNoMatch, format, pattern, suggest(names, pattern.String()))
		return diag.Errorf(diag.ErrNoSymbols, "%w", mismatch)
	}
	p.EditStacks(func(_ *profile.Thread, frames []profile.FrameID) ([]profile.FrameID, bool) {
		for i, id := range slices.Backward(frames) {
			if roots[id] != 0 {
				return append(frames[:i], roots[id]), true
			}
		}
		return frames, false
	})
	return nil
}

// rootsOf returns, for each frame with a matching function, the frame that starts a stack
// there. A match may be inlined, and then the root lacks the functions around it.
func rootsOf(p *profile.Profile, matches map[*profile.Function]bool) map[profile.FrameID]profile.FrameID {
	roots := map[profile.FrameID]profile.FrameID{}
	for i, f := range p.Frames {
		id, end := profile.FrameID(i+1), len(f.Lines)
		for end > 0 && !matches[f.Lines[end-1].Function] {
			end--
		}
		switch end {
		case 0:
		case len(f.Lines):
			roots[id] = id
		default:
			f.Lines = slices.Clone(f.Lines[:end])
			roots[id] = p.AddFrame(f)
		}
	}
	return roots
}

// suggest lists the functions whose names come nearest to what the user has typed.
func suggest(functions []string, typed string) string {
	const shown, longest = 3, 100
	isSeparator := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' }
	wanted := strings.FieldsFunc(strings.ToLower(diag.Shorten(typed, longest)), isSeparator)
	scores := map[string]float64{}
	for _, name := range functions {
		name = diag.Escape(diag.Shorten(name, longest))
		scores[name] = 0
		for _, part := range wanted {
			best := 0.0
			for _, word := range strings.FieldsFunc(strings.ToLower(name), isSeparator) {
				best = max(best, smetrics.Jaro(part, word))
			}
			scores[name] += best * float64(len(part))
		}
	}
	names := slices.SortedFunc(maps.Keys(scores), func(a, b string) int {
		return cmp.Or(cmp.Compare(scores[b], scores[a]), len(a)-len(b), strings.Compare(a, b))
	})
	if len(names) == 0 {
		return ""
	}
	return "; the nearest are " + strings.Join(names[:min(shown, len(names))], ", ")
}
