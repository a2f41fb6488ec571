package runtimes

// sources tells the engine of a source file by its name.
var sources = []struct {
	engine string
	file   pattern
}{
	{V8, re(`\.[cm]?[jt]sx?$|^node:`)},
	{"CPython", re(`\.pyw?$|^<(frozen .*|string|stdin)>$`)},
	{JVM, re(`\.(java|kt|scala|groovy|clj)$`)},
	{".NET", re(`\.(cs|fs|vb)$`)},
	{Ruby, re(`\.(rb|erb|rake)$`)},
	{"PHP", re(`\.php$`)},
	{"Erlang", re(`\.(erl|exs?)$`)},
	{"Julia", re(`\.jl$`)},
	{"LuaJIT", re(`\.lua$`)},
}

var (
	// bareJVMMethod matches a class and a method, such as java/util/HashMap.get, with any parameters
	// or one of async-profiler's marks. A class without a package must not look like a C name.
	bareJVMMethod = re(`^(([\w$]+[./])+[A-Z][\w$]*|[A-Z][A-Za-z\d$]*)([./+]0x[0-9a-f]+|[./]\d+)?` +
		`\.[\w$<>]+(\(.*|_\[\w\]|:\d+)?$`)
	// nativeSuffix matches the ends of the names of libraries, and of parts of C functions.
	nativeSuffix = re(`\.(so|dylib|cold|part|isra|constprop|\d+)$`)
	// fileInName matches the names that have their file in them, such as "work (app.py:12)".
	fileInName = re(` \(([^()]+?)(:\d+)*\)$`)
)

// EngineOfSource returns the engine of a function that another profiler has named as its source does,
// or "" for native code. file may be empty. isInBinary says that the function has an address in a file.
func EngineOfSource(name, file string, isInBinary bool) string {
	name = start(name)
	if file == "" && fileInName.matches(name) {
		file = fileInName().FindStringSubmatch(name)[1]
	}
	for _, s := range sources {
		if s.file.matches(file) {
			return s.engine
		}
	}
	if file == "" && !isInBinary && bareJVMMethod.matches(name) && !nativeSuffix.matches(name) {
		return JVM
	}
	return ""
}
