// Package shape makes a profile easier to read: it filters stacks, merges the versions of
// functions, and applies source maps.
package shape

import (
	"cmp"
	"context"
	"regexp"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/profile"
	"github.com/jitconv/jitconv/jitconv/internal/sourcemaps"
)

// Options say what to do. The zero value changes nothing.
type Options struct {
	SourceMaps, MergeVersions, OnlyJIT, NoInline bool
	// Maps finds the source maps. It may be nil.
	Maps *sourcemaps.Finder
	// From, if set, matches the functions at which stacks start.
	From *regexp.Regexp
}

// Apply changes a profile in place.
func Apply(ctx context.Context, p *profile.Profile, options Options) (warnings []diag.Warning, err error) {
	var classifier *profile.Classifier
	if options.OnlyJIT { // while the profile still has all its runtimes
		classifier = profile.NewClassifier(p)
	}
	if options.NoInline {
		dropInlined(p)
	}
	if options.SourceMaps {
		warnings = applySourceMaps(ctx, p, cmp.Or(options.Maps, sourcemaps.NewFinder()))
	}
	if options.MergeVersions {
		mergeVersions(p)
	}
	if options.From != nil {
		if err := startFrom(p, options.From); err != nil {
			return nil, err
		}
	}
	if options.OnlyJIT {
		keepOwners(p, classifier)
	}
	return warnings, ctx.Err()
}
