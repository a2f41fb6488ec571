package diag

import "slices"

// A Kind is the stable name of a kind of warning. docs/warnings.md lists them.
type Kind string

// Damage and oddities in dumps and maps.
const (
	KindCutShort      Kind = "cut-short"
	KindTrailingZeros Kind = "trailing-zeros"
	KindDamaged       Kind = "damaged"
	KindRepeated      Kind = "repeated-records"
	KindUnknownRecord Kind = "unknown-record"
	KindAfterClose    Kind = "records-after-close"
	KindSeveralPIDs   Kind = "several-pids"
	KindRepeatedIndex Kind = "repeated-index"
	KindTimeOrder     Kind = "time-order"
	KindOrphanMove    Kind = "orphan-move"
	KindZeroSize      Kind = "zero-size"
	KindEmptyName     Kind = "empty-name"
	KindNameLimit     Kind = "name-limit"
	KindAddressRange  Kind = "address-range"
	KindVersion       Kind = "unknown-version"
	KindHeaderSize    Kind = "header-size"
	KindFlags         Kind = "unknown-flags"
	KindMachine       Kind = "unknown-machine"
	KindLineRecord    Kind = "line-record"
	KindLineFile      Kind = "line-file-name"
	KindLineAddress   Kind = "line-address"
	KindUnwind        Kind = "unwind-data"
	KindSplitName     Kind = "split-name"
	KindBadLine       Kind = "bad-line"
	KindCompression   Kind = "compression"
)

// Limits of the output.
const (
	KindNoCode       Kind = "code-left-out"
	KindNoTimes      Kind = "no-times"
	KindOutputFormat Kind = "output-format"
	KindDumpKept     Kind = "dump-kept"
	KindDumpInUse    Kind = "dump-locked"
	KindSkipped      Kind = "skipped-file"
)

// Problems with a recording, and with naming its samples.
const (
	KindUnfinished      Kind = "unfinished-recording"
	KindFeatureLost     Kind = "feature-lost"
	KindOutOfOrder      Kind = "out-of-order"
	KindClock           Kind = "clock"
	KindNotFound        Kind = "dump-not-found"
	KindAmbiguous       Kind = "several-dumps"
	KindLeftover        Kind = "leftover"
	KindUnreadable      Kind = "unreadable"
	KindUnusedSymbols   Kind = "unused-symbols"
	KindUncertain       Kind = "uncertain-samples"
	KindUnnamed         Kind = "unnamed-samples"
	KindCallChains      Kind = "no-call-chains"
	KindOwner           Kind = "other-owner"
	KindSourceMap       Kind = "source-map"
	KindLost            Kind = "lost-samples"
	KindThrottled       Kind = "throttled"
	KindMissingTime     Kind = "missing-time"
	KindEmbeddedSymbols Kind = "embedded-symbols"
	KindOtherEvents     Kind = "other-events"
	KindCutStacks       Kind = "cut-stacks"
	KindStacksKept      Kind = "stacks-kept"
	KindNativeSymbols   Kind = "native-symbols"
	KindBuildID         Kind = "build-id-mismatch"
	KindKernelSymbols   Kind = "kernel-symbols"
	KindBuildIDCache    Kind = "build-id-cache"
	KindRecord          Kind = "record"
)

// isRepaired reports whether problems of a kind cost nothing that a user could get back.
func (k Kind) isRepaired() bool {
	return slices.Contains([]Kind{
		KindTrailingZeros, KindRepeated, KindAfterClose, KindSeveralPIDs, KindRepeatedIndex, KindTimeOrder,
		KindZeroSize, KindEmptyName, KindHeaderSize, KindFlags, KindLineFile, KindLineAddress, KindSplitName,
	}, k)
}
