package procs_test

import (
	"bytes"
	"cmp"
	"math"
	"testing"

	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
	"github.com/jitconv/jitconv/jitconv/internal/recording/procs"
	"github.com/jitconv/jitconv/jitconv/internal/testing/dumptest"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

// follow makes both passes, and calls atSample with the process of each sample.
func follow(t *testing.T, r *dumptest.Recording, atSample func(*procs.Process)) *procs.Tracker {
	f, err := perfdata.Open(t.Context(), files.Input{Reader: bytes.NewReader(r.Bytes())})
	Check(t, err)
	defer f.Close()
	tracker := procs.Survey(func(yield func(*perfdata.Record) bool) {
		Check(t, f.Walk(t.Context(), func(r *perfdata.Record) error {
			if procs.Concerns(r.Type) {
				yield(r)
			}
			return nil
		}))
	})
	Check(t, f.Walk(t.Context(), func(r *perfdata.Record) error {
		var s perfdata.Sample
		if procs.Concerns(r.Type) {
			tracker.Follow(r)
		} else if r.DecodeSample(&s) {
			atSample(tracker.Running(s.PID))
		}
		return nil
	}))
	return tracker
}

func TestMemoryAcrossForkExecAndExit(t *testing.T) {
	r := dumptest.NewRecording()
	r.Exec(1, 7, "sh")
	r.Map(2, 7, 0x1000, 0x1000, "/bin/sh")
	r.Fork(3, 8, 7)
	r.Map(4, 7, 0x1000, 0x1000, "//anon")
	r.Sample(5, 7, 0)
	r.Sample(5, 8, 0)
	r.Exit(6, 7)
	r.Sample(7, 7, 0)
	r.Exec(8, 8, "node")
	r.Sample(9, 8, 0)

	var seen []string
	tracker := follow(t, r, func(p *procs.Process) {
		seen = append(seen, p.String()+" "+cmp.Or(p.Memory.At(0x1800), new(perfdata.Mapping)).Path)
	})
	Equal(t, "mappings", seen, []string{"pid 7 (sh) //anon", "pid 8 (sh) /bin/sh", "pid 7 (sh) ", "pid 8 (node) "})

	var lives [][3]uint64
	for _, p := range tracker.All {
		lives = append(lives, [3]uint64{p.Start, p.End, p.LastExit})
	}
	Equal(t, "lives", lives, [][3]uint64{{1, 6, 8}, {3, 8, 8}, {8, 0, math.MaxUint64}})
}

func TestLineageReachesPastChildrenThatMappedNothing(t *testing.T) {
	r := dumptest.NewRecording()
	r.Exec(1, 7, "vm")
	r.Map(2, 7, 0x1000, 0x1000, "//anon")
	r.Fork(3, 8, 7)
	r.Fork(4, 9, 8)
	r.Exec(5, 10, "other")
	all := follow(t, r, nil).All
	Equal(t, "grandchild", all[2].EverAnonymous(0x1000), true)
	Equal(t, "stranger", all[3].EverAnonymous(0x1000), false)
}
