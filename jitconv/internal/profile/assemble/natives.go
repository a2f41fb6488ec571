package assemble

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/native"
	"github.com/jitconv/jitconv/jitconv/internal/profile"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
	"github.com/jitconv/jitconv/jitconv/internal/recording/replay"
)

// natives collects the frames outside JIT code, to name them file by file.
type natives struct {
	session   *replay.Session
	profile   *profile.Profile
	withLines bool
	warnings  []diag.Warning

	batches  []*batch
	byBinary map[*native.Binary]*batch

	kernel native.Kernel
	// kernelSymbols starts as early as it can: reading kallsyms takes
	// as long as the rest of a small recording.
	kernelSymbols func() (*native.KernelSymbols, error)
	inKernel      []nativeFrame
	// inBPF holds the frames in code that the kernel has named in the recording.
	inBPF []nativeFrame
}

// A batch is the frames in one binary.
type batch struct {
	*native.Binary
	frames []nativeFrame
}

// A nativeFrame is one that waits for its name.
type nativeFrame struct {
	id      profile.FrameID
	caller  bool
	addr    uint64
	mapping *perfdata.Mapping
}

// noteKernel takes the kernel's place from its mapping, if r is that.
func (n *natives) noteKernel(r *perfdata.Record) {
	if r.Mode() != perfdata.ModeKernel {
		return
	}
	m, _ := r.DecodeMapping()
	if reference, found := strings.CutPrefix(m.Path, native.KernelPath); found {
		n.kernel.Reference, n.kernel.ReferenceAddr = reference, m.Offset
		if len(m.BuildID) > 0 {
			n.kernel.BuildID = m.BuildID
		}
		if n.session.SawKernel {
			n.startReadingKernel()
		}
	}
}

// batchOf returns the batch for the binary at a site, or nil. It starts to read the symbols that the site will need.
func (n *natives) batchOf(ctx context.Context, at *replay.Site) *batch {
	if at.Mode == perfdata.ModeKernel && perfdata.GapAt(at.Addr) == 0 {
		n.startReadingKernel()
	}
	if !at.IsInBinary() {
		return nil
	}
	binary := n.session.Binary(ctx, at.Mapping)
	if n.byBinary[binary] == nil {
		n.byBinary[binary] = &batch{Binary: binary}
		n.session.Binaries.ReadAhead(binary)
		n.batches = append(n.batches, n.byBinary[binary])
	}
	return n.byBinary[binary]
}

// want notes a frame that needs a name. It runs on the store's goroutine.
func (n *natives) want(at *site, id profile.FrameID) {
	f := nativeFrame{id: id, addr: at.Addr, caller: at.Caller, mapping: at.Mapping}
	switch {
	case at.Mapping != nil && at.Mapping.Function != "":
		n.inBPF = append(n.inBPF, f)
	case at.Mode == perfdata.ModeKernel:
		f.addr = at.Within()
		n.inKernel = append(n.inKernel, f)
	case at.batch != nil:
		at.batch.frames = append(at.batch.frames, f)
	}
}

func (n *natives) startReadingKernel() {
	if n.kernelSymbols != nil {
		return
	}
	kernel := n.kernel
	n.kernelSymbols = sync.OnceValues(func() (*native.KernelSymbols, error) {
		return n.session.Binaries.KernelSymbols(kernel)
	})
	go n.kernelSymbols()
}

// name names the frames that it can. The rest keep their mapping and address.
func (n *natives) name() {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	var binaries []*native.Binary
	for _, b := range n.batches {
		binaries = append(binaries, b.Binary)
		group.Go(func() error {
			n.nameBatch(b)
			return nil
		})
	}
	_ = group.Wait() // each binary keeps its own error
	n.warnings = native.Warnings(binaries)
	if err := n.nameKernel(); err != nil {
		n.warnings = append(n.warnings, diag.NewWarning(diag.KindKernelSymbols, "", "kernel frames are unnamed: "+err.Error()))
	}
	for _, b := range n.batches {
		n.describeMappings(b.frames)
	}
	n.describeMappings(n.inKernel)
	n.describeMappings(n.inBPF)
}

