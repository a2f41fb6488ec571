package jitconv

import (
	"time"

	"github.com/jitconv/jitconv/jitconv/internal/dump"
)

// A Time is a moment on a dump's own clock: the monotonic clock for a jitdump,
// and wall time for an OProfile dump. The zero Time is no moment at all.
type Time dump.Moment

// ClockTime returns the moment at which the dump's clock reads the given number
// of nanoseconds.
func ClockTime(nanoseconds uint64) Time { return Time(dump.At(nanoseconds)) }

// AfterFirstRecord returns the moment d after a dump's first record.
func AfterFirstRecord(d time.Duration) Time { return Time(dump.After(d)) }

// IsZero reports whether t is no moment.
func (t Time) IsZero() bool { return dump.Moment(t).IsZero() }

// Nanoseconds returns the reading of the clock, or for a Time from
// [AfterFirstRecord] the distance from that record.
func (t Time) Nanoseconds() uint64 { return dump.Moment(t).From(0) }

// String returns t in the form that UnmarshalText reads.
func (t Time) String() string { return dump.Moment(t).String() }

// MarshalText implements [encoding.TextMarshaler].
func (t Time) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalText reads seconds on the dump's clock as perf script prints them
// ("462.712304"), or a distance from the first record ("+2.5s", "+300ms").
// Empty text is the zero Time.
func (t *Time) UnmarshalText(text []byte) error {
	if len(text) == 0 {
		*t = Time{}
		return nil
	}
	moment, err := dump.ParseMoment(string(text))
	if err == nil {
		*t = Time(moment)
	}
	return err
}
