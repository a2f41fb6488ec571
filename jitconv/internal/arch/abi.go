package arch

// A Register is a register by its DWARF number.
type Register uint8

const (
	// Registers is how many are followed: the general ones, and the program counter.
	Registers = 33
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
	// AddressMask clears a return address of its signature and its mode bit.
	AddressMask uint64
	// Record is where most compilers put the frame record.
	Record      FrameRecord
	Trampolines []Trampoline
	PLT         PLT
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
