package jitconv_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	pprof "github.com/google/pprof/profile"

	"github.com/jitconv/jitconv/jitconv"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

func TestOutputsOfEarlierReleasesOpen(t *testing.T) {
	released := Glob(t, Fixture("released/*.elf"))
	Equal(t, "files", len(released) >= 2, true)
	for _, path := range released {
		dump := openDump(t, fromPath(path))
		info, err := dump.Info(t.Context())
		Check(t, err)
		Equal(t, path, [...]string{fmt.Sprint(info.PID), string(info.Origin)}, [...]string{"4626", "jitdump"})
		Equal(t, path, exercise(t, dump), elfRows(t, openELF(t, path)))
		Equal(t, path, dump.Warnings(), nil)
	}
	const addr = 0x7f5efc10027a
	Equal(t, "line", sourceAt(t, fromPath(Fixture("released/table-v1.elf")), addr), sourceAt(t, fromPath(Fixture("julia/jit-4626.dump")), addr))

	future := bytes.Replace(ReadFile(t, released[0]), []byte(`"version":1`), []byte(`"version":9`), 1)
	_, err := jitconv.Open(t.Context(), fromBytes(future))
	Fails(t, err, "upgrade jitconv")
}

func TestTheReleasedLedgerIsHeeded(t *testing.T) {
	s, recording, _ := newRerunScene(t)
	s.dir.Write("perf.jit.data.syms/.ledger.json", ReadFile(t, Fixture("released/ledger-v1.json")))
	written := inject(t, s.dir, recording).Processes[0].Written[0]
	Equal(t, "a retired path is used", written == s.dir.Path("perf.jit.data.syms/70001/jitted-node.so"), false)
	Contains(t, string(ReadFile(t, s.dir.Path("perf.jit.data.syms/.ledger.json"))), "4626/jitted-julia.so")
}

func TestAReleasedTableKnowsWhatWasReused(t *testing.T) {
	dir := NewDir(t)
	recording := dir.Write("perf.data", ReadFile(t, Fixture("postgres/perf.data")))
	report := inject(t, dir, recording, jitconv.Symbols{Path: Fixture("released/0.2.0/postgres.elf")})
	Equal(t, "named, uncertain, unnamed", counts(report.Processes[0]), [3]int{28, 28, 0})
}

func TestAReleasedDirectoryOpensWhole(t *testing.T) {
	const recordedIn = "srv/example/jitconv.out"
	release, root := Fixture("released/0.2.0"), NewDir(t)
	Check(t, os.CopyFS(root.Path(recordedIn), os.DirFS(release+"/jitconv.out")))
	file := func(name string) string { return root.Path(recordedIn + "/" + name) }

	stored, err := pprof.ParseData(ReadFile(t, file("perf.pb.gz")))
	Check(t, err)
	checkFloors(t, release, profileStacks(stored))
	for _, name := range []string{"perf.data", "perf.pb.gz"} {
		p, _ := makeProfile(t, fromPath(file(name)), jitconv.ProfileOptions{})
		Equal(t, name, tally(onlyJIT(profileStacks(p))), tally(onlyJIT(profileStacks(stored))))
	}

	// With a single map in place of the snapshots, all of the JVM's samples would be uncertain.
	report := injectWith(t, NewDir(t), file("perf.data"), jitconv.InjectOptions{})
	Equal(t, "the JVM's named, uncertain, unnamed", counts(report.Processes[1]), [3]int{126, 1, 1}) // one shows only the interpreter

	var folded bytes.Buffer
	options := jitconv.ProfileOptions{Format: jitconv.FormatFolded, SymFS: root.Path(".")}
	_, err = jitconv.Profile(t.Context(), fromPath(file("perf.jit.data")), jitconv.Output{Writer: &folded}, options)
	Check(t, err)
	Contains(t, folded.String(), "long Hot.work(int) ", "TRACE-1$hot$2 47")
}

