package runtimes

// oldPerfBias is the size of an ELF header. V8 and LLVM add it to their line rows
// to suit a perf of before 2020.
const oldPerfBias = 0x40

var table = []*Runtime{
	{
		Engine: "V8", program: re(`^(node|libnode\.)`), Logging: "run node with --perf-prof",
		function: v8Function, stub: v8Stub, shapes: []shape{parseV8}, lineBias: oldPerfBias, framed: true,
		Flushing: "also pass --perf-basic-prof, whose map fills the gap",
		// The rows of baseline code hold offsets in its bytecode.
		falseLines: []string{"JS:^", "Eval:^", "Script:^", "Function:^", "LazyCompile:^"},
	},
	{
		Engine: "V8", program: re(`^deno`), Logging: "run deno with --v8-flags=--perf-prof",
		function: v8Function, stub: v8Stub, lineBias: oldPerfBias,
	},
	{
		Engine: "JavaScriptCore", program: re(`^bun\b`), Logging: "run bun with BUN_JSC_useJITDump=1",
		function: re(`^JSC[-:]`), stub: re(`^JSC-(InlineCache|\w*Thunk|Uncategorized|CSSJIT|BoundFunction|WasmCallsite)`),
		shapes:   []shape{newShape("JSC-", `JSC-(?:Baseline|DFG|FTL|LLInt): (?P<name>.*?)(?:#[0-9A-Za-z]{6}.*)?$`, "JSC: $name")},
		dumpName: re(`^jit-\d+-(\d+)-\w+(?:\.|$)`), // jit-TID-PID-RANDOM, with ".dump" in some versions
	},
	{
		Engine: "CPython", program: re(`^(lib)?python`), Logging: "run python with -X perf_jit",
		Callers: "record with --call-graph dwarf,32768", Trampolines: true,
		Flushing: "have it end by sys.exit or SIGINT, not by SIGTERM or os._exit",
		function: re(`^py::`),
		shapes:   []shape{newShape("py::", `(?P<name>py::[^:]*):(?P<file>.*)$`, "$name")},
	},
	{
		Engine: "JVM", program: re(`^(java$|libjvm\.)`),
		Logging:  "run java with -agentpath:libperf-jvmti.so, or with -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit",
		Callers:  "run java with -XX:+PreserveFramePointer",
		movable:  re(`^[^\s(]+ [^\s(]+\.[^\s(]+\(`),
		function: re(`^(L[\w/$]+;.*\(|[\w.$\[\]]+ [\w.$/]+\.[\w$<>]+\(|Interpreter$|StubRoutines|flush_icache_stub$)`),
		stub:     re(`^[^(]*$|^StubRoutines`), oddStubs: true,
	},
	{
		Engine: ".NET", program: re(`^(dotnet$|libcoreclr\.)`), Logging: "set DOTNET_PerfMapEnabled=1",
		function: re(`^(stub[ <]|GenerateResolveStub|.* \[[\w.]+\] .*::)`), stub: re(`^(stub[ <]|GenerateResolveStub)`),
		shapes: []shape{newShape(")[", `(?P<name>.*\))\[(?:\w*Tier\w*|QuickJitted|Optimized|MinOptJitted|PreJIT|ReadyToRun|JIT)\]$`, "$name")},
	},
	{
		Engine: "Erlang", program: re(`^beam`), Logging: "run erl with +JPperf true", OwnStacks: true,
		function: re(`^\$?[\w.@']+:.+/\d+(-\w+)?$|^\$?global::`), stub: re(`^\$?global::`),
	},
	{
		Engine: "PHP", program: re(`^php`), Logging: "run php with -d opcache.jit_debug=0x20",
		function: re(`^(TRACE(-\d|\$)|JIT\$)`), stub: re(`^JIT\$\$`),
		shapes: []shape{newShape("TRACE-", `TRACE-\d+\$(?P<name>.*)\$(?P<line>\d+)$`, "TRACE$$$name")},
	},
	{
		Engine: "Julia", program: re(`^(lib)?julia`), Logging: "set ENABLE_JITPROFILING=1",
		function: re(`^(julia|jfptr|japi\d)_`), stub: re(`^jfptr_`), lineBias: oldPerfBias,
		shapes: []shape{newShape("_", `(?P<name>(?:julia|jfptr|japi\d)_.*)_\d+$`, "$name")},
	},
	{
		Engine: "PostgreSQL", program: re(`^postgres`), Logging: "set jit_profiling_support=on",
		function: re(`^(evalexpr|deform)_\d`), lineBias: oldPerfBias,
	},
	{
		Engine: "Ruby", program: re(`^(lib)?ruby`), Logging: "run ruby with --yjit-perf or --zjit-perf",
		function: re(`^(\[JIT\] |zjit::)`),
		shapes:   []shape{newShape("@", `(?P<name>(?:\[JIT\] |zjit::).*)@(?P<file>.*):(?P<line>\d+)$`, "$name")},
	},
	{
		Engine: "Mono", program: re(`^mono`), Logging: "run mono with --jitmap",
		Callers:  "set MONO_DEBUG=disable_omit_fp",
		function: re(`^(\(wrapper |[\w.<>/]+:[\w.]+ \()`), stub: re(`^\(wrapper `), oddStubs: true,
	},
	{
		Engine: "LuaJIT", program: re(`^(lib)?luajit`), Logging: "use a LuaJIT built with -DLUAJIT_USE_PERFTOOLS",
		function: re(`^TRACE_\d+::`),
		shapes:   []shape{newShape("TRACE_", `TRACE_\d+::(?P<file>.*):(?P<line>\d+)$`, "TRACE::$file:$line")},
	},
	{
		Engine: "SpiderMonkey", program: re(`^(firefox|libxul\.|libmozjs)`), Logging: "set IONPERF=func, in a build that supports it",
		function: re(`^(Interpreter|Baseline|Ion): `),
		shapes: []shape{
			newShape(": ", `(?:Interpreter|Baseline|Ion): (?P<name>.*) \((?P<file>.*):(?P<line>\d+):(?P<column>\d+)\)$`, "$name"),
			newShape(": ", `(?:Interpreter|Baseline|Ion): (?P<name>.*)$`, "$name"),
		},
	},
	{
		Engine: "Dart", program: re(`^dart`), Logging: "run dart with --generate-perf-jitdump",
		function: re(`^(\*?::|\[Stub\] )`), stub: re(`^\[Stub\] `),
		shapes: []shape{newShape("*", `\*(?P<name>.+)$`, "$name")},
	},
	{
		Engine: "Wasmtime", program: re(`^wasmtime`), Logging: "run wasmtime with --profile=jitdump",
		function: re(`^(_?wasm[\[:_]|.*wasm-function)`),
	},
}
