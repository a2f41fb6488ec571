package cpython

import (
	"fmt"
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/live"
	"github.com/jitconv/jitconv/jitconv/internal/remote"
)

// A fact is the offset of a field, or another number from CPython's headers.
// generator/offsets.c says what CPython calls each one.
type fact int

const (
	runtimeInterpreters fact = iota
	interpreterNext
	interpreterThreads

	threadNext
	// threadSerial counts the states that an interpreter has made.
	threadSerial
	// threadHandle is the pthread_t, until 3.10. threadNativeID is the kernel's id, from 3.11 on.
	threadHandle
	threadNativeID
	// threadFrame is the innermost frame. 3.11 and 3.12 have threadLoop instead, which points to the
	// _PyCFrame on the native stack of the innermost loop.
	threadFrame
	threadLoop
	loopFrame
	loopPrevious

	framePrevious
	frameCode
	frameInstruction
	// frameIsEntry is a flag of 3.11. Later versions add a frame for each entry, whose frameOwner is entryOwner.
	frameIsEntry
	frameOwner
	entryOwner
	// frameCopy says which of codeCopies the thread runs, in a free-threaded build.
	frameCopy

	codeName
	codeFile
	codeLines
	codeFirstLine
	// codeInstructions points to a bytes object until 3.10. From then on, the instructions start there.
	codeInstructions
	// codeVersion differs for each code object, from 3.12 on.
	codeVersion
	codeCopies
	copiesStart

	objectType
	objectLength
	typeName
	bytesStart

	textLength
	textState
	textKindBit
	textCompactBit
	textASCIIBit
	textASCIIStart
	textWideStart

	facts
)

type offsets [facts]uint64

// A build is a version of CPython 3, in one of its two forms.
type build struct {
	minor          int
	isFreeThreaded bool
}

func (b build) String() string {
	if b.isFreeThreaded {
		return fmt.Sprintf("3.%d, free-threaded", b.minor)
	}
	return fmt.Sprintf("3.%d", b.minor)
}

// A row is what the headers say of a build.
type row struct {
	fixed offsets
	// exported holds where _Py_DebugOffsets has each other fact. A patch release may change those facts.
	exported offsets
}

// A layout is the facts of one binary.
type layout struct {
	build
	at offsets
	// The sizes cover the fields that are read of a frame, and of a code object.
	frameSize, codeSize uint64
	// tidOffsets are the places at which a C library may keep the kernel's id in what a pthread_t points to.
	tidOffsets []uint64
}

// tidOffsets holds those of glibc and musl, for each machine.
var tidOffsets = map[string][]uint64{"x86-64": {720, 48}, "aarch64": {208, 32}}

// newSymbols holds a function that each version from 3.8 on was the first to export. Py_Version came with 3.11.
var newSymbols = [...]string{"PyConfig_Read", "PyFrame_GetCode", "Py_NewRef"}

const oldestMinor = 8

func learn(p *live.Process) (live.Layout, error) {
	r := &remote.Reader{Memory: p.Memory}
	b, err := buildOf(p, r)
	if err != nil {
		return nil, err
	}
	known, isKnown := table[b]
	if !isKnown || p.Machine.WordSize() != remote.WordSize {
		return nil, fmt.Errorf("jitconv does not know version %s on %s", b, p.Machine.Name)
	}
	l := &layout{build: b, at: known.fixed, tidOffsets: tidOffsets[p.Machine.Name]}
	for f, where := range known.exported {
		if where != 0 {
			l.at[f] = r.Pointer(p.Address(runtimeSymbol) + where)
		}
	}
	const largestOffset = 1 << 20
	if r.Failed || slices.Max(l.at[:]) > largestOffset {
		return nil, fmt.Errorf("%w: the offsets of %s make no sense", live.ErrLayout, b)
	}
	l.frameSize = slices.Max(l.at[framePrevious:frameCopy+1]) + remote.WordSize
	l.codeSize = slices.Max(l.at[codeName:codeCopies+1]) + remote.WordSize
	return l, nil
}

func buildOf(p *live.Process, r *remote.Reader) (build, error) {
	if p.Address(versionSymbol) == 0 {
		return oldBuildOf(p)
	}
	version := r.Pointer(p.Address(versionSymbol)) // as PY_VERSION_HEX
	major, minor, stage := version>>24, int(version>>16&0xff), version>>4&0xf
	const releaseCandidate, firstWithOffsets = 0xc, 13
	switch {
	case major == 0:
		return build{}, live.ErrStarting
	case major != 3:
		return build{}, fmt.Errorf("jitconv does not know version %d.%d", major, minor)
	case stage < releaseCandidate:
		return build{}, fmt.Errorf("jitconv does not know the alpha and beta versions of 3.%d", minor)
	case minor < firstWithOffsets:
		return build{minor: minor}, nil
	}
	const cookie, isFreeThreadedAt = "xdebugpy", 16
	exported := p.Address(runtimeSymbol)
	if string(r.Bytes(exported, uint64(len(cookie)))) != cookie {
		return build{}, fmt.Errorf("%w: 3.%d exports no offsets", live.ErrLayout, minor)
	}
	return build{minor, r.Pointer(exported+isFreeThreadedAt) != 0}, nil
}

func oldBuildOf(p *live.Process) (build, error) {
	for i, symbol := range slices.Backward(newSymbols[:]) {
		if p.Address(symbol) != 0 {
			return build{minor: oldestMinor + i}, nil
		}
	}
	return build{}, fmt.Errorf("jitconv does not know versions before 3.%d", oldestMinor)
}

// word returns a pointer or a size in an object that has been read.
func (l *layout) word(object []byte, f fact) uint64 { return remote.Word(l.at[f]).In(object) }

// small returns a number of fewer bytes.
func (l *layout) small(object []byte, f fact, size uint64) uint64 {
	return remote.Field{Offset: l.at[f], Size: size}.In(object)
}

// has reports whether the version has a field that is never the first of its object.
func (l *layout) has(f fact) bool { return l.at[f] != 0 }