func TestAReleasedDirectoryKeepsItsWaitsAndSources(t *testing.T) {
	p, _ := makeProfile(t, fromPath(Fixture("released/0.3.0/jitconv.out/perf.data")), jitconv.ProfileOptions{SourceMaps: true})
	Equal(t, "what is shown", p.DefaultSampleType, "wall-time")
	var rested int64
	isInlined := false
	for _, sample := range p.Sample {
		for _, location := range sample.Location {
			for i, line := range location.Line {
				isOriginal := strings.HasSuffix(line.Function.Filename, "app.ts")
				isInlined = isInlined || isOriginal && i == 0 && len(location.Line) > 1 && strings.Contains(line.Function.Name, "mix")
				if isOriginal && strings.Contains(line.Function.Name, "rest") {
					rested += sample.Value[len(sample.Value)-1]
				}
			}
		}
	}
	Equal(t, "mix is inlined", isInlined, true)
	Between(t, "the seconds in rest", time.Duration(rested).Seconds(), 0.29, 0.32) // app.ts waits for 300 ms

	dump := openDump(t, fromPath(Fixture("released/0.3.0/inlined.elf")))
	Equal(t, "symbols", exercise(t, dump), elfRows(t, openELF(t, Fixture("released/0.3.0/inlined.elf"))))
}

func TestAReleasedJVMDumpKeepsItsChains(t *testing.T) {
	recording := Fixture("released/0.3.0/java.out/perf.data")
	stacks := strings.Join(folded(t, fromPath(recording), jitconv.ProfileOptions{}), "\n")
	Between(t, "the share of the inlined method", Share(t, stacks, `Mix.main.*Mix.loop.*;long Mix.mix`, `Mix\.`), 0.8, 1)
	_, report := makeProfile(t, fromPath(recording), jitconv.ProfileOptions{})
	Equal(t, "uncertain", report.Processes[0].Uncertain, 0)
}

// Rest.java sleeps for 300 ms under more frames than a stack copy holds, and then runs an inlined method.
func TestEachResultOfAReleasedRecordingOpens(t *testing.T) {
	archive, err := zip.OpenReader(Fixture("released/0.3.0/whole.out.zip"))
	Check(t, err)
	defer archive.Close()
	root := NewDir(t)
	Check(t, os.CopyFS(root.Path("srv/example"), archive))
	for _, name := range []string{".", "perf.data", "perf.pb.gz", "perf.jit.data"} {
		t.Run(name, func(t *testing.T) {
			in := fromPath(root.Path("srv/example/whole.out/" + name))
			stacksOf := func(event string) string {
				return strings.Join(folded(t, in, jitconv.ProfileOptions{SymFS: root.Path("."), Event: event}), "\n")
			}
			const inlined = `Rest.main.*Rest.loop[^;]*tier4.;long Rest.mix\(long\)`
			Between(t, "the share of the inlined method", Share(t, stacksOf("cpu-clock"), inlined, `Rest.loop`), 0.9, 1)
			const deepSleep = `deeper than the stack copy.*Rest.down.*Thread.sleep`
			slept := time.Duration(Weight(t, stacksOf("offcpu-time"), deepSleep))
			Between(t, "the seconds asleep", slept.Seconds(), 0.3, 0.32)
		})
	}
}

// Without root, two runs of dd share a processor. Some short programs follow, and an unreadable one.
// The expected sums are those of the periods that perf script prints.
func TestAReleasedRecordingKeepsItsGaps(t *testing.T) {
	in := fromPath(Fixture("released/0.4.0/gaps.out"))
	_, report := makeProfile(t, in, jitconv.ProfileOptions{})
	got := []float64{report.Unsampled.KernelSeconds, report.Unsampled.ShortSeconds, report.StarvedSeconds}
	Equal(t, "in the kernel, too short, starved", got, []float64{0.309480449, 0.012965480, 0.314324600})
	Contains(t, warningOf(t, report.Warnings, jitconv.KindMissingTime).Message, "the time of unreadable")
	waits := strings.Join(folded(t, in, jitconv.ProfileOptions{Event: "offcpu-time"}), "\n")
	Equal(t, "the waits for a processor", Weight(t, waits, `\[waiting for a processor\]`), 314324600)
}