func (n *natives) nameBatch(b *batch) {
	// In this order, each lookup finds in the processor's cache what the last one has read.
	slices.SortFunc(b.frames, func(a, b nativeFrame) int { return cmp.Compare(a.addr, b.addr) })
	known := symbolFunctions{}
	for _, f := range b.frames {
		f.addr = b.AddressIn(f.mapping.Lo, f.mapping.Offset, f.addr, f.caller)
		if f.caller {
			f.addr = b.CallSite(f.addr)
		}
		var lines []native.Line
		if n.withLines || isCodeFile(b.Path) {
			lines = b.Lines(f.addr)
		}
		known.label(n.profile.Frame(f.id), b.Name(f.addr), lines)
	}
	if b.Err == nil {
		return
	}
	for _, f := range b.frames { // the file has turned out to be damaged
		n.profile.Frame(f.id).Lines = nil
	}
}

func (n *natives) nameKernel() error {
	known := symbolFunctions{}
	for _, f := range n.inBPF {
		known.label(n.profile.Frame(f.id), f.mapping.Function, nil)
	}
	if len(n.inKernel) == 0 {
		return nil
	}
	symbols, err := n.kernelSymbols()
	if err != nil {
		return err
	}
	for _, f := range n.inKernel {
		frame := n.profile.Frame(f.id)
		// Modules do not move with the kernel.
		if m := frame.Mapping; m != nil && (!symbols.Moved() || strings.HasPrefix(m.File, native.KernelPath)) {
			known.label(frame, symbols.Name(f.addr), nil)
		}
	}
	return nil
}

// describeMappings notes in the mappings of frames what has been found out about those.
func (n *natives) describeMappings(frames []nativeFrame) {
	for _, f := range frames {
		frame := n.profile.Frame(f.id)
		if len(frame.Lines) == 0 {
			continue
		}
		m := frame.Mapping
		m.HasFunctions = true
		if frame.Lines[len(frame.Lines)-1].File != "" {
			m.HasFiles, m.HasLines, m.HasInlined = true, true, true
		}
	}
}

// symbolFunctions holds the functions of one binary, by their lines without a number.
type symbolFunctions map[native.Line]*profile.Function

// label gives a frame the symbol and the lines that were found for it.
func (known symbolFunctions) label(frame *profile.Frame, symbol string, lines []native.Line) {
	if len(lines) == 0 {
		lines = []native.Line{{}}
	}
	// The symbol is the name that perf shows.
	outermost := &lines[len(lines)-1]
	outermost.Function = cmp.Or(symbol, outermost.Function)
	if outermost.Function == "" {
		return
	}
	for _, line := range lines {
		f, file := known.functionOf(line, frame.Mapping), diag.Escape(line.File)
		switch {
		case !f.Kind.IsGenerated():
			frame.Lines = append(frame.Lines, profile.Line{Function: f, File: file, Line: int32(line.Line), Start: int32(line.Start)})
		case line.Line == 0: // such a row has the file "??"
			frame.Lines = append(frame.Lines, f.At(f.File, 0, 0))
		default:
			frame.Lines = append(frame.Lines, f.At(file, line.Line, 0))
		}
	}
}

func (known symbolFunctions) functionOf(line native.Line, m *profile.Mapping) *profile.Function {
	line.Line = 0
	if f := known[line]; f != nil {
		return f
	}
	switch name := profile.Readable(line.Function); {
	case isCodeFile(m.File): // the recording is from inject
		known[line] = profile.NewGenerated(name, dump.Traits{})
	case profile.IsGap(line.Function):
		known[line] = profile.NewPlaceholder(line.Function)
	case line.Start > 0:
		known[line] = profile.NewNative(name, diag.Escape(line.File), line.Start)
	default:
		known[line] = profile.NewNative(name, "", 0)
	}
	return known[line]
}
