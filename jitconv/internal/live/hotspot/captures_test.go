package hotspot

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/jitconv/jitconv/jitconv/internal/native/unwind"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
	"github.com/jitconv/jitconv/jitconv/internal/testing/livetest"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

const chainSource = "testdata/Chain.java"

func TestRemakeCaptures(t *testing.T) {
	livetest.NeedCapturing(t)
	classes := NewDir(t)
	source := classes.Write("Chain.java", ReadFile(t, chainSource))
	classes.Run("javac", "--release", "8", source)
	record := func(t *testing.T, java, root string) {
		livetest.Record(t, Runtime, filepath.Join("testdata", filepath.Base(t.Name())+".capture"), livetest.Program{
			Command: []string{
				java, "-Xbatch", "-Xmx32m", "-XX:+UseSerialGC", "-XX:+PerfDisableSharedMem",
				"-XX:-UseOnStackReplacement",
				"-XX:+UnlockDiagnosticVMOptions", "-XX:+DebugNonSafepoints", "-XX:CompileCommand=quiet",
				"-XX:CompileCommand=dontinline,Chain::hot", "-XX:CompileCommand=exclude,Chain::slow",
				"-XX:Tier4CompileThreshold=2000000000", "-XX:Tier4BackEdgeThreshold=2000000000", "Chain",
			},
			Files: Glob(t, classes.Path("*.class")), Samples: 60, AArch64Root: root,
		})
	}
	t.Run("jdk8", func(t *testing.T) { record(t, Program(t, "JITCONV_OLD_JAVA", "java8"), "") })
	t.Run("jdk17", func(t *testing.T) { record(t, "java", "") })
	t.Run("jdk25", func(t *testing.T) { record(t, Program(t, "JITCONV_OTHER_JAVA", "java25"), "") })
	t.Run("jdk17-aarch64", func(t *testing.T) {
		root := os.Getenv("JITCONV_ARM64_ROOT")
		if root == "" {
			t.Skip("JITCONV_ARM64_ROOT is not set")
		}
		record(t, filepath.Join(root, "usr/lib/jvm/java-17-openjdk-arm64/bin/java"), root)
	})
}

// sourceStacks returns each stack that the source allows, by its innermost function. The JDK's frames have no lines.
func sourceStacks(t *testing.T) map[string][]string {
	lines := strings.Split(string(ReadFile(t, chainSource)), "\n")
	at := func(function, comment string) string {
		i := slices.IndexFunc(lines, func(line string) bool { return strings.HasSuffix(line, "// in "+comment) })
		return fmt.Sprintf("%s Chain.java:%d", function, i+1)
	}
	quick := []string{
		at("void Chain.quick(long) [tier3]", "quick"),
		at("void Chain$Starter.<clinit>() [interpreted]", "the initialiser"),
		"stub", "native", "java.lang.Class.forName0", "java.lang.Class.forName",
		at("void Chain.main(java.lang.String[]) [interpreted]", "main"),
		"stub", "native",
	}
	call := func(callers []string, callee string) []string { return append([]string{callee}, callers...) }
	hot := call(quick, at("long Chain.hot(long) [tier4]", "hot"))
	middle := call(hot, at("long Chain.middle(long)", "middle"))
	return map[string][]string{
		"quick": quick, "hot": hot, "middle": middle,
		"leaf": call(middle, at("long Chain.leaf(long)", "leaf")),
		"slow": call(quick, at("long Chain.slow(long) [interpreted]", "slow")),
		"stub": call(quick, "stub"), // an adapter, on the way to slow
	}
}

// outline leaves out what differs between builds of the JDK.
func outline(stack livetest.Stack) (names []string) {
	for _, f := range stack.Frames {
		switch {
		case f.Binary != "":
			names = append(names, "native")
		case f.Traits.IsStub:
			names = append(names, "stub")
		case strings.HasPrefix(f.Function, "java.lang.Class "):
			name, _, _ := strings.Cut(strings.Fields(f.Function)[1], "(")
			names = append(names, name)
		default:
			names = append(names, f.String())
		}
	}
	return slices.CompactFunc(names, func(a, b string) bool { return a == b && !strings.Contains(a, "Chain") })
}

func TestRealStacksAreThoseOfTheSource(t *testing.T) {
	allowed, methodName := sourceStacks(t), regexp.MustCompile(`Chain\.(\w+)\(`)
	for _, path := range Glob(t, "testdata/*.capture") {
		t.Run(filepath.Base(path), func(t *testing.T) {
			stacks, err := livetest.Load(t, path).Replay(Runtime)
			Check(t, err)
			met := map[string]int{}
			for i, stack := range stacks {
				got, innermost := outline(stack), "stub"
				if got[0] == "native" { // the interpreter asks the JVM now and then whether to compile slow
					got = got[1:]
				}
				if match := methodName.FindStringSubmatch(got[0]); match != nil {
					innermost = match[1]
				}
				met[innermost]++
				Equal(t, fmt.Sprint("sample ", i), got, allowed[innermost])
				Equal(t, fmt.Sprint("the end of sample ", i), stack.End, unwind.Whole)
				checkTraits(t, stack)
			}
			t.Log(met)
			Equal(t, "samples lie in both leaf and slow", met["leaf"] > 0 && met["slow"] > 0, true)
		})
	}
}

func checkTraits(t *testing.T, stack livetest.Stack) {
	tiers := map[string]runtimes.Tier{
		"Chain.hot(": runtimes.Optimised, "Chain.quick(": runtimes.Baseline, "Chain.main(": runtimes.Interpreted,
	}
	for _, f := range stack.Frames {
		isInlined := strings.Contains(f.Function, "Chain.leaf(") || strings.Contains(f.Function, "Chain.middle(")
		Equal(t, f.Function+" is inlined", f.IsInlined, isInlined)
		for method, tier := range tiers {
			if strings.Contains(f.Function, method) {
				Equal(t, "the tier of "+f.Function, f.Traits.Tier, tier)
			}
		}
	}
}

func FuzzCaptures(f *testing.F) { livetest.Fuzz(f, Runtime, Glob(f, "testdata/*.capture")...) }
