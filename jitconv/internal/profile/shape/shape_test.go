package shape_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/profile"
	"github.com/jitconv/jitconv/jitconv/internal/profile/shape"
	"github.com/jitconv/jitconv/jitconv/internal/testing/dumptest"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

// profileOfNames has a sample in each generated function. Unlike in [dumptest.Profile], a name may hold ">".
func profileOfNames(names ...string) *profile.Profile {
	p := dumptest.Profile(strings.Split("abcdefgh"[:len(names)], "")...)
	for i, f := range p.Functions() {
		*f = *profile.NewGenerated(profile.Name{Shown: names[i]}, dump.Traits{})
	}
	return p
}

func TestAnAsyncMethodIsMergedUnderItsOwnName(t *testing.T) {
	const first, second = "instance void [dn] P+<Load>d__1::MoveNext()", "instance void [dn] P+<Load>d__2::MoveNext()"
	for raw, want := range map[string]string{
		"instance void [dn] P+<HandleAsync>d__1::MoveNext()":                            "P.HandleAsync",
		"instance void [dn] P+<HandleAsync>c__async0::MoveNext()":                       "P.HandleAsync",
		"instance void [dn] Program+<<Main>$>d__0::MoveNext()":                          "Program.Main",
		"instance bool [dn] A.Box`1+In+<Items>d__3`1[int32,System.__Canon]::MoveNext()": "A.Box.In.Items",

		"instance bool [dn] P+Cursor::MoveNext()": "instance bool [dn] P+Cursor::MoveNext()",
	} {
		p := profileOfNames(raw+"[QuickJitted]", raw+"[OptimizedTier1]", first+"[QuickJitted]", second+"[QuickJitted]")
		_, err := shape.Apply(t.Context(), p, shape.Options{MergeVersions: true})
		Check(t, err)
		Equal(t, "names, with two overloads", dumptest.StacksOf(p), []string{want, want, first, second})
	}

	// The compiler renumbers them when a method is added.
	before, after := profileOfNames(first+"[QuickJitted]"), profileOfNames(second+"[QuickJitted]")
	Check(t, shape.Subtract(after, before))
	_, err := shape.Apply(t.Context(), after, shape.Options{MergeVersions: true})
	Check(t, err)
	Equal(t, "names in a comparison", dumptest.StacksOf(after), []string{"P.Load", "P.Load"})
}

func TestInlinedFunctionsAreShapedAsAnyOther(t *testing.T) {
	stacks := []string{
		"c:main;JS:*run /a.js:1:1>Builtin:ArrayMap>JS:*each /a.js:5:1;c:memcpy",
		"c:main;JS:~run /a.js:1:1;JS:~each /a.js:5:1",
		"c:main;c:collect",
	}
	for name, c := range map[string]struct {
		options shape.Options
		want    []string
	}{
		"only JIT": {shape.Options{OnlyJIT: true}, []string{"JS:run>JS:each", "JS:run;JS:each", "[thread main]"}},
		"from":     {shape.Options{From: regexp.MustCompile("^JS:each$")}, []string{"JS:each;memcpy", "JS:each"}},
	} {
		p := dumptest.Profile(stacks...)
		c.options.MergeVersions = true
		_, err := shape.Apply(t.Context(), p, c.options)
		Check(t, err)
		Equal(t, name, dumptest.StacksOf(p), c.want)
	}
}
