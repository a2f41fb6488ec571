package native

import (
	"debug/elf"
	"slices"
	"sync"

	"github.com/jitconv/jitconv/jitconv/internal/arch"
	"github.com/jitconv/jitconv/jitconv/internal/elfread"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/native/cfi"
	"github.com/jitconv/jitconv/jitconv/internal/native/ehabi"
	"github.com/jitconv/jitconv/jitconv/internal/native/prologue"
	"github.com/jitconv/jitconv/jitconv/internal/native/unwind"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// tables are the unwind tables of a binary. Any may be empty.
type tables struct {
	frames      *cfi.Index
	debugFrames func() *cfi.Index
	arm         ehabi.Table
	isGo        bool
}

func (b *Binary) readTables() *tables {
	img := b.file
	frames := &cfi.Section{Machine: img.machine, Data: img.bytesOf(".eh_frame")}
	if frames.Data != nil {
		frames.Addr = img.Section(".eh_frame").Addr
	} else if p := img.segment(elf.PT_GNU_EH_FRAME); p != nil {
		if addr, found := cfi.FramesAddress(&cfi.Section{Machine: img.machine, Data: img.bytesAt(p.Vaddr), Addr: p.Vaddr}); found {
			frames.Addr, frames.Data = addr, img.bytesAt(addr)
		}
	}
	t := &tables{frames: cfi.NewIndex(frames), debugFrames: sync.OnceValue(b.readDebugFrames)}
	t.isGo = img.Section(".go.buildinfo") != nil
	if p := img.segment(elf.PT_ARM_EXIDX); p != nil && img.Machine == elf.EM_ARM {
		t.arm = ehabi.Table{Index: img.bytesIn(p.Vaddr, p.Filesz), Addr: p.Vaddr, BytesAt: img.bytesAt}
	}
	return t
}

func (b *Binary) readDebugFrames() *cfi.Index {
	frames := &cfi.Section{Machine: b.file.machine, Debug: true}
	img := b.withSection(".debug_frame")
	if section := img.Section(".debug_frame"); section != nil {
		var err error
		frames.Data, err = elfread.Data(section, len(img.content.Data))
		img.skip(err) // an unreadable table is a missing one
	}
	return cfi.NewIndex(frames)
}

// withSection returns the separate debug file if the binary itself lacks a section.
func (b *Binary) withSection(name string) *image {
	if b.file.Section(name) == nil && b.debug() != nil {
		return b.debug()
	}
	return b.file
}

func (t *tables) fdeAt(addr uint64) (cfi.FDE, bool) {
	if f, found := t.frames.At(addr); found {
		return f, true
	}
	return t.debugFrames().At(addr)
}

// trampolineAt takes the function around addr, or an empty range. Looking at the code
// costs a page fault, and no trampoline lies within a large function.
func (b *Binary) trampolineAt(addr uint64, function interval.Range) *unwind.Rule {
	const longest = 64
	if b.file.machine.ABI == nil || function.Len() > longest && function.Lo < addr && addr < function.Hi {
		return nil
	}
	return unwind.ForTrampoline(b.file.machine, b.file.bytesAt(addr))
}

// RuleAt returns the unwind rule at an address in a file whose machine has an ABI,
// or nil. isReturn says that a call returns there.
func (b *Binary) RuleAt(addr uint64, isReturn bool) (rule *unwind.Rule) {
	b.guard(func() { rule = b.ruleAt(addr, isReturn) })
	return rule
}

// RuleFromCode is RuleAt without the tables. Those turn to the frame pointer where
// there is one, and the instructions may tell how to do without it.
func (b *Binary) RuleFromCode(addr uint64, isReturn bool) (rule *unwind.Rule) {
	b.WithFunction(siteOf(addr, isReturn), func(f Function) {
		if f.Code != nil {
			rule = f.Code.RuleAt(addr-f.Start, isReturn)
		}
	})
	return rule
}

// siteOf returns an address in the running instruction: for a return address, that is the call.
func siteOf(addr uint64, isReturn bool) uint64 {
	if isReturn {
		return addr - 1
	}
	return addr
}

// ruleAt tries the sources of rules, most exact first.
func (b *Binary) ruleAt(addr uint64, isReturn bool) *unwind.Rule {
	site := siteOf(addr, isReturn)
	f, hasEntry := b.tables().fdeAt(site)
	if rule := b.trampolineAt(addr, f.Range); rule != nil {
		return rule
	}
	if isReturn && !hasEntry && b.isPlanted(addr) { // a fiber's stack starts here
		return &unwind.Rule{Outermost: true}
	}
	if isReturn && b.tables().isGo && b.symbolAt(site) != nil {
		if rule := goRule(b.symbolAt(site).name); rule != nil {
			return rule
		}
	}
	if hasEntry {
		return f.RuleAt(site)
	}
	inBody := b.tables().arm.RuleAt(site)
	if inBody != nil && isReturn {
		return inBody
	}
	if b.startsThreads(site) {
		return &unwind.Rule{Outermost: true}
	}
	if s := b.symbolAt(site); s != nil && s.hasCode() {
		if rule := b.explore(s).RuleAt(addr-s.addr, isReturn); rule != nil {
			return rule
		}
	}
	if inBody != nil {
		return inBody
	}
	return b.assumedRule(site)
}

// isPlanted reports whether a return address is the very start of a function, with no code before
// it that could have made a call. makecontext puts such an address at the root of a new stack.
func (b *Binary) isPlanted(addr uint64) bool {
	if b.file.machine.ABI == nil || b.symbolAt(addr-1) != nil {
		return false
	}
	_, followsCode := b.tables().fdeAt(addr - 1)
	_, isCode := b.tables().fdeAt(addr)
	return isCode && !followsCode
}

func (b *Binary) explore(s *symbol) *prologue.Function {
	return b.code.Get(s.addr, func() *prologue.Function {
		options := prologue.Options{Thumb: s.thumb, Framed: runtimes.IsFramed(s.name)}
		return prologue.New(b.file.machine, b.file.bytesIn(s.addr, s.reach()), options)
	})
}

// A Function is the code around an address in a binary.
type Function struct {
	// Name is raw, or "" if the binary is stripped.
	Name  string
	Start uint64
	// Table holds its entry in an unwind table, if it has one.
	Table []cfi.FDE
	// Code is nil if its start is unknown.
	Code *prologue.Function
}

// WithFunction calls use with the function at an address, if the file tells where that
// starts. The function points into the file, and so must not be kept.
func (b *Binary) WithFunction(addr uint64, use func(Function)) {
	b.guard(func() {
		var f Function
		if fde, found := b.tables().fdeAt(addr); found {
			f.Start, f.Table = fde.Lo, []cfi.FDE{fde}
		}
		if s := b.symbolAt(addr); s != nil && (s.size > 0 || s.addr == f.Start || f.Table == nil && s.hasCode()) {
			f.Name, f.Start = s.name, s.addr
			if s.hasCode() {
				f.Code = b.explore(s)
			}
		} else if f.Table != nil && b.file.machine.ModeBit == 0 {
			f.Code = prologue.New(b.file.machine, b.file.bytesIn(f.Start, f.Table[0].Len()), prologue.Options{})
		}
		if f.Table != nil || f.Code != nil {
			use(f)
		}
	})
}

// assumedRule returns the rule for code of which nothing is known.
func (b *Binary) assumedRule(addr uint64) *unwind.Rule {
	m := b.file.machine
	switch plt := b.file.Section(".plt"); {
	case plt != nil && addr-plt.Addr < plt.Size && m.ABI.Link != arch.NoRegister: // stubs have no frame
		return &unwind.Rule{CFA: unwind.Value{Base: m.ABI.SP}, Return: m.ABI.Link}
	case m.ModeBit != 0: // compilers for ARM agree on no frame record
		return nil
	}
	if s := b.symbolAt(addr); s != nil && runtimes.IsFramed(s.name) {
		return unwind.ForRecord(m, arch.FrameRecord{})
	}
	return unwind.ForRecord(m, m.ABI.Record)
}

// startsThreads reports whether code without a table has no caller.
func (b *Binary) startsThreads(addr uint64) bool {
	const entrySize = 128 // is enough for a stripped _start
	if s := b.symbolAt(addr); s != nil && s.size > 0 {
		return slices.Contains([]string{"_start", "clone", "__clone", "clone3", "__clone3", "thread_start"}, s.name)
	}
	return b.file.Entry != 0 && addr-b.file.Entry&^b.file.machine.ModeBit < entrySize
}
