package proc

import (
	"debug/elf"
	"fmt"
	"os"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// ReadOwnVariable reads an array of words in this process, by the name of its symbol.
func ReadOwnVariable(name string, words []uintptr) error {
	executable, err := elf.Open("/proc/self/exe")
	if err != nil {
		return err
	}
	defer executable.Close()
	symbols, err := executable.Symbols()
	if err != nil {
		return err
	}
	at := slices.IndexFunc(symbols, func(s elf.Symbol) bool { return s.Name == name })
	if at < 0 || executable.Type != elf.ET_EXEC {
		return fmt.Errorf("the address of %s is unknown", name)
	}
	memory, err := os.Open("/proc/self/mem")
	if err != nil {
		return err
	}
	defer memory.Close()
	size := len(words) * int(unsafe.Sizeof(words[0]))
	_, err = memory.ReadAt(unsafe.Slice((*byte)(unsafe.Pointer(&words[0])), size), int64(symbols[at].Value))
	return err
}

// StackAddress returns an address in the main thread's stack, or 0. That stack is at the top of the address space.
func StackAddress() uint64 {
	const randomBytes = 25   // AT_RANDOM points into the stack
	vector, _ := unix.Auxv() // other systems have no auxiliary vector
	for _, entry := range vector {
		if entry[0] == randomBytes {
			return uint64(entry[1])
		}
	}
	return 0
}
