package hotspot

import (
	"regexp"

	"github.com/jitconv/jitconv/jitconv/internal/remote"
)

// A JVM frees methods only when it unloads classes. From JDK 20 on, it frees compiled code only in
// a collection that marks the whole heap. Its PerfData, which jstat shows, count both.
var countsFrees = regexp.MustCompile(`^(java\.cls\.unloadedClasses|sun\.gc\.collector\.[1-9]\.invocations)$`)

// A counterLayout leads to the PerfData (perfMemory.hpp), and to the heap's count of all collections.
type counterLayout struct {
	prologue, firstEntry, entries field
	length, name, value           field
	heap, collections             field
}

func newCounterLayout(t *tables) counterLayout {
	return counterLayout{
		prologue:    t.optional("PerfMemory::_prologue"),
		firstEntry:  t.optional("PerfDataPrologue::entry_offset"),
		entries:     t.optional("PerfDataPrologue::num_entries"),
		length:      t.optional("PerfDataEntry::entry_length"),
		name:        t.optional("PerfDataEntry::name_offset"),
		value:       t.optional("PerfDataEntry::data_offset"),
		heap:        t.field("Universe::_collectedHeap"),
		collections: t.field("CollectedHeap::_total_collections"),
	}
}

// unloadings counts the occasions on which a JVM may have freed code.
type unloadings struct {
	vm *jvm
	// counters holds the addresses of those that matter, among the first so many entries of the PerfData.
	counters []uint64
	entries  uint64
	batch    remote.Batch
}

// count returns 0 once the JVM has ended.
func (u *unloadings) count() (sum uint64) {
	l, r := &u.vm.layout.counters, u.vm.reader()
	if prologue := r.Number(u.vm.base, l.prologue); prologue != 0 {
		u.findCounters(prologue, r.Number(prologue, l.entries))
	}
	if len(u.counters) == 0 { // as with -XX:-UsePerfData, where any collection must count
		return r.Number(r.Number(u.vm.base, l.heap), l.collections)
	}
	for _, counter := range u.counters {
		u.batch.Add(counter, wordSize)
	}
	for _, piece := range u.batch.Read(u.vm.memory) {
		sum += remote.Word(0).In(piece.Data)
	}
	return sum
}

// findCounters looks again whenever there are more entries. A JVM adds them while it starts.
func (u *unloadings) findCounters(prologue, entries uint64) {
	const most = 1 << 12
	if entries == u.entries {
		return
	}
	l, r := &u.vm.layout.counters, u.vm.cachingReader()
	u.counters, u.entries = nil, entries
	entry := prologue + r.Number(prologue, l.firstEntry)
	for range min(entries, most) {
		if countsFrees.MatchString(r.Text(entry + r.Number(entry, l.name))) {
			u.counters = append(u.counters, entry+r.Number(entry, l.value))
		}
		entry += r.Number(entry, l.length)
	}
}
