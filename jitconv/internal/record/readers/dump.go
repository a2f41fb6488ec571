package readers

import (
	"cmp"
	"math"
	"os"

	"github.com/jitconv/jitconv/jitconv/internal/arch"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/dump/jitdump"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// A dumpFile is the dump of one process. Its file is only made once there is code to put in it.
// A nil dumpFile can be flushed and closed.
type dumpFile struct {
	set   *Set
	of    *Process
	start uint64

	file   *os.File
	writer *jitdump.Writer
	// failed is set if the file could not be made.
	failed bool
	// unannounced is the file's name, until the recording has told of it.
	unannounced string
}

// Load implements [live.Dump].
func (d *dumpFile) Load(code *dump.Observed) {
	if d.writer == nil && !d.failed {
		d.create()
	}
	if d.writer != nil {
		d.writer.Load(code)
	}
}

// Lose implements [live.Dump].
func (d *dumpFile) Lose(code *dump.Observed, after uint64) {
	if d.writer != nil {
		d.writer.Lose(code, after)
	}
}

func (d *dumpFile) create() {
	pid := d.of.process.PID
	if d.of.hasOwnDump { // which keeps the first name
		d.set.dumps[pid] = max(d.set.dumps[pid], 1)
	}
	d.set.dumps[pid]++
	name := runtimes.DumpName(pid, d.set.dumps[pid])
	file, err := d.set.output.Create(name)
	if d.failed = err != nil; d.failed {
		d.set.output.Warn("the functions of process %d will have no names: %v", pid, err)
		return
	}
	d.file, d.unannounced = file, name
	d.writer = jitdump.NewWriter(file, arch.Host().Target.Machine, pid, d.start)
}

func (d *dumpFile) flush(until uint64) error {
	if d == nil || d.writer == nil {
		return nil
	}
	return d.writer.Flush(until)
}

func (d *dumpFile) close() error {
	if d == nil || d.writer == nil {
		return nil
	}
	return cmp.Or(d.flush(math.MaxUint64), d.file.Close())
}
