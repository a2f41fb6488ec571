package jitconv

import (
	"bytes"
	"fmt"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/dump/resolve"
	"github.com/jitconv/jitconv/jitconv/internal/dump/timeline"
)

// A Snapshot is the code that was in memory at one time.
type Snapshot struct {
	dump   *Dump
	moment uint64
}

// At returns the snapshot at t. Only jitdumps and OProfile dumps have times. The
// first call indexes the dump, and later ones cost next to nothing.
func (d *Dump) At(t Time) (snapshot *Snapshot, err error) {
	err = d.use(func() error {
		moment, err := d.momentOf(t)
		if err == nil {
			snapshot = &Snapshot{d, moment}
		}
		return err
	})
	return snapshot, err
}

// LookupAt is [Snapshot.Lookup] at time t. Calls may come in any order of time,
// and each costs about the logarithm of the dump's size.
func (d *Dump) LookupAt(addr Address, t Time) (location *Location, err error) {
	err = d.use(func() error {
		moment, err := d.momentOf(t)
		if err != nil {
			return err
		}
		if i, found := d.index.At(uint64(addr), moment); found {
			region := &d.file.Regions[i]
			location = d.locate(Symbol{Address(region.Addr), region.Size, d.file.Name(region).Copy()}, region, addr)
		}
		return nil
	})
	return location, err
}

// momentOf returns t on the dump's clock, and readies the index.
func (d *Dump) momentOf(t Time) (uint64, error) {
	if err := d.needTimes(); err != nil {
		return 0, err
	}
	if d.index == nil {
		d.index = timeline.NewIndex(d.file.Dump)
	}
	moment, first := dump.Moment(t).From(d.file.First), d.file.First
	if moment < first && first-moment > timeline.Grace && !d.warnedOfEarlyTime {
		d.warnedOfEarlyTime = true
		d.file.Warnings.Add(diag.KindClock, diag.Place{}, fmt.Sprintf(
			"%s is before its first record, at %s; +%[1]ss counts from that record", t, dump.FormatTime(first)))
	}
	return moment, nil
}

func (d *Dump) needTimes() error {
	if d.file.Format.Timed() {
		return nil
	}
	return diag.InFile(d.file.Path, diag.Errorf(ErrNoTimes, "it has no times; only a jitdump or an OProfile dump can answer for a moment"))
}

// Lookup returns the newest code loaded at addr, or failing that the code loaded
// there within the next 10 ms, since runtimes log a little late. It returns nil
// if there is none.
func (s *Snapshot) Lookup(addr Address) (*Location, error) {
	return s.dump.LookupAt(addr, ClockTime(s.moment))
}

// Code returns the bytes of the symbol that Lookup finds at addr. It returns nil
// if there is none, or if the dump lacks them.
func (s *Snapshot) Code(addr Address) (code []byte, err error) {
	err = s.dump.use(func() error {
		if i, found := s.dump.index.At(uint64(addr), s.moment); found {
			region := &s.dump.file.Regions[i]
			code = bytes.Clone(s.dump.file.Code(region, region.Range()))
		}
		return nil
	})
	return code, err
}

// Lifetime returns that of the symbol that Lookup finds at addr, or a zero one.
func (s *Snapshot) Lifetime(addr Address) (lifetime Lifetime, err error) {
	err = s.dump.use(func() error {
		if i, found := s.dump.index.At(uint64(addr), s.moment); found {
			lifetime = s.dump.lifetimeOf(i)
		}
		return nil
	})
	return lifetime, err
}

// A Lifetime is the time for which a function was whole in memory.
type Lifetime struct {
	Loaded Time `json:"loaded,omitzero"`
	// Ended is when it was unloaded, moved away or first overwritten. It is zero
	// if the dump ends before that.
	Ended Time `json:"ended,omitzero"`
}

func (d *Dump) lifetimeOf(region int) Lifetime {
	if d.deaths == nil {
		d.deaths = resolve.Deaths(d.file.Dump)
	}
	lifetime := Lifetime{Loaded: ClockTime(d.file.Regions[region].Time)}
	if death := d.deaths[region]; death != resolve.Never {
		lifetime.Ended = ClockTime(death)
	}
	return lifetime
}
