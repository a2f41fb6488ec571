package dump

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// A Moment is a time that a user has given. The zero value is none.
type Moment struct {
	nanoseconds   uint64
	relative, set bool
}

// At returns the moment at which a clock reads so many nanoseconds.
func At(nanoseconds uint64) Moment { return Moment{nanoseconds: nanoseconds, set: true} }

// After returns the moment d after a start that is not yet known.
func After(d time.Duration) Moment {
	return Moment{nanoseconds: uint64(max(d, 0)), relative: true, set: true}
}

// IsZero reports whether m is no moment.
func (m Moment) IsZero() bool { return !m.set }

// From returns m on a clock, given that start.
func (m Moment) From(start uint64) uint64 {
	if m.relative {
		return start + min(m.nanoseconds, math.MaxUint64-start)
	}
	return m.nanoseconds
}

// String returns m in the form that ParseMoment reads.
func (m Moment) String() string {
	switch {
	case !m.set:
		return ""
	case m.relative:
		return "+" + FormatTime(m.nanoseconds) + "s"
	}
	return FormatTime(m.nanoseconds)
}

// ParseMoment reads seconds on a clock, or a distance from the start such as "+2.5s".
func ParseMoment(text string) (Moment, error) {
	number, relative := strings.CutPrefix(text, "+")
	if d, err := time.ParseDuration(number); relative && err == nil && d >= 0 {
		return After(d), nil
	}
	// A float64 could not tell the nanoseconds of a time since 1970.
	whole, fraction, _ := strings.Cut(strings.TrimSuffix(strings.TrimSuffix(number, ":"), "s"), ".")
	const digits = 9
	nanoseconds, err := strconv.ParseUint(whole+(fraction + "000000000")[:digits], 10, 64)
	if err != nil || whole+fraction == "" || len(fraction) > digits {
		return Moment{}, fmt.Errorf("%q is not a time: give seconds on the dump's clock, such as 462.7123, or +2.5s from its first record", text)
	}
	return Moment{nanoseconds: nanoseconds, relative: relative, set: true}, nil
}
