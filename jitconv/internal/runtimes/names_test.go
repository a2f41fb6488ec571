package runtimes_test

import (
	"strings"
	"testing"

	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
	"github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

func TestParse(t *testing.T) {
	type function = runtimes.Function
	for want, versions := range map[function][]string{
		{Name: "JS:hot", File: "/p/a.js", Line: 1}:               {"JS:~hot /p/a.js:1:18", "JS:^hot /p/a.js:1:18", "JS:+hot /p/a.js:1:9", "JS:*'hot /p/a.js:1", "JS:o*hot /p/a.js:1:2"},
		{Name: "JS:get size", File: "/my app/a.js", Line: 20}:    {"JS:*get size /my app/a.js:20:3"},
		{Name: "JS:load", File: "node:internal/loader", Line: 7}: {"JS:~load node:internal/loader:7:3"},
		{Name: "JS:serve", File: "file:///srv/a.ts", Line: 4}:    {"JS:^serve file:///srv/a.ts:4:1"},
		{Name: "JS:(anonymous) a", File: "/p/a.js", Line: 1}:     {"JS:~ /p/a.js:1:1", "JS:* /p/a.js:1:1"},
		{Name: "JS:made", Line: 3}:                               {"JS:*made :3:21"},
		{Name: "JS:open", Line: 1, File: "bundle.js"}:            {"JS:open bundle.js:1:1"},
		{Name: "JS:wasm-function[0]"}:                            {"JS:wasm-function[0]-0-turbofan", "JS:wasm-function[0]"},
		{Name: "JS:sha-256"}:                                     {"JS:sha-256-3-liftoff", "JS:sha-256"},
		{Name: "RegExp:it's:1"}:                                  {"RegExp.< src: 'it's:1' flags: 'gi'", "RegExp.> src: 'it's:1"},
		{Name: "JS:wasm_hot"}:                                    {"JS:wasm_hot-0-turbofan", "JS:wasm_hot-0-liftoff"},
		{Name: "JSC: hot"}:                                       {"JSC-FTL: hot#A0Tw7i", "JSC-Baseline: hot#BxT09a"},
		{Name: "int64 [Hot] Hot::Alpha(int32)"}:                  {"int64 [Hot] Hot::Alpha(int32)[OptimizedTier1]", "int64 [Hot] Hot::Alpha(int32)[QuickJitted]"},
		{Name: "py::Work.run", File: "/p/hot.py"}:                {"py::Work.run:/p/hot.py"},
		{Name: "[JIT] hot", File: "hot.rb", Line: 1}:             {"[JIT] hot@hot.rb:1"},
		{Name: "julia_hot"}:                                      {"julia_hot_16", "julia_hot_204"},
		{Name: "TRACE$hot", Line: 2}:                             {"TRACE-1$hot$2", "TRACE-17$hot$2"},
		{Name: "Builtin:ArrayPush"}:                              {"Builtin:ArrayPush"},
		{Name: "RegExp:^a:1:2"}:                                  {"RegExp:^a:1:2"},
	} {
		for _, raw := range versions {
			got := runtimes.Parse(raw)
			got.Column, got.Anonymous = 0, false
			testenv.Equal(t, raw, got, want)
		}
	}
	testenv.Equal(t, "column", runtimes.Parse("JS:~hot /p/a.js:1:18").Column, 18)
}

func TestV8sPatternsAndWebAssemblyAreKnownByName(t *testing.T) {
	for raw, want := range map[string]runtimes.Tier{
		"RegExp.< src: 'a+' flags: ''": runtimes.UnknownTier,
		"JS:add-7-liftoff":             runtimes.Baseline,
		"JS:add-7-turbofan":            runtimes.Optimised,
	} {
		r := runtimes.OfFunction(raw)
		if r == nil || r.Engine != runtimes.V8 {
			t.Fatalf("%s is not known as V8's", raw)
		}
		testenv.Equal(t, raw, r.TierOf(raw), want)
	}
}

func TestDemangleJVM(t *testing.T) {
	for raw, want := range map[string]string{
		"LHot;hotAlpha(I)J":                    "Hot.hotAlpha(int)",
		"Ljava/util/Map;put([[BLa/B;Z)La/C;#0": "java.util.Map.put(byte[][], a.B, boolean)#0",
		"La/B;<init>()V":                       "a.B.<init>()",
		"La/B;broken(Q)V":                      "La/B;broken(Q)V",
		"long Hot.hotAlpha(int)":               "long Hot.hotAlpha(int)",
	} {
		testenv.Equal(t, raw, runtimes.DemangleJVM(raw), want)
	}
}

func TestWhoMayHaveSnapshots(t *testing.T) {
	for programs, want := range map[string]bool{"java": true, "node libjvm.so": true, "server libc.so.6": true, "node libc.so.6": false} {
		testenv.Equal(t, programs, runtimes.MayHaveSnapshots(strings.Fields(programs)), want)
	}
}

func TestFromModifiedUTF8(t *testing.T) {
	const high, low = "\xed\xa0\xb5", "\xed\xb1\xa5" // as javac writes U+1D465
	for raw, want := range map[string]string{
		"X." + high + low + "()": "X.𝑥()", high + high + low: high + "𝑥", low + high: low + high,
		high + low[:2]: high + low[:2], "힣é𝑥": "힣é𝑥",
	} {
		testenv.Equal(t, raw, runtimes.FromModifiedUTF8(raw), want)
	}
}
