package native

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/jitconv/jitconv/jitconv/internal/elfread"
	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfcache"
)

// KernelPath is what recordings call the kernel. Its mapping's name goes on with
// that of a reference symbol.
const KernelPath = "[kernel.kallsyms]"

// A Kernel is what a recording says of the kernel that it was made on.
type Kernel struct {
	BuildID           []byte
	Hostname, Release string
	// Reference is a symbol, and ReferenceAddr where it was during that boot.
	Reference     string
	ReferenceAddr uint64
}

var errOtherKernel = errors.New("the recording was not made on the running kernel; run jitconv there, or unpack perf archive's output into ~/.debug")

// isRunning reports whether k is the build that runs on this machine.
func (k Kernel) isRunning() bool {
	if notes, err := os.ReadFile("/sys/kernel/notes"); err == nil && len(k.BuildID) > 0 {
		for note := range elfread.Notes(notes, binary.NativeEndian) {
			if note.IsBuildID() && sameBuildID(note.Data, k.BuildID) {
				return true
			}
		}
		return false
	}
	var host unix.Utsname
	return unix.Uname(&host) == nil &&
		unix.ByteSliceToString(host.Release[:]) == k.Release && unix.ByteSliceToString(host.Nodename[:]) == k.Hostname
}

// KernelSymbols is the symbol table of a kernel.
type KernelSymbols struct {
	symbols *symbolTable
	// slide is how far the kernel has moved since the recorded boot.
	slide uint64
}

// KernelSymbols reads kallsyms: the running kernel's if the recording was made on
// that, and else the copy that perf has put in a build-id cache.
func (all *Binaries) KernelSymbols(k Kernel) (symbols *KernelSymbols, err error) {
	err = errOtherKernel
	if k.isRunning() {
		symbols, err = k.read("/proc/kallsyms")
	}
	for _, cache := range all.caches {
		if err == nil {
			break
		}
		if cached, cacheErr := k.read(cache.Path(k.BuildID, perfcache.Kallsyms)); cacheErr == nil {
			symbols, err = cached, nil
		}
	}
	return symbols, err
}

func (k Kernel) read(path string) (*KernelSymbols, error) {
	const usualSize, largest = 16 << 20, 256 << 20 // the file does not tell its size
	f, err := files.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	text := bytes.NewBuffer(make([]byte, 0, usualSize))
	if _, err := text.ReadFrom(io.LimitReader(f, largest)); err != nil {
		return nil, err
	}
	return k.parse(text.Bytes())
}

func (k Kernel) parse(kallsyms []byte) (*KernelSymbols, error) {
	table := new(KernelSymbols)
	all := make([]symbol, 0, bytes.Count(kallsyms, []byte("\n")))
	for line := range bytes.Lines(kallsyms) {
		number, rest, _ := bytes.Cut(bytes.TrimSuffix(line, []byte("\n")), []byte(" "))
		addr, err := strconv.ParseUint(string(number), 16, 64)
		if err != nil || addr == 0 || len(rest) < 3 {
			continue
		}
		name, _, _ := bytes.Cut(rest[2:], []byte("\t")) // a module's name follows
		if string(name) == k.Reference && k.ReferenceAddr != 0 {
			table.slide = addr - k.ReferenceAddr
		}
		if kind := strings.IndexByte("tTWw", rest[0]); kind >= 0 {
			binding := [...]elf.SymBind{elf.STB_LOCAL, elf.STB_GLOBAL, elf.STB_WEAK, elf.STB_WEAK}[kind]
			all = append(all, symbol{addr: addr, name: name, binding: binding})
		}
	}
	if len(all) == 0 {
		return nil, errors.New("/proc/kallsyms hides its addresses; run as root, or set kernel.kptr_restrict=0")
	}
	table.symbols = newSymbolTable(all)
	return table, nil
}

// Moved reports whether the machine has rebooted to other addresses. The core
// kernel can then still be named, but its modules cannot.
func (t *KernelSymbols) Moved() bool { return t.slide != 0 }

// Name returns the name of the function at a recorded address, or "".
func (t *KernelSymbols) Name(addr uint64) string {
	if s := t.symbols.at(addr + t.slide); s != nil {
		return string(s.text())
	}
	return ""
}
