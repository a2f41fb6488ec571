package hotspot

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/jitconv/jitconv/jitconv/internal/arch"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/live"
	"github.com/jitconv/jitconv/jitconv/internal/native/unwind"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

// A program is an image in which main is interpreted, and has called outer, which has inlined leaf.
type program struct {
	*image
	main, outer, leaf uint64
	// code is outer's.
	code uint64
}

func newProgram(version int) *program {
	p := &program{image: newImage(version)}
	p.main = p.addMethod("app/Main", "main", "([Ljava/lang/String;)V", 10)
	p.outer = p.addMethod("app/Work", "outer", "(IJ)J", 200)
	p.leaf = p.addMethod("lib/Util", "leaf", "()Z", 3000)
	p.code = p.compile(2, 7,
		stretch{afterFrame, []scope{{p.outer, 0}}},
		stretch{afterCall, []scope{{p.outer, 12}, {p.leaf, 35}}})
	return p
}

func (im *image) mustOpen(t *testing.T) (*jvm, *recordedLog) {
	t.Helper()
	vm, log, err := im.open()
	Check(t, err)
	return vm, log
}

// describe names an address as a reader of the log would.
func (l *recordedLog) describe(addr uint64) string {
	for _, code := range slices.Backward(l.loads) {
		if !code.Contains(addr) {
			continue
		}
		for _, row := range slices.Backward(code.Rows) {
			if code.Lo+row.Offset > addr {
				continue
			}
			var inlined string
			for ; row.Call != nil; row = row.Call.From {
				inlined += fmt.Sprintf("%s %s:%d in ", row.Call.Function, row.File, row.Line)
			}
			return fmt.Sprintf("%s%s %s:%d", inlined, code.Name, row.File, row.Line)
		}
		return code.Name
	}
	return "unnamed"
}

const (
	inOuter = "long app.Work.outer(int, long) [tier4] app/File.java:200"
	inLeaf  = "boolean lib.Util.leaf() lib/File.java:2999 in long app.Work.outer(int, long) [tier4] app/File.java:201"
	inMain  = "void app.Main.main(java.lang.String[]) [interpreted] app/File.java:11"
)

func TestCodeIsLoggedWithItsLinesAndChains(t *testing.T) {
	for _, version := range versions {
		p := newProgram(version)
		vm, log := p.mustOpen(t)
		vm.Survey(nil)
		for offset, want := range map[uint64]string{0: inOuter, afterFrame: inOuter, afterFrame + 1: inLeaf, afterCall: inLeaf, afterCall + 1: inOuter} {
			Equal(t, fmt.Sprintf("JDK %d at %d", version, offset), log.describe(p.code+offset), want)
		}
		Equal(t, "code", log.loads[2].Bytes, compiledCode)
		Equal(t, "a stub", log.describe(p.interpreter), "Interpreter")
	}
}

func TestALambdaWithoutSourceKeepsWhatItHasInlined(t *testing.T) {
	p := newProgram(17)
	lambda := p.addMethod("app/Main$$Lambda+0x7f00", "run", "()V", 0)
	p.dropSource(lambda)
	code := p.compile(3, 8, stretch{afterCall, []scope{{lambda, 0}, {p.leaf, 0}}})
	vm, log := p.mustOpen(t)
	vm.Survey(nil)
	Equal(t, "its code", log.describe(code), "boolean lib.Util.leaf() lib/File.java:3000 in void app.Main$$Lambda/0x7f00.run() [tier4] :0")
}

func TestAJVMThatCannotBeReadSaysWhy(t *testing.T) {
	starting := newImage(17)
	starting.set(0, "StubRoutines", values{"_call_stub_return_address": 0})
	_, _, err := starting.open()
	Equal(t, "it is starting", errors.Is(err, live.ErrStarting), true)

	unknown := newImage(17)
	unknown.data = bytes.Replace(unknown.data, []byte("_compile_id"), []byte("_renamed_id"), 1)
	_, _, err = unknown.open()
	Fails(t, err, live.ErrLayout.Error(), "nmethod::_compile_id")
}

func TestCodeThatWasReplacedIsNeverMisnamed(t *testing.T) {
	const second = dump.Second
	p := newProgram(17)
	vm, log := p.mustOpen(t)
	start := p.clock
	vm.Survey(nil)

	p.free(2)
	p.compile(2, 8, stretch{afterCall, []scope{{p.leaf, 0}}})
	p.clock = start + 2*second
	walkAt(vm, frame{pc: p.code}, nil, start+second)

	replacement := log.loads[len(log.loads)-1]
	Equal(t, "the replacement", replacement.Name, "boolean lib.Util.leaf() [tier4]")
	Equal(t, "the sample may have been in either", replacement.CertainFrom > start+second, true)
	Equal(t, "the old code's last certain time", log.lost, map[uint64]uint64{p.code: start})
}

func TestCodeIsUncertainBeforeItWasReadIfClassesWereUnloaded(t *testing.T) {
	const ms = dump.Second / 1000
	for _, isUnloaded := range []bool{false, true} {
		p := newProgram(17)
		vm, log := p.mustOpen(t)
		p.clock += 1000 * ms
		sampled := p.clock
		if isUnloaded {
			p.set(p.heap, "CollectedHeap", values{"_total_collections": 1})
		}
		p.clock += 10 * ms
		walkAt(vm, frame{pc: p.code}, nil, sampled)
		Equal(t, "the sample is uncertain", log.loads[0].CertainFrom > sampled, isUnloaded)
	}
}

const stackBase = 0x7000000

// javaStack is that of the program, as it is while outer has its whole frame. callersSP is main's in it.
const callersSP = stackBase + compiledFrameSize

