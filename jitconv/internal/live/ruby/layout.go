package ruby

import (
	"fmt"
	"strings"

	"github.com/jitconv/jitconv/jitconv/internal/live"
	"github.com/jitconv/jitconv/jitconv/internal/remote"
)

// An offsets is what generator/offsets.rb has measured of one version. The structures are those of vm_core.h,
// method.h and internal/class.h. Offsets that have never changed are constants, beside the code that uses them.
type offsets struct {
	// threadContext leads from an rb_thread_t to its current rb_execution_context_t, and contextThread back.
	threadContext, contextThread uint64
	// contextStackStart is machine.stack_start, the highest address of the native stack.
	contextStackStart uint64
	// frameSize is that of an rb_control_frame_t.
	frameSize uint64

	// These are fields of an rb_iseq_constant_body. bodyLines is insns_info, and the last that is read.
	bodyPath, bodyBaseLabel, bodyLabel, bodyFirstLine, bodyLines uint64
	// entryOwner is the class of an rb_method_entry_t, and definitionName the original_id of its definition.
	entryOwner, definitionName uint64
	// stringEmbedded is where a short string has its bytes.
	stringEmbedded uint64

	singletonFlag uint64
	// From 3.3 on, a class has fields for its name, and for the object whose singleton class it is.
	className, classAttached uint64
	// Before, both are hidden instance variables. 3.2 has their values in an array, and their names in shapes.
	classValues, vmShapes uint64
	// 3.1 has them in an st_table, in the class's rb_classext_t.
	extensionTable uint64

	// pushesEarly is set if compiled code makes a frame current before it has filled that frame in.
	pushesEarly bool
}

func learn(p *live.Process) (live.Layout, error) {
	r := &remote.Reader{Memory: p.Memory}
	release := r.Text(p.Address(versionSymbol))
	if r.Failed {
		return nil, fmt.Errorf("%w: it has no version", live.ErrLayout)
	}
	version := release[:max(strings.LastIndexByte(release, '.'), 0)]
	known, isKnown := table[version]
	if !isKnown {
		return nil, fmt.Errorf("jitconv does not know version %q", release)
	}
	if p.Machine.Name != "x86-64" {
		return nil, fmt.Errorf("jitconv does not know version %s on %s", version, p.Machine.Name)
	}
	known.pushesEarly = version == "3.1"
	return &known, nil
}

// word returns a pointer or a size in an object that has been read.
func word(object []byte, offset uint64) uint64 { return remote.Word(offset).In(object) }

// integer returns a field of 32 bits.
func integer(object []byte, offset uint64) uint64 {
	return remote.Field{Offset: offset, Size: 4}.In(object)
}
