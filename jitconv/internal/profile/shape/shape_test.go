package shape_test

import (
	"regexp"
	"testing"

	"github.com/jitconv/jitconv/jitconv/internal/profile/shape"
	"github.com/jitconv/jitconv/jitconv/internal/testing/dumptest"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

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
