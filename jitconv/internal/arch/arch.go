// Package arch describes the machines that jitconv knows, one row each.
package arch

import (
	"cmp"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
	"runtime"
	"slices"
	"strings"

	"github.com/jitconv/jitconv/elfwriter"
)

// A Machine is a processor, with its word size and byte order.
type Machine struct {
	Name string
	// Aliases are Go's, uname's and BFD's names for it.
	Aliases []string
	Target  elfwriter.Target
	// PC is the bit of the program counter in perf's mask of registers.
	PC int
	// ModeBit is set in the address of a function to pick its instruction set,
	// and is no part of that address.
	ModeBit uint64
	// ABI is nil for a machine whose stacks jitconv does not unwind.
	ABI *ABI
}

// WordSize returns the size of an address in bytes.
func (m *Machine) WordSize() int {
	if m.Target.Class == elf.ELFCLASS32 {
		return 4
	}
	return 8
}

// Wrap cuts the result of a sum down to a word.
func (m *Machine) Wrap(value uint64) uint64 { return value & (math.MaxUint64 >> (64 - 8*m.WordSize())) }

// Uint returns the integer in b, which has 1, 2, 4 or 8 bytes.
func (m *Machine) Uint(b []byte) uint64 {
	var word [8]byte
	if m.Target.Data == elf.ELFDATA2MSB {
		copy(word[8-len(b):], b)
		return binary.BigEndian.Uint64(word[:])
	}
	copy(word[:], b)
	return binary.LittleEndian.Uint64(word[:])
}

// IsThumb tells ARM's two instruction sets apart, since no dump says which its code
// is in. Most A32 instructions start with the condition "always", and a Thumb
// function has its own kinds of push or return.
func (m *Machine) IsThumb(code []byte) bool {
	const sample, always = 16, 0xe
	if m.ModeBit == 0 || len(code) == 0 {
		return false
	}
	words, unconditional := min(len(code)/4, sample), 0
	for i := range words {
		if m.Uint(code[4*i:][:4])>>28 == always {
			unconditional++
		}
	}
	if 2*unconditional > words {
		return false
	}
	for at := 0; at+2 <= len(code); at += 2 {
		const pushLink, widePush, popPC, returnByLink = 0xb5, 0xe92d, 0xbd, 0x4770
		if half := m.Uint(code[at : at+2]); half>>8 == pushLink || half == widePush || half>>8 == popPC || half == returnByLink {
			return true
		}
	}
	return false
}

// A ByteOrder reads, writes and appends integers.
type ByteOrder interface {
	binary.ByteOrder
	binary.AppendByteOrder
}

// ByteOrder returns the order of the bytes in a word.
func (m *Machine) ByteOrder() ByteOrder {
	if m.Target.Data == elf.ELFDATA2MSB {
		return binary.BigEndian
	}
	return binary.LittleEndian
}

// find returns the first machine that matches, or nil.
func find(matches func(*Machine) bool) *Machine {
	if i := slices.IndexFunc(machines, matches); i >= 0 {
		return machines[i]
	}
	return nil
}

// Named returns the machine with the given name or alias, or nil.
func Named(name string) *Machine {
	name = strings.ToLower(name)
	return find(func(m *Machine) bool { return name == m.Name || slices.Contains(m.Aliases, name) })
}

// Parse is Named for a name that the user gave.
func Parse(name string) (elfwriter.Target, error) {
	if m := Named(name); m != nil {
		return m.Target, nil
	}
	var known []string
	for _, m := range machines {
		known = append(known, m.Name)
	}
	return elfwriter.Target{}, fmt.Errorf("unknown machine %q: use one of %s", name, strings.Join(known, ", "))
}

// Of returns the machine of an ELF target. An unlisted one is named by its number.
func Of(t elfwriter.Target) *Machine {
	if m := find(func(m *Machine) bool { return m.Target == t }); m != nil {
		return m
	}
	return &Machine{Name: t.Machine.String(), Target: t, PC: -1}
}

// TargetFor completes a machine number and a byte order with a class. A
// machine that it does not know is taken to be 64-bit.
func TargetFor(number elf.Machine, data elf.Data) (t elfwriter.Target, known bool) {
	if m := find(func(m *Machine) bool { return m.Target.Machine == number }); m != nil {
		return elfwriter.Target{Class: m.Target.Class, Data: data, Machine: number}, true
	}
	return elfwriter.Target{Class: elf.ELFCLASS64, Data: data, Machine: number}, false
}

// WithSampled returns the machine on which perf samples the registers in mask for
// unwinding, or nil. The mask tells the machine of a recording that has lost its header.
func WithSampled(mask uint64) *Machine {
	return find(func(m *Machine) bool { return m.ABI != nil && len(m.ABI.Sampled) == bits.Len64(mask) })
}

// Host returns this machine, or x86-64 on an unlisted one.
func Host() *Machine { return cmp.Or(Named(runtime.GOARCH), machines[0]) }
