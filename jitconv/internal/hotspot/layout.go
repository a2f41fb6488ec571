package hotspot

import (
	"fmt"
	"strings"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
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
	// callStubReturn is where Java code returns to if native code has called it.
	callStubReturn field
}

// readLayout returns an error unless the tables have all that is needed.
func readLayout(r *reader, t *tables) (*layout, error) {
	l := &layout{
		heap: newHeapLayout(t), blob: newBlobLayout(t), scopes: newScopeLayout(t), method: newMethodLayout(t),
		codelets: newCodeletLayout(t), flags: newFlagLayout(t),
		callStubReturn: t.field("StubRoutines::_call_stub_return_address"),
	}
	version := t.field("Abstract_VM_Version::_vm_major_version")
	if len(t.missing) > 0 {
		return nil, fmt.Errorf("%w: they lack %s", ErrUnknownTables, diag.List(t.missing))
	}
	l.version = int(r.number(0, version))
	if l.heap.only.exists() { // whose VM calls itself version 25
		l.version = 8
	}
	return l, nil
}

// numberBias is what the JVM adds to each byte of a packed number.
func (l *layout) numberBias() byte {
	if l.version >= 20 {
		return 1
	}
	return 0
}

type flagLayout struct {
	all, count, name, value field
	size                    uint64
}

func newFlagLayout(t *tables) flagLayout {
	of := func(name string) field { return t.field("JVMFlag::"+name, "Flag::"+name) }
	return flagLayout{of("flags"), of("numFlags"), of("_name"), of("_addr"), t.sizeOf("JVMFlag", "Flag")}
}

// isSet reports whether one of the JVM's boolean options is.
func (l *flagLayout) isSet(r *reader, wanted string) bool {
	const most = 1 << 13
	flag := r.number(0, l.all)
	for range min(r.number(0, l.count), most) {
		if name := r.number(flag, l.name); name != 0 && r.text(name) == wanted {
			return r.number(r.number(flag, l.value), field{size: 1}) != 0
		}
		flag += l.size
	}
	return false
}

type codeletLayout struct{ queue, buffer, end, size, description field }

func newCodeletLayout(t *tables) codeletLayout {
	return codeletLayout{
		t.field("AbstractInterpreter::_code"), t.field("StubQueue::_stub_buffer"), t.field("StubQueue::_queue_end"),
		t.field("InterpreterCodelet::_size"), t.field("InterpreterCodelet::_description"),
	}
}

// methodEntries returns the parts of the interpreter that build a method's frame.
func (l *codeletLayout) methodEntries(r *reader) *interval.Set {
	const most = 1 << 12
	entries, queue := interval.NewSet(), r.number(0, l.queue)
	codelet := r.number(queue, l.buffer)
	end := codelet + r.number(queue, l.end)
	for i := 0; i < most && codelet < end && !r.failed; i++ {
		next := codelet + r.number(codelet, l.size)
		if strings.HasPrefix(r.text(r.number(codelet, l.description)), "method entry") && next > codelet {
			entries.Add(interval.Range{Lo: codelet, Hi: next})
		}
		codelet = next
	}
	return entries
}
