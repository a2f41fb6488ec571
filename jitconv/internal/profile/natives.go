package profile

import (
	"context"
	"errors"
	"fmt"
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
	kernel  native.Kernel
	// kernelSymbols starts at the first kernel frame: reading kallsyms takes
	// as long as the rest of a small recording.
	kernelSymbols func() (*native.KernelSymbols, error)
	inKernel      []*pprof.Location
	batches       []*batch
	byBinary      map[*native.Binary]*batch
}

// A batch is the locations in one binary.
type batch struct {
	*native.Binary
	locations []*pprof.Location
	names     []string
}

func newNatives(session *replay.Session) *natives {
	recording := session.Recording
	kernel := native.Kernel{BuildID: recording.BuildIDs()[native.KernelPath], Hostname: recording.Hostname(), Release: recording.OSRelease()}
	return &natives{session: session, kernel: kernel, byBinary: map[*native.Binary]*batch{}}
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
	if f.Mode == perfdata.ModeKernel {
		if n.kernelSymbols == nil {
			n.kernelSymbols = sync.OnceValues(n.kernel.Symbols)
			go n.kernelSymbols()
		}
		n.inKernel = append(n.inKernel, location)
		return
	}
	if f.Mapping == nil || f.Mapping.Anonymous() {
		return
	}
	binary := n.session.Binary(ctx, f.Mapping)
	b := n.byBinary[binary]
	if b == nil {
		b = &batch{Binary: binary}
		n.byBinary[binary] = b
		n.batches = append(n.batches, b)
	}
	b.locations = append(b.locations, location)
}

// name names what it can. The rest keeps its mapping and address.
func (n *natives) name(functions *functions) []diag.Warning {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, b := range n.batches {
		group.Go(func() error {
			b.names = make([]string, len(b.locations))
			for i, l := range b.locations {
				if addr, found := b.Address(l.Address - l.Mapping.Start + l.Mapping.Offset); found {
					b.names[i] = b.Name(addr)
				}
			}
			return nil
		})
	}
	_ = group.Wait() // each batch keeps its own error

	var warnings []diag.Warning
	var unread []string
	var fix string
	warn := func(kind diag.Kind, file, message string) {
		warnings = append(warnings, diag.NewWarning(kind, file, message))
	}
	for _, b := range n.batches {
		switch {
		case b.Err == nil:
			label(functions, b.locations, b.names)
		case errors.Is(b.Err, native.ErrMismatch):
			warn(diag.KindBuildID, b.Path, "its frames are unnamed: "+b.Err.Error())
		case !strings.HasPrefix(b.Path, "["): // the vDSO is no file, and nothing can be done
			unread = append(unread, fmt.Sprintf("%s (%v)", b.Path, b.Err))
			if errors.Is(b.Err, native.ErrNotFound) {
				fix = "; run where they were recorded, or unpack perf archive's output into ~/.debug"
			}
		}
	}
	if len(unread) > 0 {
		warn(diag.KindNativeSymbols, "", "native frames are unnamed in "+diag.List(unread)+fix)
	}
	if err := n.nameKernel(functions); err != nil {
		warn(diag.KindKernelSymbols, "", "kernel frames are unnamed: "+err.Error())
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
	var locations []*pprof.Location
	var names []string
	for _, l := range n.inKernel {
		if l.Mapping != nil && (!symbols.Moved() || strings.HasPrefix(l.Mapping.File, native.KernelPath)) {
			locations, names = append(locations, l), append(names, symbols.Name(l.Address))
		}
	}
	label(functions, locations, names)
	return nil
}

// label gives each location the raw name at the same index, if there is one.
func label(functions *functions, locations []*pprof.Location, raw []string) {
	known := map[string]*pprof.Function{}
	for i, l := range locations {
		if raw[i] == "" {
			continue
		}
		if known[raw[i]] == nil {
			known[raw[i]] = functions.add(native.Demangle(raw[i]), raw[i], "", 0)
		}
		l.Line, l.Mapping.HasFunctions = []pprof.Line{{Function: known[raw[i]]}}, true
	}
}
