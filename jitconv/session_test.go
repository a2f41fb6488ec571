package jitconv_test

import (
	"debug/elf"
	"os"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/jitconv/jitconv/jitconv"
	"github.com/jitconv/jitconv/jitconv/internal/testing/dumptest"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

// addSamples gives a pid samples in the session, and returns where its .jo belongs.
func addSamples(dir Dir, pid string) string {
	const anonymous = "session/samples/current/{root}/usr/bin/java/{dep}/{anon:anon}/"
	dir.Write(anonymous+pid+".0x7f00.0x7fff/CPU_CLK.100000.0.all.all.all", nil)
	return dir.Path(anonymous + pid + ".jo")
}

func TestSessionOfARealJVM(t *testing.T) {
	everywhere(t, "oprofile/*.dump", []string{"oprofile/real/*.dump"}, func(t *testing.T, dump string) {
		dir := NewDir(t)
		dir.Write("dumps/42.dump", ReadFile(t, dump))
		output := addSamples(dir, "42")
		table, want := expectedTable(t, strings.TrimSuffix(dump, ".dump"))
		_, err := jitconv.ConvertSession(t.Context(), jitconv.SessionOptions{
			SessionDir: dir.Path("session"), DumpDir: dir.Path("dumps"), Start: table.Start, End: table.End,
		})
		Check(t, err)

		// This is what opreport needs.
		f := openELF(t, output)
		Equal(t, "symbols", elfRows(t, f), want)
		Equal(t, "type", f.Type, elf.ET_EXEC)
		symbols, err := f.Symbols()
		Check(t, err)
		for _, symbol := range symbols {
			s := f.Sections[symbol.Section]
			if s.Type != elf.SHT_PROGBITS || s.Flags&elf.SHF_EXECINSTR == 0 || f.Section(s.Name) != s || symbol.Value-s.Addr >= s.Size {
				t.Fatalf("%s is not within a uniquely named section of code: %+v", symbol.Name, s.SectionHeader)
			}
		}
	})
}

func TestSessionDeletesOnlyWhatIsSafe(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux can tell whether a file is open")
	}
	dir, good := NewDir(t), dumptest.NewOProfile()
	good.Load(5, 0x1000, 8, "f")
	const broken, link, locked, open, unsampled, fine = "1", "2", "3", "4", "5", "6"
	for _, pid := range []string{locked, open, unsampled, fine} {
		dir.Write("dumps/"+pid+".dump", good.Data)
	}
	dir.Write("dumps/"+broken+".dump", good.Data[:20])
	Check(t, os.Symlink(dir.Write("secret", good.Data), dir.Path("dumps/"+link+".dump")))
	bystander := dir.Write("session/tmp/bystander", nil)
	for _, pid := range []string{broken, link, locked, open, fine} {
		addSamples(dir, pid)
	}
	for _, pid := range []string{open, locked} {
		f, err := os.Open(dir.Path("dumps/" + pid + ".dump"))
		Check(t, err)
		defer f.Close()
		if pid == locked {
			Check(t, syscall.Flock(int(f.Fd()), syscall.LOCK_EX))
		}
	}

	conversions, err := jitconv.ConvertSession(t.Context(), jitconv.SessionOptions{
		SessionDir: dir.Path("session"), DumpDir: dir.Path("dumps"), DeleteDumps: true, End: jitconv.ClockTime(9 * second),
	})
	Check(t, err)
	var outcomes []string
	for _, c := range conversions {
		outcome := strings.Join(append([]string{string(c.Status)}, kinds(c.Warnings)...), " ")
		if _, err := os.Lstat(c.Input); err != nil {
			outcome += " deleted"
		}
		outcomes = append(outcomes, outcome)
	}
	Equal(t, "outcomes", outcomes, []string{"failed", "failed", "skipped dump-locked", "converted dump-kept", "skipped", "converted deleted"})
	Fails(t, conversions[1].Err, "symbolic link")
	stat(t, bystander)
}
