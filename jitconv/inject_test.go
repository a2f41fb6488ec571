package jitconv_test

import (
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/jitconv/jitconv/jitconv"
	"github.com/jitconv/jitconv/jitconv/internal/testing/dumptest"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

func TestOnlyTouchedCodeIsKept(t *testing.T) {
	s := newScene(t)
	s.dump.Load(2*second, heap, 0x10, "hot")
	s.dump.Load(2*second, heap+0x10, 0x10, "cold")
	s.Sample(3*second, vm, heap)
	image := s.dir.Path("perf.jit.data.syms/70001/jitted-node.so")
	Equal(t, "files", s.expect([]stack{{"hot"}}).Processes[0].Written, []string{image})
	Equal(t, "names", elfNames(t, openELF(t, image)), []string{"hot"})

	t.Setenv("PERF_BUILDID_DIR", s.dir.Path("cache"))
	report, err := jitconv.Inject(t.Context(), fromPath(s.write()), toPath(s.dir.Path("perf.jit.data")), jitconv.InjectOptions{AllCode: true})
	Check(t, err)
	image = report.Processes[0].Written[0]
	f := openELF(t, image)
	Equal(t, "names with all code", elfNames(t, f), []string{"hot", "cold"})
	code, err := f.Section(".text").Data()
	Check(t, err)
	Equal(t, "code", code, slices.Concat(dumptest.Code("hot", 0x10), dumptest.Code("cold", 0x10)))
	note, err := f.Section(".note.gnu.build-id").Data()
	Check(t, err)
	id := fmt.Sprintf("%x", note[16:])
	Equal(t, "cached file", ReadFile(t, s.dir.Path("cache/.build-id/"+id[:2]+"/"+id[2:]+"/elf")), ReadFile(t, image))
	Contains(t, s.dir.Run("perf", "buildid-list", "-i", "perf.jit.data"), id+" "+image)
}

func TestFailedInjectLeavesNothing(t *testing.T) {
	s := newScene(t)
	s.dump.Load(2*second, heap, 0x10, "f")
	s.Sample(3*second, vm, heap)
	recording := s.write()
	s.dir.Write("out.syms", []byte("in the way"))
	_, err := jitconv.Inject(t.Context(), fromPath(recording), toPath(s.dir.Path("out")), jitconv.InjectOptions{})
	Fails(t, err, "out.syms")
	_, err = jitconv.Inject(t.Context(), fromPath(recording), toPath(s.dir.Path(dumpName)), jitconv.InjectOptions{})
	Fails(t, err, "it is the input")
	entries, err := os.ReadDir(s.dir.Path("."))
	Check(t, err)
	Equal(t, "files", len(entries), 3)
	Equal(t, "dump", ReadFile(t, s.dir.Path(dumpName)), s.dump.Data)
}

func TestBranchStacksTouchCode(t *testing.T) {
	const sample, sampleTypeAt, branchStack = 9, 128, 1 << 11
	s := newScene(t)
	for i, name := range []string{"from", "to", "cold"} {
		s.dump.Load(2*second, heap+uint64(i)*0x10, 0x10, name)
	}
	s.Add(sample, 0, 0x5000, vm<<32|vm, 3*second, 1, 0, 1, heap, heap+0x10, 0) // no call chain, and one branch
	recording := ReadFile(t, s.write())
	s.Order.PutUint64(recording[sampleTypeAt:], s.Order.Uint64(recording[sampleTypeAt:])|branchStack)
	report := inject(t, s.dir, s.dir.Write("perf.data", recording))
	Equal(t, "names", elfNames(t, openELF(t, report.Processes[0].Written[0])), []string{"from", "to"})
	Contains(t, s.dir.Run("perf", "script", "-i", report.Output, "-F", "brstacksym"), "from+0x0/to+0x0")
}
