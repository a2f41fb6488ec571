package profile

import (
	"cmp"
	"context"
	"maps"
	"runtime"
	"strings"
	"sync"

	pprof "github.com/google/pprof/profile"
	"golang.org/x/sync/errgroup"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/native"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
	"github.com/jitconv/jitconv/jitconv/internal/recording/replay"
)

// natives collects the locations outside JIT code, to name them file by file.
type natives struct {
	session *replay.Session
	inline  bool
	kernel  native.Kernel
	// kernelSymbols starts at the first kernel frame: reading kallsyms takes
	// as long as the rest of a small recording.
	kernelSymbols func() (*native.KernelSymbols, error)
	inKernel      []place
	// generated holds the locations in code that the kernel has named in the recording.
	generated []place
	batches   []*batch
	byBinary  map[*native.Binary]*batch
}

// A batch is the locations in one binary.
type batch struct {
	*native.Binary
	places []place
	// lines holds those of each place, if they are wanted.
	lines [][]native.Line
	// readable holds the demangled form of its names.
	readable map[string]string
}

// A place is a location, and what is found out about it.
type place struct {
	location *pprof.Location
	// addr is its address in its binary, or in the kernel.
	addr   uint64
	caller bool
	name   string
}

func newNatives(session *replay.Session, inline bool) *natives {
	return &natives{session: session, inline: inline, kernel: session.Kernel, byBinary: map[*native.Binary]*batch{}}
}

func (b *batch) lookUp(inline bool) {
	b.readable = map[string]string{}
	for i := range b.places {
		p := &b.places[i]
		if p.caller {
			p.addr = b.CallSite(p.addr)
		}
		p.name = b.Name(p.addr)
		if _, known := b.readable[p.name]; !known && strings.HasPrefix(p.name, "_") {
			b.readable[p.name] = native.Demangle(p.name)
		}
		if inline {
			b.lines = append(b.lines, b.Lines(p.addr))
		}
	}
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
	}
}

func (n *natives) want(ctx context.Context, f *replay.Site, location *pprof.Location) {
	if f.Mapping != nil && f.Mapping.Function != "" {
		n.generated = append(n.generated, place{location: location, name: f.Mapping.Function})
		return
	}
	if f.Mode == perfdata.ModeKernel {
		if n.kernelSymbols == nil {
			kernel := n.kernel
			n.kernelSymbols = sync.OnceValues(func() (*native.KernelSymbols, error) { return n.session.Binaries.KernelSymbols(kernel) })
			go n.kernelSymbols()
		}
		n.inKernel = append(n.inKernel, place{location: location, addr: f.Within()})
		return
	}
	binary, addr := n.session.Native(ctx, f)
	if binary == nil {
		return
	}
	b := n.byBinary[binary]
	if b == nil {
		b = &batch{Binary: binary}
		n.byBinary[binary] = b
		n.session.Binaries.ReadAhead(binary)
		n.batches = append(n.batches, b)
	}
	b.places = append(b.places, place{location: location, addr: addr, caller: f.Caller})
}

// lookUp finds the names. It changes nothing in the profile, and so may run beside other work.
func (n *natives) lookUp() {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, b := range n.batches {
		group.Go(func() error {
			b.lookUp(n.inline)
			return nil
		})
	}
	_ = group.Wait() // each batch keeps its own error
}

// name names what lookUp has found. The rest keeps its mapping and address.
func (n *natives) name(functions *functions) []diag.Warning {
	var binaries []*native.Binary
	for _, b := range n.batches {
		if b.Err == nil {
			maps.Copy(functions.demangled, b.readable)
			label(functions, b.places, b.lines)
		}
		binaries = append(binaries, b.Binary)
	}
	warnings := native.Warnings(binaries)
	label(functions, n.generated, nil)
	if err := n.nameKernel(functions); err != nil {
		warnings = append(warnings, diag.NewWarning(diag.KindKernelSymbols, "", "kernel frames are unnamed: "+err.Error()))
	}
	return warnings
}

func (n *natives) nameKernel(functions *functions) error {
	if n.kernelSymbols == nil {
		return nil
	}
	symbols, err := n.kernelSymbols()
	if err != nil {
		return err
	}
	for i, p := range n.inKernel {
		if m := p.location.Mapping; m != nil && (!symbols.Moved() || strings.HasPrefix(m.File, native.KernelPath)) {
			n.inKernel[i].name = symbols.Name(p.addr)
		}
	}
	label(functions, n.inKernel, nil)
	return nil
}

// label gives locations the names and lines that were found. linesOf may be nil.
func label(functions *functions, places []place, linesOf [][]native.Line) {
	for i, p := range places {
		lines := []native.Line{{}}
		if linesOf != nil && len(linesOf[i]) > 0 {
			lines = linesOf[i]
		}
		// The symbol is the name that perf shows.
		outermost := &lines[len(lines)-1]
		outermost.Function = cmp.Or(p.name, outermost.Function)
		if outermost.Function == "" {
			continue
		}
		for _, line := range lines {
			p.location.Line = append(p.location.Line, pprof.Line{Function: functions.native(line), Line: int64(line.Line)})
		}
		m := p.location.Mapping
		m.HasFunctions = true
		if outermost.File != "" {
			m.HasFilenames, m.HasLineNumbers, m.HasInlineFrames = true, true, true
		}
	}
}