func (p *program) javaStack() (stack []byte, mainsFP uint64) {
	const nativeCaller, frameWords = 0x5000, 10
	mainsFP = callersSP + frameWords*wordSize
	stubsFP := mainsFP + 4*wordSize
	frame := make([]uint64, frameWords)
	frame[frameWords-1], frame[frameWords-3] = mainsFP+recordSize, p.main
	frame[frameWords-map[int]int{8: 7, 17: 8, 25: 8}[p.version]] = p.bytecodesOf(p.main) + 15
	// The spare words of outer's frame hold an address that was returned to long ago.
	stale := p.code + afterCall
	return words(slices.Concat(
		[]uint64{stale, stale, stale, stale, mainsFP, p.interpreter + 8},
		frame, []uint64{stubsFP, p.callStubReturn, 0, 0, 0, nativeCaller})...), mainsFP
}

func walkFrom(vm *jvm, f frame, stack []byte) ([]uint64, unwind.End) {
	return walkAt(vm, f, stack, vm.log.Now())
}

// walkAt returns an address within the running instruction of each frame.
func walkAt(vm *jvm, f frame, stack []byte, time uint64) (frames []uint64, end unwind.End) {
	m := arch.Named("x86-64")
	c := unwind.NewCursor(m, 0)
	c.Set(m.ABI.PC, f.pc)
	c.Set(m.ABI.SP, f.sp)
	c.Set(m.ABI.FP, f.fp)
	c.Start(stack)
	walked := &live.Stack{Cursor: c, Time: time}
	end = vm.Walk(walked)
	for _, f := range walked.Frames {
		if f.IsReturn {
			f.Addr--
		}
		frames = append(frames, f.Addr)
	}
	return frames, end
}

func TestAStackIsWalkedFromEveryInstruction(t *testing.T) {
	for _, version := range versions {
		p := newProgram(version)
		vm, log := p.mustOpen(t)
		stack, mainsFP := p.javaStack()
		const garbage = 0x1234 // compiled code may use the frame pointer for anything
		for _, at := range []struct{ offset, popped, fp uint64 }{
			{0, 40, mainsFP}, {afterPush, 32, mainsFP}, {afterFrame, 0, garbage},
			{afterCall, 0, garbage}, {afterAdd, 32, garbage}, {afterPop, 40, mainsFP},
		} {
			frames, end := walkFrom(vm, frame{p.code + at.offset, stackBase + at.popped, at.fp}, stack[at.popped:])
			var callers []string
			for _, addr := range frames[1:] {
				callers = append(callers, log.describe(addr))
			}
			what := fmt.Sprintf("JDK %d at %d", version, at.offset)
			Equal(t, what, callers, []string{inMain, "StubRoutines (1)"})
			Equal(t, what+": the end", end, unwind.More)
		}
	}
}

func TestNoFrameIsInvented(t *testing.T) {
	p := newProgram(17)
	vm, _ := p.mustOpen(t)
	stack, _ := p.javaStack()
	leaf := frame{pc: p.code + afterFrame, sp: stackBase}

	frames, end := walkFrom(vm, leaf, stack[:len(stack)-5*wordSize])
	Equal(t, "frames in a short copy", len(frames), 2)
	Equal(t, "its end", end, unwind.Cut)

	frames, end = walkFrom(vm, leaf, bytes.Replace(stack, words(p.main), words(p.main+wordSize), 1))
	Equal(t, "frames above one without a method", len(frames), 1)
	Equal(t, "their end", end, unwind.Lost)
}

func TestAArch64FrameInstructions(t *testing.T) {
	// The encodings are from llvm-mc.
	for word, want := range map[uint32]instruction{
		0xd100c3ff: {grows: 48},                  // sub sp, sp, #48
		0x9100c3ff: {grows: -48},                 // add sp, sp, #48
		0xa9027bfd: {saves: true},                // stp x29, x30, [sp, #32]
		0xa9bf7bfd: {grows: 16, saves: true},     // stp x29, x30, [sp, #-16]!
		0xa8c17bfd: {grows: -16, restores: true}, // ldp x29, x30, [sp], #16
		0x910003bf: {leaves: true},               // mov sp, x29
		0xd63f0100: {calls: true},                // blr x8
		0xd65f03c0: {returns: true},              // ret
	} {
		want.size = 4
		Equal(t, fmt.Sprintf("%#x", word), fmt.Sprint(decodeAArch64(order.AppendUint32(nil, word))), fmt.Sprint(want))
	}
}

func TestEachKindOfMethodEntryIsKnown(t *testing.T) {
	isEntry := map[string]bool{
		"method entry point (kind = zerolocals)": true, "native method entry point (kind = native)": true,
		"return entry points": false,
	}
	for description, want := range isEntry {
		im := newImage(25)
		size := im.sizes["InterpreterCodelet"]
		codelet := im.object("InterpreterCodelet", values{"_size": size, "_description": im.text(description)})
		queue := im.object("StubQueue", values{"_stub_buffer": codelet, "_queue_end": size})
		im.set(0, "AbstractInterpreter", values{"_code": queue})
		vm, _ := im.mustOpen(t)
		Equal(t, description, vm.methodEntries().Contains(codelet), want)
	}
}

func TestOnlyCodeThatASampleHasHitIsLogged(t *testing.T) {
	p := newProgram(17)
	cold := p.compile(3, 8, stretch{afterCall, []scope{{p.leaf, 0}}})
	vm, log := p.mustOpen(t)
	vm.Scan()
	walkAt(vm, frame{pc: p.code}, nil, p.clock)
	Equal(t, "the sampled method", log.describe(p.code), inOuter)
	Equal(t, "the other method", log.describe(cold), "unnamed")
}
