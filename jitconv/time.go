package jitconv

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/jitconv/jitconv/jitconv/internal/dump"
)

// A Time is a moment on a dump's own clock: the monotonic clock for a jitdump,
// and wall time for an OProfile dump. The zero Time is no moment at all.
type Time struct {
	nanoseconds   uint64
	relative, set bool
}

// ClockTime returns the moment at which the dump's clock reads the given number
// of nanoseconds.
func ClockTime(nanoseconds uint64) Time { return Time{nanoseconds: nanoseconds, set: true} }

// AfterFirstRecord returns the moment d after a dump's first record.
func AfterFirstRecord(d time.Duration) Time {
	return Time{nanoseconds: uint64(max(d, 0)), relative: true, set: true}
}

// IsZero reports whether t is no moment.
func (t Time) IsZero() bool { return !t.set }

// Nanoseconds returns the reading of the clock, or for a Time from
// [AfterFirstRecord] the distance from that record.
func (t Time) Nanoseconds() uint64 { return t.nanoseconds }

// String returns t in the form that UnmarshalText reads.
func (t Time) String() string {
	switch {
	case !t.set:
		return ""
	case t.relative:
		return "+" + dump.FormatTime(t.nanoseconds) + "s"
	}
	return dump.FormatTime(t.nanoseconds)
}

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
	number, relative := strings.CutPrefix(string(text), "+")
	if d, err := time.ParseDuration(number); relative && err == nil && d >= 0 {
		*t = AfterFirstRecord(d)
		return nil
	}
	// A float64 could not tell the nanoseconds of a time since 1970.
	whole, fraction, _ := strings.Cut(strings.TrimSuffix(strings.TrimSuffix(number, ":"), "s"), ".")
	const digits = 9
	nanoseconds, err := strconv.ParseUint(whole+(fraction + "000000000")[:digits], 10, 64)
	if err != nil || whole+fraction == "" || len(fraction) > digits {
		return fmt.Errorf("%q is not a time: give seconds on the dump's clock, such as 462.7123, or +2.5s from its first record", text)
	}
	*t = Time{nanoseconds: nanoseconds, relative: relative, set: true}
	return nil
}

// in returns t on the clock of a dump.
func (t Time) in(d *dump.Dump) uint64 {
	if t.relative {
		return d.First + min(t.nanoseconds, math.MaxUint64-d.First)
	}
	return t.nanoseconds
}
