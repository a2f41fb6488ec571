package perfdata

// jitconv record stores time that has no stack as samples at made-up addresses. It names those
// addresses as the kernel names a BPF program, so perf shows the names too.

// A Gap is the cause of some time without a stack, or 0.
type Gap uint8

const (
	// GapInKernel is time in a kernel that does not let the user sample it.
	GapInKernel Gap = 1 + iota
	// GapTooShort is the time of threads that have ended, or left the processor, before a sample was due.
	GapTooShort
	// GapLost is the time of samples that the kernel has dropped.
	GapLost
	// GapStarved is a wait for a processor. It lies above the stack at which the thread was preempted.
	GapStarved
	// GapExits is the time that the kernel has taken to dismantle a process's children.
	GapExits

	// Gaps is one more than the last cause.
	Gaps
)

// Name returns that of the gap's frame.
func (g Gap) Name() string {
	return [Gaps]string{
		GapInKernel: "[in the kernel]", GapTooShort: "[too short to sample]", GapLost: "[lost samples]",
		GapStarved: "[waiting for a processor]", GapExits: "[exits of children]",
	}[g]
}

// firstGap is an address that neither the kernel nor a program can have.
const firstGap, gapSize = 0x7fff_ffff_ffff_0000, 16

func (g Gap) addr() uint64 { return firstGap + gapSize*uint64(g) }

// GapAt returns the gap whose frame has an address, or 0.
func GapAt(addr uint64) Gap {
	if index := (addr - firstGap) / gapSize; index < uint64(Gaps) {
		return Gap(index)
	}
	return 0
}

// Gap returns the gap that the sample stands for, or 0.
func (s *Sample) Gap() Gap {
	if s.ip == nil {
		return 0
	}
	return GapAt(u64(s.ip, 0))
}

// NameGaps adds the records that name the frames of gaps.
func (w *Writer) NameGaps() {
	const generatedByKernel = 2 // PERF_RECORD_KSYMBOL_TYPE_OOL, for which perf looks for no BPF program
	for g := GapInKernel; g < Gaps; g++ {
		b, start := openRecord(w.buffer, RecordKernelSymbol, 0)
		b = order.AppendUint32(order.AppendUint64(b, g.addr()), gapSize)
		b = appendPadded(order.AppendUint32(b, generatedByKernel), g.Name(), 8)
		w.buffer = w.header.Events[0].closeWith(b, start, Origin{})
	}
}

// Under returns the chain with a gap's frame in place of its frames in the kernel.
func (c Chain) Under(g Gap) Chain {
	words := order.AppendUint64(order.AppendUint64(nil, contextKernel), g.addr())
	for at := 0; at < len(c.Words); at += 8 {
		if u64(c.Words, at) == ContextUser {
			words = append(words, c.Words[at:]...)
			break
		}
	}
	return Chain{Mode: ModeKernel, IP: g.addr(), Words: words}
}
