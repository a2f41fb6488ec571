package view

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/jitconv/jitconv/jitconv/internal/profile"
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
	p := dumptest.Profile("c:main;JS:f>JS:g;Builtin:Sort;c:qsort", "c:main;JS:g", "c:main;JS:f", "c:start;c:collect")
	Equal(t, "hottest", Hottest(p, 2), []Hot{{"JS:g", 50}, {"JS:f", 25}})
}

func TestShorteningKeepsEachFunctionsOwnTime(t *testing.T) {
	var stacks []string
	for i := range 6000 {
		stacks = append(stacks, fmt.Sprintf("root;branch%d;%sleaf%d", i, strings.Repeat("deep;", 50), i%2))
	}
	short := shortened(byFunction(dumptest.Profile(stacks...)))
	Equal(t, "stacks", dumptest.StacksOf(short), []string{"root;[rare call paths];leaf0", "root;[rare call paths];leaf1"})
	Equal(t, "hottest", Hottest(short, 2), []Hot{{"leaf0", 50}, {"leaf1", 50}})
}

func TestOnlyLocalNamesReachThePages(t *testing.T) {
	pages := onlyLocalNames(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	for host, want := range map[string]int{"localhost:80": 200, "127.0.0.1:80": 200, "[::1]:80": 200, "rebound.example": 403} {
		answer := httptest.NewRecorder()
		pages.ServeHTTP(answer, &http.Request{Host: host})
		Equal(t, host, answer.Code, want)
	}
}
