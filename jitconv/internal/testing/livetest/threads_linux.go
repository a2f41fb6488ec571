package livetest

import (
	"encoding/binary"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jitconv/jitconv/jitconv/internal/arch"
	"github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

// A stopper stops a thread, and lets the thread run on once use has returned.
type stopper func(t testing.TB, thread int, use func(Registers))

// busiestThread returns the thread of a process that runs the longest in the next moments.
func busiestThread(t testing.TB, pid int) (busiest int) {
	before := runTimes(t, pid)
	time.Sleep(time.Second)
	var longest uint64
	for thread, total := range runTimes(t, pid) {
		if ran := total - before[thread]; ran > longest {
			busiest, longest = thread, ran
		}
	}
	if busiest == 0 {
		t.Fatal("no thread of the program is running")
	}
	return busiest
}

func runTimes(t testing.TB, pid int) map[int]uint64 {
	times := map[int]uint64{}
	for _, name := range testenv.Entries(t, fmt.Sprintf("/proc/%d/task", pid)) {
		thread, err := strconv.Atoi(name)
		testenv.Check(t, err)
		stats, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%d/schedstat", pid, thread)) // the thread may have ended
		var total uint64
		if _, err := fmt.Sscan(string(stats), &total); err == nil {
			times[thread] = total
		}
	}
	return times
}

func stopWithPtrace(t testing.TB, thread int, use func(Registers)) {
	runtime.LockOSThread() // only the thread that has attached may make requests
	defer runtime.UnlockOSThread()
	testenv.Check(t, unix.PtraceSeize(thread))
	testenv.Check(t, unix.PtraceInterrupt(thread))
	_, err := unix.Wait4(thread, nil, unix.WALL, nil)
	testenv.Check(t, err)
	defer func() { testenv.Check(t, unix.PtraceDetach(thread)) }()
	var saved unix.PtraceRegs
	testenv.Check(t, unix.PtraceGetRegs(thread, &saved))
	words, err := binary.Append(nil, binary.LittleEndian, saved)
	testenv.Check(t, err)
	use(decodeRegisters(arch.Host(), words))
}

// decodeRegisters reads the kernel's user_regs_struct. For AArch64, GDB's protocol has the same order.
func decodeRegisters(m *arch.Machine, words []byte) Registers {
	const none = arch.NoRegister
	order := m.ABI.Sampled[:min(len(m.ABI.Sampled), int(m.ABI.PC)+1)]
	if m.Name == "x86-64" {
		order = []arch.Register{15, 14, 13, 12, 6, 3, 11, 10, 9, 8, 0, 2, 1, 4, 5, none, 16, none, none, 7}
	}
	registers := Registers{}
	for i, register := range order {
		if register != none {
			registers[register] = binary.LittleEndian.Uint64(words[8*i:])
		}
	}
	return registers
}
