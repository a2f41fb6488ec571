package runtimes

// CPython is the name of that engine.
const CPython = "CPython"

// PHP is the name of that engine.
const PHP = "PHP"

// Ruby is the name of that engine.
const Ruby = "Ruby"

// LineBias is the size of an ELF header. V8 and LLVM (so Julia and PostgreSQL) add it to the
// addresses of their line rows, to suit a perf of before 2020.
const LineBias = 0x40

// TrampolineArena is how much memory CPython maps for its trampolines at once. The callbacks of ctypes take less.
const TrampolineArena = 64 << 10

const denoFlags = "--interpreted-frames-native-stack,--log-code,--log-source-position,--log-source-code,--logfile=" + LogsDir + "/v8.log"

// binary matches the whole file name of an executable or a library, with any version and suffix.
func binary(names string) pattern {
	const version = `([-.]?\d[\d.]*([dmtu]*|-(beta|rc)\d*|\.ROLLING))?`
	return re(`^(` + names + `)` + version + `(\.exe|\.so[.\d]*)?( \(deleted\))?$`)
}

var table = []*Runtime{
	{
		Engine: V8, program: binary(`node|nodejs|libnode`), Logging: "run node with --perf-prof",
		Switch: &Switch{
			Name: "node", LogsInCurrentDir: true, Probe: []string{"--version"},
			ownDump: re(`--perf[-_]prof`), ownMap: re(`--perf[-_]basic[-_]prof`),
			Settings: [][]Variable{{{"NODE_OPTIONS", "--perf-prof --interpreted-frames-native-stack", " "}}},
			Changes:  "each process writes two files into its working directory while it runs, and fails where it cannot",
		},
		function: v8Function, stub: v8Stub, shapes: []shape{parseV8, v8RegExp}, alwaysBiased: true, Framed: true,
		label: v8Label, roles: v8Roles, syntax: javaScriptSyntax,
		Flushing: "also pass --log-code, whose log fills the gap",
		// The rows of baseline code hold offsets in its bytecode.
		falseLines: []string{"JS:^", "Eval:^", "Script:^", "Function:^", "LazyCompile:^"},
	},
	{
		Engine: V8, program: binary(`deno|denort`), Logging: "run deno with --v8-flags=--perf-prof", IsOpaque: true,
		Switch: &Switch{
			Name: "deno", Probe: []string{"eval", "0"}, ownDump: re(`--perf[-_]prof`), ownMap: re(`--perf[-_]basic[-_]prof`),
			Settings: [][]Variable{
				{{"DENO_V8_FLAGS", denoFlags + ",--perf-prof,--perf-prof-path=" + LogsDir, ","}},
				{{"DENO_V8_FLAGS", denoFlags, ","}},
			},
		},
		function: v8Function, stub: v8Stub, syntax: javaScriptSyntax,
	},
	{
		Engine: "JavaScriptCore", program: binary(`bun|bun-(profile|debug)`),
		Logging: "run bun with BUN_JSC_useJITDump=1",
		Switch: &Switch{
			Name: "bun", Probe: []string{"-e", "0"}, ownDump: re(`^BUN_JSC_useJITDump=`),
			Settings: [][]Variable{{{"BUN_JSC_useJITDump", "1", ""}}},
		},
		function: re(`^JSC[-:]`), stub: re(`^JSC-(InlineCache|\w*Thunk|Uncategorized|CSSJIT|BoundFunction|WasmCallsite)`),
		shapes: []shape{newShape("JSC-", `JSC-(?:Baseline|DFG|FTL|LLInt): (?P<name>.*?)(?:#[0-9A-Za-z]{6}.*)?$`, "JSC: $name")},
		label:  without(`^JSC(: |-)`), roles: javaScriptCoreRoles, tiers: javaScriptCoreTiers, syntax: javaScriptSyntax,
		dumpName: re(`^jit-\d+-(\d+)-\w+(?:\.|$)`), // jit-TID-PID-RANDOM, with ".dump" in some versions
	},
	{
		Engine: CPython, program: binary(`(lib)?python|python[\d.]*-dbg`), Logging: "run python with -X perf",
		Switch: &Switch{
			Name: "python", ownDump: re(`^(-X)?perf_jit$|^PYTHON_PERF_JIT_SUPPORT=`), ownMap: re(`^(-X)?perf$|^PYTHONPERFSUPPORT=`),
			// Its map is written at once. Its dump is buffered, and a pool's workers are killed before they flush theirs.
			Settings: [][]Variable{{{"PYTHONPERFSUPPORT", "1", ""}}},
			// Other unwinders need the dump's records.
			ForCallGraph: []Variable{{"PYTHON_PERF_JIT_SUPPORT", "1", ""}, {"PYTHONPERFSUPPORT", "1", ""}},
			Changes:      "from 3.12 on, its calls take longer, and very deep recursion fails sooner; its own JIT, if that is on, is turned off",
		},
		Callers: "record with --call-graph dwarf,32768", Trampolines: true, Frameless: true,
		HeldFrequency: 249,
		hides: hiding{
			what: "CPython 3.13 runs most calls of __init__ without a frame, so their time goes to the caller; 3.12 and 3.14 show them",
			in:   re(`^(lib)?python3\.13`),
		},
		Flushing: "run python with -X perf in place of -X perf_jit, since its map is written at once", keepsCode: true,
		function: re(`^py::`), label: pythonLabel, roles: pythonRoles, tiers: pythonTiers, syntax: pythonSyntax,
		idle:   re(`^py::(_worker:.*/concurrent/futures/|(Pool\._handle_tasks|worker):.*/multiprocessing/pool)`),
		shapes: []shape{newShape("py::", `(?P<name>py::[^:]*):(?P<file>.*)$`, "$name")},
	},
	{
		Engine: JVM, program: binary(`java|libjvm`),
		Logging: "run jcmd PID Compiler.perfmap",
		Callers: "run java with -XX:+PreserveFramePointer",
		Switch: &Switch{
			Name:         "java",
			Settings:     [][]Variable{{{"JAVA_TOOL_OPTIONS", JVMExactInlining, " "}}},
			ForCallGraph: []Variable{{"JAVA_TOOL_OPTIONS", JVMExactInlining + " -XX:+PreserveFramePointer", " "}},
		},
		shapes: []shape{parseJVM}, label: jvmLabel, roles: jvmRoles, tiers: jvmTiers, syntax: jvmSyntax,
		idle: re(`ThreadPoolExecutor\.getTask\(|ForkJoinPool\.awaitWork\(|ReferenceQueue\.remove|` +
			`waitForReferencePendingList|Unsafe\.park\(.*\s.*DelayScheduler\.loop\(`),
		movable:  re(`^[^\s(]+ [^\s(]+\.[^\s(]+\(`),
		function: re(`^(L[\w/$]+;.*\(|` + jvmMethodStart + `|StubRoutines|flush_icache_stub$)`),
		stub:     re(`^[^(]*$|^StubRoutines`), oddStubs: true,
	},
	{
		Engine: ".NET", program: binary(`dotnet|libcoreclr`), Logging: "set DOTNET_PerfMapEnabled=1",
		Switch: &Switch{
			Name: "dotnet", HasSocket: true, MapDirVariable: "DOTNET_PerfMapJitDumpPath", ownDump: re(`_PerfMapEnabled=`), ownMap: re(`_PerfMapEnabled=`),
			Settings: [][]Variable{{{"DOTNET_PerfMapEnabled", "1", ""}, {"DOTNET_PerfMapStubGranularity", "2", ""}}},
		},
		label: dotnetLabel, roles: dotnetRoles, tiers: dotnetTiers, syntax: dotnetSyntax,
		idle:     re(`LowLevelLifoSemaphore::Wait|GateThread::GateThreadStart`),
		function: re(`^(stub[ <]|GenerateResolveStub|.* \[[\w.]+\] .*::)`), stub: re(`^(stub[ <]|GenerateResolveStub)`),
		shapes: []shape{newShape(")[", `(?P<name>.*\))\[(?:\w*Tier\w*|QuickJitted|Optimized|MinOptJitted|PreJIT|ReadyToRun|JIT)\]$`, "$name")},
	},
	{
		Engine: "Erlang", program: binary(`beam(\.\w+)*`), Logging: "run erl with +JPperf true", OwnStacks: true,
		Switch: &Switch{
			Name: "erl", Probe: []string{"-noshell", "-boot", "no_dot_erlang", "-s", "erlang", "halt"}, ownDump: re(`\+JPperf`), ownMap: re(`\+JPperf`),
			Settings: [][]Variable{{{"ERL_AFLAGS", "+JPperf true", " "}}},
		},
		function: re(`^\$?[\w.@']+:.+/\d+(-\w+)?$|^\$?global::`), stub: re(`^\$?global::`), label: without(`^\$`), roles: erlangRoles,
	},
	{
		Engine: PHP, program: binary(`(lib)?php([\d.]*-?(fpm|cgi|cli|zts|dbg))?`),
		Logging: "run php with -d opcache.jit_debug=0x20", syntax: phpSyntax,
		Switch: &Switch{
			Name: "php", ownDump: re(`jit_debug`), ownMap: re(`jit_debug`), Changes: "its JIT is turned on",
			// The colon keeps the system's own directory, and with it the extensions.
			Settings: [][]Variable{{{"PHP_INI_SCAN_DIR", ":" + FilesDir + "/php", ":"}}},
		},
		hides:         hiding{what: "PHP keeps its calls on a stack of its own, so a sample has only its innermost compiled function"},
		Frameless:     true,
		HeldFrequency: 249,
		function:      re(`^(TRACE(-\d|\$)|JIT\$|php::(\S+$|.*\.php))`), stub: re(`^JIT\$\$`), label: phpLabel, roles: phpRoles,
		shapes: []shape{
			newShape("TRACE-", `TRACE-\d+\$(?P<name>.*)\$(?P<line>\d+)$`, "TRACE$$$name"),
			newShape("php::", `(?P<name>php(?:::[^:]+){1,2}):(?P<file>[^:].*)$`, "$name"),
		},
	},
	{
		Engine: "Julia", program: binary(`(lib)?julia(-internal|-codegen)?(-debug)?`),
		Logging: "set ENABLE_JITPROFILING=1", syntax: juliaSyntax,
		Switch: &Switch{
			Name: "julia", ownDump: re(`^ENABLE_JITPROFILING=`),
			Settings: [][]Variable{{{"ENABLE_JITPROFILING", "1", ""}, {"JITDUMPDIR", RunDir, ""}}},
		},
		function: re(`^(julia|jfptr|japi\d)_`), stub: re(`^jfptr_`), label: without(`^julia_`), roles: juliaRoles,
		shapes: []shape{newShape("_", `(?P<name>(?:julia|jfptr|japi\d)_.*)_\d+$`, "$name")},
	},
	{
		Engine: "PostgreSQL", program: binary(`postgres`), Logging: "set jit_profiling_support=on",
		function: re(`^(evalexpr|deform)_\d`),
	},
	{
		Engine: Ruby, program: binary(`(lib)?ruby`), Logging: "run ruby with --yjit-perf or --zjit-perf",
		Switch: &Switch{
			Name: "ruby", Probe: []string{"-e", "0"}, ownMap: re(`jit-perf`),
			Changes:  "YJIT is turned on, and prints the path of its map on standard output",
			conflict: re(`^RUBY_ZJIT_ENABLE=|(^RUBYOPT=|^RUBYOPT=.* |ruby\S* (.* )?)--([zrm]jit|enable[-= ](\S*,)?[zrm]jit|disable[-= ](\S*,)?y?jit)\b`),
			Settings: [][]Variable{{{"RUBYOPT", "--yjit-perf", " "}}},
		},
		Callers: "record with --call-graph dwarf,32768", Frameless: true,
		HeldFrequency: 149,
		hides:         hiding{what: "Ruby keeps its calls on a stack of its own, so stacks lack the methods that it interprets, and most callers"},
		function:      re(`^(\[JIT\] |zjit::|rb::)`), label: rubyLabel, roles: rubyRoles, syntax: rubySyntax,
		shapes: []shape{
			newShape("rb::", `(?P<name>rb::.*?) at (?P<file>.*):(?P<line>\d+)$`, "$name"),
			newShape("@", `(?P<name>(?:\[JIT\] |zjit::).*)@(?P<file>.*):(?P<line>\d+)$`, "$name"),
		},
	},
	{
		Engine: "Mono", program: binary(`(lib)?mono(-?sgen|-?boehm)?`), Logging: "run mono with --jitmap",
		Switch: &Switch{
			Name: "mono", ownMap: re(`--jitmap`),
			Settings: [][]Variable{{{"MONO_ENV_OPTIONS", "--jitmap", " "}, {"MONO_DEBUG", "disable_omit_fp", ","}}},
		},
		Callers: "set MONO_DEBUG=disable_omit_fp", Frameless: true,
		hides: hiding{
			what: "Mono's precompiled code keeps no frame pointers, so the methods that call it are missing; --call-graph dwarf finds them",
			in:   re(`\.(dll|exe)\.so$`), onlyFromPointers: true,
		},
		function: re(`^(\(wrapper |[\w.<>/]+:[\w.]+ \()`), stub: re(`^\(wrapper `), oddStubs: true,
		label: without(`^[\w.]*\.| \(.*\)$`), roles: monoRoles, syntax: dotnetSyntax,
	},
	{
		Engine: "LuaJIT", program: binary(`(lib)?luajit`), Logging: "use a LuaJIT built with -DLUAJIT_USE_PERFTOOLS",
		function: re(`^TRACE_\d+::`),
		shapes:   []shape{newShape("TRACE_", `TRACE_\d+::(?P<file>.*):(?P<line>\d+)$`, "TRACE::$file:$line")},
	},
	{Engine: "PyPy", program: binary(`(lib)?pypy([\d.]*-c)?`), Logging: "PyPy writes neither"},
	{
		Engine: "SpiderMonkey", program: binary(`firefox(-bin|-esr)?|libxul|libmozjs`),
		function: re(`^(Interpreter|Baseline|Ion): `), tiers: spiderMonkeyTiers,
		shapes: []shape{
			newShape(": ", `(?:Interpreter|Baseline|Ion): (?P<name>.*) \((?P<file>.*):(?P<line>\d+):(?P<column>\d+)\)$`, "$name"),
			newShape(": ", `(?:Interpreter|Baseline|Ion): (?P<name>.*)$`, "$name"),
		},
	},
	{
		Engine: "Dart", program: binary(`dart|dartvm|dartaotruntime`), Logging: "run dart with --generate-perf-jitdump",
		function: re(`^(\*?::|\[Stub\] )`), stub: re(`^\[Stub\] `),
		shapes: []shape{newShape("*", `\*(?P<name>.+)$`, "$name")},
	},
	{
		Engine: "Wasmtime", program: binary(`(lib)?wasmtime`), Logging: "run wasmtime with --profile=jitdump",
		function: re(`^(_?wasm[\[:_]|.*wasm-function)`),
	},
}
