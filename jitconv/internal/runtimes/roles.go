package runtimes

import (
	"cmp"
	"strings"
)

// A Role is what a function is to the user who reads a profile.
type Role uint8

const (
	// NoRole is that of the user's own functions, and of native code that does nothing in particular.
	NoRole Role = iota
	// Dependency and Library are for generated code from someone else, and from the runtime's makers.
	Dependency
	Library
	// Collector and Compiler are for the native functions in which that work starts.
	Collector
	Compiler
)

// roles holds what tells the roles of a runtime's code.
type roles struct {
	// dependency and library match a function's name, a blank and its file.
	dependency, library pattern
	// collector and compiler match the name of a native function, of its file if it has none, or of a thread.
	collector, compiler pattern
}

func ofEngine(engine string) *Runtime {
	return cmp.Or(find(func(r *Runtime) bool { return r.Engine == engine }), unknown)
}

// unknown stands for an engine that is not in the table.
var unknown = new(Runtime)

// RoleOfGenerated returns that of one of an engine's functions.
func RoleOfGenerated(engine string, f Function) Role {
	r, text := ofEngine(engine), start(f.Name)+" "+f.File
	if engine == JVM { // some profilers keep the slashes in the name of a class
		text = strings.ReplaceAll(text, "/", ".")
	}
	switch {
	case r.roles.dependency.matches(text):
		return Dependency
	case r.roles.library.matches(text):
		return Library
	}
	return NoRole
}

// RoleOfNative returns that of a native function, or of a thread.
func RoleOfNative(name string) Role {
	text := start(name)
	for _, r := range table {
		if r.roles.collector.matches(text) {
			return Collector
		}
		if r.roles.compiler.matches(text) {
			return Compiler
		}
	}
	return NoRole
}

var (
	v8Roles = roles{
		dependency: re(`/node_modules/|/\.cache/deno/| (https?|jsr):`),
		library:    re(` (node|ext):`),
		collector: re(`^v8::internal::(Heap::(CollectGarbage|CollectAll|PerformGarbageCollection|HandleGCRequest)|ScavengerCollector::|` +
			`ConcurrentMarking::|IncrementalMarking(Job)?::|Sweeper::|ArrayBufferSweeper::|(Minor)?Mark(Compact|Sweep)Collector::|` +
			`PageEvacuationJob::|PointersUpdatingJob::|ParallelClearingJob::|YoungGenerationMarking)|` +
			`^(\(garbage collector\)|Garbage Collection)$`),
		compiler: re(`^v8::internal::(Compiler::|Optimizing(Compile|TaskExec)|OptimizedCompilationJob::|compiler::|maglev::|baseline::|` +
			`BackgroundCompileTask::|RegExpImpl::Compile|wasm::.*(Compil|Liftoff))`),
	}
	javaScriptCoreRoles = roles{
		collector: re(`^(JSC::Heap::(collect|run)|HeapHelper$)`),
		compiler:  re(`^(JSC::(DFG|FTL)::Plan|JITWorker$)`),
	}
	pythonRoles = roles{
		dependency: re(`/(site|dist)-packages/`),
		library:    re(`/lib(64)?/python\d| <frozen `),
		collector:  re(`^(gc_collect_(main|region|with_callback)|_PyGC_Collect)`),
		compiler:   re(`^(_PyAST_Compile|_PyPegen_run_parser)`),
	}
	jvmRoles = roles{
		// A class does not say who has written it, so these are the widely used libraries.
		dependency: re(`^(org\.(apache|springframework|hibernate|eclipse|jboss|slf4j|junit|h2|postgresql|jetbrains|gradle|codehaus|objectweb|bouncycastle)|` +
			`com\.(google|fasterxml|mysql|zaxxer|amazonaws|sun\.tools)|io\.(netty|grpc|vertx|micrometer|quarkus|opentelemetry|undertow)|` +
			`ch\.qos|software\.amazon|jakarta|kotlinx?|scala|groovy|clojure|akka|reactor|okhttp3|okio)\.`),
		library:   re(`^(javax?|jdk|sun|com\.sun)\.`),
		collector: re(`^(VM_(G1|GenCollect|ParallelGC|Serial(GC|Collect)|Z|X|Shenandoah)\w*::doit|ConcurrentGCThread::run|(GangWorker|WorkerThread|GCTaskThread)::run)`),
		compiler:  re(`^CompileBroker::compiler_thread_loop`),
	}
	dotnetRoles = roles{
		dependency: re(`\[(Newtonsoft|Npgsql|Serilog|Dapper|AutoMapper|Grpc|Google|StackExchange|Polly|AWSSDK|Azure|xunit|FSharp\.Core)[\w.]*\] `),
		library:    re(`\[(System|Microsoft)(\.[\w.]+)?\] `),
		collector:  re(`^((WKS|SVR)::(gc_heap::(garbage_collect|gc1)|GCHeap::GarbageCollect)|\.NET (BGC|Server GC)$)`),
		compiler:   re(`^(CILJit::compileMethod|\[libclrjit\.so\]$|\.NET Tiered Com)`),
	}
	rubyRoles = roles{
		dependency: re(`/gems/`),
		library:    re(`/lib(64)?/ruby/|/usr/share/ruby/| <internal:|^rb::\S+ $`),
		collector:  re(`^(gc_(start|continue|rest|marks|sweep)|garbage_collect)`),
		compiler: re(`^rb_[yz]jit_(iseq_gen_entry_point|compile_iseq)|^yjit::core::(branch|entry)_stub_hit|` +
			`^(rb|pm)_iseq_new_with_opt|^pm_parse|^rb_parser_compile_|^(ruby_)?yyparse`),
	}
	phpRoles = roles{
		dependency: re(`/vendor/| /usr/share/(php|pear)/`),
		library:    re(`^php::\S+ $`), // an internal function has no file
		collector:  re(`^zend_gc_collect_cycles`),
		compiler:   re(`^(zend_jit_(trace_hot_|compile_|op_array|script)|(zend_compile|compile_file|compile_string|zend_optimize_script)$)`),
	}
	erlangRoles = roles{collector: re(`^erts_garbage_collect`), compiler: re(`^erts_prepare_loading`)}
	juliaRoles  = roles{collector: re(`^i?jl_gc_collect`), compiler: re(`^i?jl_(compile_method_internal|type_infer)`)}
	monoRoles   = roles{collector: re(`^(sgen_perform_collection|SGen worker)`), compiler: re(`^mini_method_compile`)}
)
