// Package assemble makes a profile with named frames, from a recording or from a pprof profile.
package assemble

import (
	"context"
	"io/fs"

	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/profile"
	"github.com/jitconv/jitconv/jitconv/internal/recording/replay"
)

// Options say where symbols are, and what the profile is to hold.
type Options struct {
	replay.Options
	// NativeLines adds the lines of native code, and the functions inlined into it.
	NativeLines bool
	// Event is the only one to use, unless it is empty. OneEvent picks one even then.
	Event    string
	OneEvent bool
	// KeepTimes keeps each sample of a recording apart, and implies MarkUncertain.
	KeepTimes bool
	// MarkUncertain gives an address a second frame, for the samples in which its name is uncertain.
	MarkUncertain bool
}

// A Result is a profile, and what it was made from.
type Result struct {
	Profile *profile.Profile
	Report  *replay.Report
	// Inputs holds the files that were read, and Perm the widest permissions for what is made of them.
	Inputs []*files.Content
	Perm   fs.FileMode
}

// From reads a recording or a profile.
func From(ctx context.Context, in *files.Content, options Options) (*Result, error) {
	options.ReleaseDumps = true
	session, err := replay.OpenIfRecording(ctx, in, options.Options)
	if err != nil {
		return nil, err
	}
	if session == nil {
		return fromProfile(ctx, in, options)
	}
	defer session.Close()
	return FromSession(ctx, session, options, func(ctx context.Context, visitors ...replay.Visitor) error {
		return files.Guard(session.Verify, func() error { return replay.Run(ctx, session, visitors...) })
	})
}

// A Pass replays a session's records to the visitors, and may do other work with the same records.
type Pass func(context.Context, ...replay.Visitor) error

// FromSession makes the profile of a recording that is open.
func FromSession(ctx context.Context, session *replay.Session, options Options, pass Pass) (*Result, error) {
	b, err := newBuilder(ctx, session, options)
	if err != nil {
		return nil, err
	}
	if err := pass(ctx, b); err != nil {
		return nil, err
	}
	return b.finish()
}
