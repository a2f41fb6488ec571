package native

import (
	"bufio"
	"bytes"
	"cmp"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/jitconv/jitconv/jitconv/internal/bulk"
	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/elfread"
	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/perfcache"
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

// RunningKernelID returns the build id of this machine's kernel, or nil.
func RunningKernelID() []byte {
	notes, _ := os.ReadFile("/sys/kernel/notes") // without which it has none
	for note := range elfread.Notes(notes, binary.NativeEndian) {
		if note.IsBuildID() {
			return note.Data
		}
	}
	return nil
}

// isRunning reports whether k is the build that runs on this machine.
func (k Kernel) isRunning() bool {
	if running := RunningKernelID(); running != nil && len(k.BuildID) > 0 {
		return sameBuildID(running, k.BuildID)
	}
	var host unix.Utsname
	return unix.Uname(&host) == nil &&
		unix.ByteSliceToString(host.Release[:]) == k.Release && unix.ByteSliceToString(host.Nodename[:]) == k.Hostname
}

// KernelSymbols is the symbol table of a kernel.
type KernelSymbols struct {
	symbols *symbolTable
	// referenceAddr is where the table has the reference symbol, or 0.
	referenceAddr uint64
	// slide is how far the kernel has moved since the recorded boot.
	slide uint64
}

// KernelSymbols reads kallsyms: the running kernel's if the recording was made on
// that, and else the copy that perf has put in a build-id cache.
func (all *Binaries) KernelSymbols(k Kernel) (symbols *KernelSymbols, err error) {
	err = errOtherKernel
	if k.isRunning() {
		symbols, err = all.Kernels.read("/proc/kallsyms", k)
	}
	for i := 0; err != nil && i < len(all.caches); i++ {
		if cached, err := all.Kernels.read(all.caches[i].Path(k.BuildID, perfcache.Kallsyms), k); err == nil {
			return cached, nil
		}
	}
	return symbols, err
}

// Kernels reads each kallsyms once, for any number of recordings. It is safe for concurrent use.
type Kernels struct {
	mutex sync.Mutex
	known map[kallsyms]*KernelSymbols
}

// A kallsyms is such a file, and the symbol in it that tells how far the kernel has moved.
type kallsyms struct{ path, reference string }

func (all *Kernels) read(path string, k Kernel) (*KernelSymbols, error) {
	all.mutex.Lock()
	defer all.mutex.Unlock()
	key := kallsyms{path, k.Reference}
	if all.known[key] == nil {
		table, err := k.read(path)
		if err != nil {
			return nil, err
		}
		if all.known == nil {
			all.known = map[kallsyms]*KernelSymbols{}
		}
		all.known[key] = table
	}
	moved := *all.known[key]
	moved.symbols = moved.symbols.share()
	if moved.referenceAddr != 0 && k.ReferenceAddr != 0 {
		moved.slide = moved.referenceAddr - k.ReferenceAddr
	}
	return &moved, nil
}

func (k Kernel) read(path string) (*KernelSymbols, error) {
	const largest = 256 << 20
	f, err := files.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return k.parse(io.LimitReader(f, largest))
}

// kernelFunctionKinds are the letters that mark code in kallsyms.
const kernelFunctionKinds = "tTWw"

func (k Kernel) parse(text io.Reader) (*KernelSymbols, error) {
	const usualCount, usualLength, buffer = 1 << 17, 28, 64 << 10
	table := new(KernelSymbols)
	// names holds each function's letter, a blank, its name and a line break.
	all, names := make([]bulk.Item, 0, usualCount), make([]byte, 0, usualCount*usualLength)
	lines := bufio.NewScanner(text)
	lines.Buffer(make([]byte, buffer), buffer)
	for lines.Scan() {
		number, rest, _ := bytes.Cut(lines.Bytes(), []byte(" "))
		rest, _, _ = bytes.Cut(rest, []byte("\t")) // a module's name follows
		addr, err := strconv.ParseUint(string(number), 16, 64)
		if err != nil || addr == 0 || len(rest) < 3 {
			continue
		}
		if string(rest[2:]) == k.Reference {
			table.referenceAddr = addr
		}
		if strings.IndexByte(kernelFunctionKinds, rest[0]) >= 0 {
			all = append(all, bulk.Item{Key: addr, Value: uint64(len(names))})
			names = append(append(names, rest...), '\n')
		}
	}
	if len(all) == 0 || lines.Err() != nil {
		return nil, cmp.Or(lines.Err(), errHiddenAddresses(os.Geteuid() == 0))
	}
	table.symbols = newSymbolTable(all, func(item bulk.Item) *symbol {
		entry, _, _ := bytes.Cut(names[item.Value:], []byte("\n"))
		binding := [...]elf.SymBind{elf.STB_LOCAL, elf.STB_GLOBAL, elf.STB_WEAK, elf.STB_WEAK}[strings.IndexByte(kernelFunctionKinds, entry[0])]
		return &symbol{addr: item.Key, name: string(entry[2:]), binding: binding}
	})
	return table, nil
}

// errHiddenAddresses says what makes the kernel show the addresses of its symbols.
func errHiddenAddresses(isRoot bool) error {
	const format = "/proc/kallsyms hides its addresses; run jitconv %s and kernel.kptr_restrict below 2, " +
		"or set kernel.kptr_restrict=0 and kernel.perf_event_paranoid=1"
	return fmt.Errorf(format, diag.WithPrivilege(isRoot, "SYSLOG"))
}

// Moved reports whether the machine has rebooted to other addresses. The core
// kernel can then still be named, but its modules cannot.
func (t *KernelSymbols) Moved() bool { return t.slide != 0 }

// Name returns the name of the function at a recorded address, or "".
func (t *KernelSymbols) Name(addr uint64) string {
	if s := t.symbols.at(addr + t.slide); s != nil {
		return s.name
	}
	return ""
}
