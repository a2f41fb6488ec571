package perfdata_test

import (
	"bytes"
	"errors"
	"fmt"
	"testing"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
	"github.com/jitconv/jitconv/jitconv/internal/testing/dumptest"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

func open(t *testing.T, data []byte) *perfdata.File {
	t.Helper()
	f, err := perfdata.Open(t.Context(), files.Input{Reader: bytes.NewReader(data)})
	Check(t, err)
	t.Cleanup(func() { f.Close() })
	Check(t, f.Walk(t.Context(), func(*perfdata.Record) error { return nil }))
	return f
}

// summary describes each sample and mapping, in time order.
func summary(t *testing.T, f *perfdata.File) (lines []string) {
	t.Helper()
	Check(t, f.WalkInTimeOrder(t.Context(), func(r *perfdata.Record) error {
		var s perfdata.Sample
		if r.Type == perfdata.RecordSample && r.DecodeSample(&s) {
			line := fmt.Sprintf("%d: pid %d", s.Time, s.PID)
			for _, stretch := range s.AppendStack(nil, f.ProgramCounter()) {
				for i := range stretch.Len() {
					line += fmt.Sprintf(" %x", stretch.Addr(i))
				}
			}
			lines = append(lines, line)
		} else if r.Type == perfdata.RecordMmap2 {
			m, _ := r.DecodeMapping()
			lines = append(lines, fmt.Sprintf("%d: %x-%x %s", r.Time, m.Lo, m.Hi, m.Path))
		}
		return nil
	}))
	return lines
}

// twoProcessors holds one processor's records and then the other's.
func twoProcessors() *dumptest.Recording {
	r := dumptest.NewRecording()
	r.Sample(30, 7, 0x1010, 0x1020)
	r.Round()
	r.Map(10, 7, 0x1000, 0x100, "/bin/a")
	r.Sample(20, 8, 0x1030)
	r.Round()
	return r
}

var inOrder = []string{"10: 1000-1100 /bin/a", "20: pid 8 1030", "30: pid 7 1010 1020"}

func TestEveryFormGivesTheRecordsInTimeOrder(t *testing.T) {
	r := twoProcessors()
	for form, data := range map[string][]byte{"file": r.Bytes(), "pipe": r.Piped(), "compressed": r.Compressed(13).Bytes()} {
		Equal(t, form, summary(t, open(t, data)), inOrder)
	}
}

func TestWhatIsWrittenReadsBack(t *testing.T) {
	source, id := open(t, twoProcessors().Bytes()), bytes.Repeat([]byte{7}, 16)
	dir := NewDir(t)
	var piped bytes.Buffer
	for _, output := range []files.Output{{Path: dir.Path("out")}, {Writer: &piped}} {
		draft, err := files.Create(output, 0o600)
		Check(t, err)
		defer draft.Close()
		w := perfdata.NewWriter(draft, &source.Header)
		Check(t, source.WalkInTimeOrder(t.Context(), func(r *perfdata.Record) error { return w.Write(r.Data) }))
		Check(t, w.Finish([]perfdata.BuildID{{Path: "/bin/a", ID: id}}))
		Check(t, draft.Commit(t.Context()))
	}
	for _, data := range [][]byte{ReadFile(t, dir.Path("out")), piped.Bytes()} {
		written := open(t, data)
		Equal(t, "records", summary(t, written), inOrder)
		Equal(t, "build ids", written.BuildIDs(), map[string][]byte{"/bin/a": id})
	}
}

func TestClock(t *testing.T) {
	r := twoProcessors()
	Equal(t, "with -k mono", open(t, r.Bytes()).Clock(), perfdata.ClockMonotonic)
	r.DefaultClock = true
	Equal(t, "without", open(t, r.Bytes()).Clock(), perfdata.ClockPerf)
}

func TestCutHeaderSaysWhere(t *testing.T) {
	_, err := perfdata.Open(t.Context(), files.Input{Path: "cut", Reader: bytes.NewReader(twoProcessors().Bytes()[:50])})
	located, _ := errors.AsType[*diag.FileError](err)
	if !errors.Is(err, diag.ErrDamaged) || located == nil || located.File != "cut" || located.Offset != 50 {
		t.Errorf("got %v, want damage at offset 50 of cut", err)
	}
}
