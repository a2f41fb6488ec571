package runtimes_test

import (
	"strings"
	"testing"

	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
	"github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

func TestARuntimeIsKnownByTheWholeNameOfItsBinary(t *testing.T) {
	for want, names := range map[string]string{
		"V8":             "node,nodejs,node-22,libnode.so.108,deno,node (deleted)",
		"JavaScriptCore": "bun,bun.exe",
		"CPython":        "python,python3.13t,libpython3.12.so.1.0",
		"JVM":            "java,libjvm.so",
		"Erlang":         "beam.smp,beam.debug.smp",
		"PHP":            "php8.2,php-fpm8.2,php8.2-cgi,libphp8.2.so",
		"Julia":          "julia,libjulia-internal.so.1.11.2",
		"Ruby":           "ruby3.1,libruby-3.1.so.3.1.2",
		"Mono":           "mono,mono-sgen,libmonosgen-2.0.so.1.0.0",
		"LuaJIT":         "luajit-2.1.0-beta3,libluajit-5.1.so.2",
		"PyPy":           "pypy3,libpypy3.9-c.so",
		"":               "monolith,node_exporter,node2vec,denoise,bun-server,beamer,phpstorm,rubyfmt,dartboard,postgrest",
	} {
		for name := range strings.SplitSeq(names, ",") {
			got := ""
			if r := runtimes.OfPrograms([]string{name}); r != nil {
				got = r.Engine
			}
			testenv.Equal(t, name, got, want)
		}
	}
}
