package view

import (
	"net/http"
	"testing"

	"github.com/jitconv/jitconv/jitconv/internal/profile"
	"github.com/jitconv/jitconv/jitconv/internal/profile/shape"
	"github.com/jitconv/jitconv/jitconv/internal/testing/dumptest"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

func TestNamesakesGetAsMuchOfTheirPathAsTheyNeed(t *testing.T) {
	p := dumptest.Profile("py::init:/a/util.py", "py::init:/b/util.py", "py::init:/c/db/__init__.py", "py::alone:/a/util.py")
	p.Respell(func(f *profile.Function) profile.Name { return profile.Name{Shown: f.Name} })
	Prepare(p)
	Equal(t, "names", dumptest.StacksOf(p), []string{"py::init (a/util)", "py::init (b/util)", "py::init (db)", "py::alone"})
}

func TestNativeTimeGoesToTheProgramsInnermostFunction(t *testing.T) {
	const collector, compiler = "c:v8::internal::Heap::CollectGarbage", "c:v8::internal::Compiler::Compile"
	p := dumptest.Profile("c:main;JS:f>JS:g;Builtin:Sort;c:qsort", "c:main;JS:g", "c:main;JS:f", "c:main;JS:g;"+collector+";c:memcpy", compiler)
	hottest, upkeep := Hottest(p, 2)
	Equal(t, "hottest", hottest, []Hot{{"JS:g", 40}, {"JS:f", 20}})
	Equal(t, "upkeep", upkeep, []Hot{{"garbage collection", 20}, {"compiling", 20}})
}

func TestCompilingIsNoFunctionsOwnTimeInAnyView(t *testing.T) {
	const compiling = "c:main;JS:f;c:v8::internal::Compiler::Compile;c:memcpy"
	p := dumptest.Profile(compiling, "c:main;JS:f;c:qsort")
	hottest, upkeep := Hottest(p, 2)
	Equal(t, "the summary", append(hottest, upkeep...), []Hot{{"JS:f", 50}, {"compiling", 50}})

	_, err := shape.Apply(t.Context(), p, shape.Options{OnlyJIT: true, SplitUpkeep: true})
	Check(t, err)
	Equal(t, "--only-jit", dumptest.StacksOf(p), []string{"JS:f;[compiling]", "JS:f"})
}

func TestOnlyLocalNamesReachThePages(t *testing.T) {
	for host, want := range map[string]bool{"localhost:80": true, "127.0.0.1:80": true, "[::1]:80": true, "rebound.example": false} {
		Equal(t, host, hasLocalName(&http.Request{Host: host}), want)
	}
}

func TestAChangeIsNoiseUpToThreeDeviations(t *testing.T) {
	// Counts of 200 and 200 differ by chance with a deviation of 20.
	Equal(t, "170 against 230", change{before: 170, after: 230, samples: 400}.isNoise(), true)
	Equal(t, "169 against 231", change{before: 169, after: 231, samples: 400}.isNoise(), false)
	Equal(t, "without counts", change{before: 200, after: 201}.isNoise(), false)
}
