package jitconv_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/jitconv/jitconv/jitconv"
	"github.com/jitconv/jitconv/jitconv/internal/testing/dumptest"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

// A load is what the model knows of a function.
type load struct{ addr, size, time, unloaded uint64 }

// scanLoads names addr at a time by looking at every load, in time order.
func scanLoads(loads []load, addr, time uint64) string {
	loaded, imminent := "", ""
	for i, l := range loads {
		switch name := strconv.Itoa(i); {
		case addr-l.addr >= l.size:
		case l.time <= time && l.unloaded != 0 && l.unloaded <= time:
			loaded = ""
		case l.time <= time:
			loaded = name
		case l.time <= time+10*millisecond:
			imminent = cmp.Or(imminent, name)
		}
	}
	return cmp.Or(loaded, imminent)
}

func TestLookupAtAgreesWithAScan(t *testing.T) {
	const space = 100
	ctx := t.Context()
	Property(t, 100, func(t *rapid.T) {
		upTo := func(n uint64) uint64 { return rapid.Uint64Range(0, n).Draw(t, "n") }
		jitdump, oprofile, tick := dumptest.NewJitdump(1), dumptest.NewOProfile(), uint64(4*millisecond)
		data := &jitdump.Data
		if rapid.Bool().Draw(t, "oprofile") {
			data, tick = &oprofile.Data, second
		}
		var loads []load
		now := uint64(second)
		for i := range upTo(50) {
			now += upTo(1) * tick
			l := load{addr: heap + upTo(space), size: 1 + upTo(space), time: now}
			jitdump.Load(l.time, l.addr, l.size, fmt.Sprint(i))
			oprofile.Load(l.time/second, l.addr, l.size, fmt.Sprint(i))
			if tick == second && upTo(2) == 0 {
				l.unloaded = now + upTo(3)*second
				oprofile.Unload(l.unloaded/second, l.addr)
			}
			loads = append(loads, l)
		}
		dump, err := jitconv.Open(ctx, fromBytes(*data))
		Check(t, err)
		defer dump.Close()
		for range 100 {
			addr, time := heap+upTo(2*space), second-tick+upTo(60)*tick/2
			location, err := dump.LookupAt(jitconv.Address(addr), jitconv.ClockTime(time))
			Check(t, err)
			Equal(t, fmt.Sprintf("%#x at %d", addr, time), cmp.Or(location, new(jitconv.Location)).Symbol.Name, scanLoads(loads, addr, time))
		}
	})
}

// reusingDump has "old" from 1 s, and "new" over its second half from 2 s.
func reusingDump(t *testing.T) *jitconv.Dump {
	d := dumptest.NewJitdump(1)
	d.Load(second, heap, 0x20, "old")
	d.Load(2*second, heap+0x10, 0x10, "new")
	d.Close(9 * second)
	return openDump(t, fromBytes(d.Data))
}

func TestCodeAndLifetime(t *testing.T) {
	type view interface {
		Code(jitconv.Address) ([]byte, error)
		Lifetime(jitconv.Address) (jitconv.Lifetime, error)
	}
	expect := func(v view, addr jitconv.Address, wantCode []byte, wantLifetime string) {
		t.Helper()
		code, err := v.Code(addr)
		Check(t, err)
		Equal(t, "code", code, wantCode)
		lifetime, err := v.Lifetime(addr)
		Check(t, err)
		Equal(t, "lifetime", fmt.Sprint(lifetime.Loaded, " to ", lifetime.Ended), wantLifetime)
	}
	dump := reusingDump(t)
	table := tableOf(t, dump)
	expect(table, heap, dumptest.Code("old", 0x10), "1 to 2")
	expect(table, heap+0x10, dumptest.Code("new", 0x10), "2 to ")
	expect(table, 0, nil, " to ")
	snapshot, err := dump.At(jitconv.ClockTime(second))
	Check(t, err)
	expect(snapshot, heap+0x10, dumptest.Code("old", 0x20), "1 to 2")
}

func TestIteratorsMayUseAndCloseTheirDump(t *testing.T) {
	dump := reusingDump(t)
	table := tableOf(t, dump)
	var names []string
	for symbol, err := range table.All() {
		Check(t, err)
		names = append(names, symbol.Name)
		break
	}
	for record, err := range dump.AllRecords(t.Context()) {
		Check(t, err)
		if record.Name == "old" {
			location, err := table.Lookup(record.Address + 0x10)
			Check(t, err)
			names = append(names, location.Symbol.Name)
			Check(t, dump.Close())
		}
		names = append(names, record.Type)
	}
	Equal(t, "names", names, []string{"old#0", "new%87", "load", "load", "close"})

	_, err := dump.At(jitconv.ClockTime(second))
	Equal(t, "At after Close", errors.Is(err, fs.ErrClosed), true)
	var last error
	for _, last = range table.All() {
	}
	Equal(t, "All after Close", errors.Is(last, fs.ErrClosed), true)
}

func TestTimesSurviveJSON(t *testing.T) {
	want := []jitconv.Time{{}, jitconv.ClockTime(0), jitconv.ClockTime(1500), jitconv.AfterFirstRecord(time.Second)}
	encoded, err := json.Marshal(want)
	Check(t, err)
	var got []jitconv.Time
	Check(t, json.Unmarshal(encoded, &got))
	Equal(t, "the same", slices.Equal(got, want), true)
}

func TestErrorsHaveAClassAndAPlace(t *testing.T) {
	for _, c := range []struct {
		data   []byte
		class  error
		offset int64
	}{
		{[]byte("hello"), jitconv.ErrFormat, 0},
		{dumptest.NewJitdump(1).Data[:30], jitconv.ErrDamaged, 30},
		{dumptest.NewJitdump(1).Data, jitconv.ErrNoSymbols, 0},
	} {
		_, err := jitconv.Convert(t.Context(), fromBytes(c.data), jitconv.Output{Writer: io.Discard}, jitconv.ConvertOptions{})
		located, _ := errors.AsType[*jitconv.FileError](err)
		if !errors.Is(err, c.class) || errors.Is(err, jitconv.ErrLimit) || located == nil || located.File != "input" || located.Offset != c.offset {
			t.Errorf("got %v, want %q at offset %d", err, c.class, c.offset)
		}
	}
}

// BenchmarkLookupAt asks a million questions of a million loads, index included.
func BenchmarkLookupAt(b *testing.B) {
	const n = 1_000_000
	for _, shape := range dumptest.Shapes() {
		b.Run(shape, func(b *testing.B) {
			path := NewDir(b).Write("1.dump", dumptest.Shaped(shape, n))
			var loads []load
			dump, err := jitconv.Open(b.Context(), fromPath(path))
			Check(b, err)
			for record, err := range dump.AllRecords(b.Context()) {
				Check(b, err)
				if record.Type == "load" {
					loads = append(loads, load{addr: uint64(record.Address), time: record.Time.Nanoseconds()})
				}
			}
			dump.Close()
			questions, random := make([]load, n), rand.New(rand.NewPCG(1, 1))
			for i := range questions {
				questions[i] = load{addr: loads[random.IntN(n)].addr + 8, time: loads[random.IntN(n)].time}
			}
			b.ReportAllocs()
			for b.Loop() {
				dump, err := jitconv.Open(b.Context(), fromPath(path))
				Check(b, err)
				for _, q := range questions {
					if _, err := dump.LookupAt(jitconv.Address(q.addr), jitconv.ClockTime(q.time)); err != nil {
						b.Fatal(err)
					}
				}
				dump.Close()
			}
		})
	}
}
