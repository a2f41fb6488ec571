package hotspot

import (
	"fmt"
	"strings"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/live"
	"github.com/jitconv/jitconv/jitconv/internal/remote"
)

// A layout says where one build of HotSpot keeps what jitconv reads.
type layout struct {
	version  int
	heap     heapLayout
	blob     blobLayout
	scopes   scopeLayout
	method   methodLayout
	codelets codeletLayout
	flags    flagLayout
	counters counterLayout
	// callStubReturn is where Java code returns to if native code has called it.
	callStubReturn field
	// numberBias is what the JVM adds to each byte of an UNSIGNED5 number.
	numberBias byte
}

// learn returns an error unless the JVM's tables have all that the reader needs.
func learn(p *live.Process) (live.Layout, error) {
	r := &remote.Reader{Memory: remote.NewCache(p.Memory)}
	t := readTables(r, p)
	if r.Failed {
		return nil, fmt.Errorf("%w: its VMStructs make no sense", live.ErrLayout)
	}
	l := &layout{
		heap: newHeapLayout(t), blob: newBlobLayout(t), scopes: newScopeLayout(t), method: newMethodLayout(t),
		codelets: newCodeletLayout(t), flags: newFlagLayout(t), counters: newCounterLayout(t),
		callStubReturn: t.field("StubRoutines::_call_stub_return_address"),
	}
	version := t.field("Abstract_VM_Version::_vm_major_version")
	if len(t.missing) > 0 {
		return nil, fmt.Errorf("%w: its VMStructs lack %s", live.ErrLayout, diag.List(t.missing))
	}
	l.version = int(r.Number(p.Base, version))
	if l.heap.only.Exists() { // JDK 8's VM calls itself version 25
		l.version = 8
	}
	if l.version >= 20 {
		l.numberBias = 1
	}
	return l, nil
}

// A flagLayout leads to the JVM's -XX options (jvmFlag.hpp).
type flagLayout struct {
	all, count, name, value field
	size                    uint64
}

func newFlagLayout(t *tables) flagLayout {
	of := func(name string) field { return t.field("JVMFlag::"+name, "Flag::"+name) }
	return flagLayout{of("flags"), of("numFlags"), of("_name"), of("_addr"), t.sizeOf("JVMFlag", "Flag")}
}

// isSet reports whether one of the JVM's boolean options is on.
func (l *flagLayout) isSet(r *remote.Reader, base uint64, wanted string) bool {
	const most = 1 << 13
	flag := r.Number(base, l.all)
	for range min(r.Number(base, l.count), most) {
		if name := r.Number(flag, l.name); name != 0 && r.Text(name) == wanted {
			return r.Number(r.Number(flag, l.value), field{Size: 1}) != 0
		}
		flag += l.size
	}
	return false
}

// A codeletLayout leads to the InterpreterCodelets, the named pieces of the interpreter (interpreter.hpp).
type codeletLayout struct{ queue, buffer, end, size, description field }

func newCodeletLayout(t *tables) codeletLayout {
	return codeletLayout{
		t.field("AbstractInterpreter::_code"), t.field("StubQueue::_stub_buffer"), t.field("StubQueue::_queue_end"),
		t.field("InterpreterCodelet::_size"), t.field("InterpreterCodelet::_description"),
	}
}

// methodEntries returns the parts of the interpreter that build a method's frame.
func (l *codeletLayout) methodEntries(r *remote.Reader, base uint64) *interval.Set {
	const most = 1 << 12
	entries, queue := interval.NewSet(), r.Number(base, l.queue)
	codelet := r.Number(queue, l.buffer)
	end := codelet + r.Number(queue, l.end)
	for i := 0; i < most && codelet < end && !r.Failed; i++ {
		next := codelet + r.Number(codelet, l.size)
		// From JDK 21 on, the entry of a native method is a "native method entry point".
		if strings.Contains(r.Text(r.Number(codelet, l.description)), "method entry") && next > codelet {
			entries.Add(interval.Range{Lo: codelet, Hi: next})
		}
		codelet = next
	}
	return entries
}
