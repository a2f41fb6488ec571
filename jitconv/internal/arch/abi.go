package arch

import "math/bits"

// A Register is a register by its DWARF number.
type Register uint8

const (
	// Registers is how many are followed: the general ones, the program counter, and one more.
	Registers = 34
	// VectorLength is that one. It holds AArch64's VG, by which frames with scalable vectors are measured.
	VectorLength Register = 33
	// VectorLengthNumber is what DWARF and perf call it.
	VectorLengthNumber = 46
	// NoRegister stands for one that a machine lacks, or that is not followed.
	NoRegister Register = 255
)

// An ABI says how a machine's code uses its stack.
type ABI struct {
	// Sampled gives the register for each bit of perf's mask.
	Sampled []Register
	// Link gets the return address of a call. Where there is none, calls push it.
	PC, SP, FP, Link Register
	// Preserved has a bit for each register that a callee hands back unchanged.
	Preserved uint64
	// AddressMask clears a return address of its mode bit.
	AddressMask uint64
	// Signs is set if the bits that the address space does not need may hold a signature.
	Signs bool
	// Record is where most compilers put the frame record.
	Record      FrameRecord
	Trampolines []Trampoline
	PLT         PLT
}

// MaskFor returns what makes a return address a plain one, given one from the top of the
// address space, where the loader and the libraries are. Kernels differ in how large that is.
func (abi *ABI) MaskFor(high uint64) uint64 {
	const fewestBits, usualBits = 36, 48
	switch width := bits.Len64(high); {
	case !abi.Signs:
		return abi.AddressMask
	case width < fewestBits: // so that is not from the top
		return 1<<usualBits - 1
	default:
		return 1<<width - 1
	}
}

// A PLT is the layout of the stubs through which a file calls other files.
type PLT struct {
	HeaderSize, EntrySize uint64
	// Relocations lists the types of relocation that have a stub each.
	Relocations []uint32
}

// A FrameRecord is the caller's frame pointer, and the return address in the word above.
type FrameRecord struct {
	// Offset is where it lies, from the frame pointer.
	Offset int64
	// Floats is set if it may lie anywhere in its frame, and not only at the top.
	Floats bool
}

// A Trampoline is the code that a signal handler returns to.
type Trampoline struct {
	Code string
	// Saved lists the interrupted registers, which lie from SavedAt on above the
	// stack pointer.
	SavedAt int64
	Saved   []Register
}

// run returns the registers from first to last.
func run(first, last Register) (registers []Register) {
	for r := first; r <= last; r++ {
		registers = append(registers, r)
	}
	return registers
}

func maskOf(registers ...Register) (mask uint64) {
	for _, r := range registers {
		mask |= 1 << r
	}
	return mask
}
