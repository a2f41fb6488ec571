package perfdata

// An Attr says what an event is to sample. Its times are on the monotonic clock.
type Attr struct {
	Type   uint32
	Config uint64
	// Frequency is in samples a second. If it is 0, each occurrence is sampled, if any is.
	Frequency uint64
	// IsCounter is set for an event that takes no samples.
	IsCounter bool
	// IsOff is set for an event that waits to be enabled.
	IsOff bool

	ExcludeUser, ExcludeKernel bool
	// Inherit follows new threads and processes, and AtExec waits for the first exec.
	Inherit, AtExec bool
	// OnlyThreads keeps Inherit from following new processes.
	OnlyThreads bool
	// CountsLosses has a read of the event also give the number of records that were dropped.
	CountsLosses bool
	// Tracks adds the records of mappings and tasks, BuildIDs puts those in the mappings,
	// and Switches adds the records of context switches.
	Tracks, BuildIDs, Switches bool

	WithCPU bool
	// Registers is a mask of the user's, and StackBytes how much of the user's stack to copy.
	Registers  uint64
	StackBytes uint32
	// NoUserChain leaves the kernel's call chain without its part in user space.
	NoUserChain bool
	// WakeAt is how many bytes in its buffer wake a reader.
	WakeAt uint32
}

// Offsets in perf_event_attr, and bits of its flags.
const (
	minAttrSize = 64

	attrConfigAt     = 8
	attrPeriodAt     = 16
	attrSampleTypeAt = 24
	attrReadFormatAt = 32
	attrFlagsAt      = 40
	attrWakeAt       = 48
	attrBranchTypeAt = 72
	attrUserRegsAt   = 80
	attrUserStackAt  = 88
	attrClockAt      = 92
	attrKnownSize    = 96
	attrMaxStackAt   = 108
	// attrSize is one that every perf since 5.13 knows.
	attrSize = 128

	flagDisabled      = 1 << 0
	flagInherit       = 1 << 1
	flagExcludeUser   = 1 << 4
	flagExcludeKernel = 1 << 5
	flagExcludeHV     = 1 << 6
	flagMmap          = 1 << 8
	flagComm          = 1 << 9
	flagFrequency     = 1 << 10
	flagEnableOnExec  = 1 << 12
	flagTask          = 1 << 13
	flagWatermark     = 1 << 14
	flagSampleIDAll   = 1 << 18
	flagNoKernelChain = 1 << 21
	flagNoUserChain   = 1 << 22
	flagMmap2         = 1 << 23
	flagCommExec      = 1 << 24
	flagUseClock      = 1 << 25
	flagSwitches      = 1 << 26
	flagBuildID       = 1 << 34
	flagOnlyThreads   = 1 << 35
)

func bitsIf(wanted bool, bits uint64) uint64 {
	if wanted {
		return bits
	}
	return 0
}

// Bytes returns a as the kernel takes it, and as a recording stores it.
func (a Attr) Bytes() []byte {
	flags := flagUseClock | flagSampleIDAll | flagExcludeHV |
		bitsIf(a.Frequency > 0, flagFrequency) |
		bitsIf(a.ExcludeUser, flagExcludeUser) |
		bitsIf(a.ExcludeKernel, flagExcludeKernel|flagNoKernelChain) |
		bitsIf(a.Inherit, flagInherit) |
		bitsIf(a.OnlyThreads, flagOnlyThreads) |
		bitsIf(a.IsOff, flagDisabled) |
		bitsIf(a.AtExec, flagDisabled|flagEnableOnExec) |
		bitsIf(a.Tracks, flagMmap|flagMmap2|flagComm|flagCommExec|flagTask) |
		bitsIf(a.BuildIDs, flagBuildID) |
		bitsIf(a.Switches, flagSwitches) |
		bitsIf(a.NoUserChain, flagNoUserChain) |
		bitsIf(a.WakeAt > 0, flagWatermark)
	fields := sampleIdentifier | sampleIP | sampleTID | sampleTime | samplePeriod | sampleCallChain |
		bitsIf(a.WithCPU, sampleCPU) |
		bitsIf(a.Registers != 0, sampleUserRegs) |
		bitsIf(a.StackBytes != 0, sampleUserStack)
	b := make([]byte, attrSize)
	order.PutUint32(b, a.Type)
	order.PutUint32(b[4:], attrSize)
	order.PutUint64(b[attrConfigAt:], a.Config)
	order.PutUint64(b[attrPeriodAt:], bitsIf(!a.IsCounter, max(a.Frequency, 1)))
	order.PutUint64(b[attrSampleTypeAt:], fields)
	order.PutUint64(b[attrReadFormatAt:], bitsIf(a.CountsLosses, readLost))
	order.PutUint64(b[attrFlagsAt:], flags)
	order.PutUint32(b[attrWakeAt:], a.WakeAt)
	order.PutUint64(b[attrUserRegsAt:], a.Registers)
	order.PutUint32(b[attrUserStackAt:], a.StackBytes)
	order.PutUint32(b[attrClockAt:], clockMonotonic)
	return b
}
