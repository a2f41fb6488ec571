package names

import (
	"regexp"
	"sync"
)

type runtime struct {
	name string
	// function matches the names of its functions, and program those of its
	// executable or library.
	function, program *regexp.Regexp
	// logging is how to make it write a dump or a map.
	logging string
}

var runtimes = sync.OnceValue(func() []runtime {
	row := func(name, function, program, logging string) runtime {
		return runtime{name, regexp.MustCompile(function), regexp.MustCompile(program), logging}
	}
	const v8 = `^(JS|Builtin|BytecodeHandler|LazyCompile|RegExp|Eval|Stub):`
	return []runtime{
		row("V8", v8, `^(node|libnode\.)`, "run node with --perf-prof"),
		row("V8", v8, `^deno`, "run deno with --v8-flags=--perf-prof"),
		row("JavaScriptCore", `^JSC-`, `^bun\b`, "run bun with BUN_JSC_useJITDump=1"),
		row("CPython", `^py::`, `^(lib)?python`, "run python with -X perf_jit"),
		row("JVM", `^(L[\w/$]+;.*\(|[\w.$\[\]]+ [\w.$/]+\.[\w$<>]+\(|Interpreter$|StubRoutines|flush_icache_stub$)`, `^(java$|libjvm\.)`,
			"run java with -agentpath:libperf-jvmti.so, or with -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit"),
		row(".NET", `^(stub[ <]|GenerateResolveStub|.* \[[\w.]+\] .*::)`, `^(dotnet$|libcoreclr\.)`, "set DOTNET_PerfMapEnabled=1"),
		row("Erlang", `^\$?[\w.@']+:.+/\d+(-\w+)?$`, `^beam`, "run erl with +JPperf true"),
		row("PHP", `^(TRACE-\d|JIT\$)`, `^php`, "run php with -d opcache.jit_debug=0x20"),
		row("Julia", `^(julia|jfptr|japi\d)_`, `^(lib)?julia`, "set ENABLE_JITPROFILING=1"),
		row("PostgreSQL", `^(evalexpr|deform)_\d`, `^postgres`, "set jit_profiling_support=on"),
		row("Ruby", `^(\[JIT\] |zjit::)`, `^(lib)?ruby`, "run ruby with --yjit-perf or --zjit-perf"),
		row("Mono", `^(\(wrapper |[\w.<>/]+:[\w.]+ \()`, `^mono`, "run mono with --jitmap"),
		row("LuaJIT", `^TRACE_\d+::`, `^(lib)?luajit`, "use a LuaJIT built with -DLUAJIT_USE_PERFTOOLS"),
		row("Wasmtime", `^(_?wasm[\[:_]|.*wasm-function)`, `^wasmtime`, "run wasmtime with --profile=jitdump"),
	}
})

// GuessRuntime returns the runtime that most of the function names look like,
// or "".
func GuessRuntime(functions []string) string {
	best, bestVotes := "", 0
	for _, r := range runtimes() {
		votes := 0
		for _, name := range functions {
			if r.function.MatchString(name) {
				votes++
			}
		}
		if votes > bestVotes {
			best, bestVotes = r.name, votes
		}
	}
	return best
}

// HowToLog says how to make a process write a dump or a map, given the base
// names of its command and of the files that it mapped.
func HowToLog(programs []string) string {
	for _, program := range programs {
		for _, r := range runtimes() {
			if r.program.MatchString(program) {
				return r.logging
			}
		}
	}
	return "turn on the runtime's jitdump or perf map"
}
