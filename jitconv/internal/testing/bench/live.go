package main

// The groups in this file record real programs.

// recordNode makes perf.data, with these further options for perf and arguments for Node.
func (b bench) recordNode(options string, args ...string) error {
	record := command("", "perf record -N -k mono -e cpu-clock -F 4000 -o perf.data "+options+" node --perf-prof", "jit-*.dump")
	return b.runOnce(record.with(args...))
}

func (b bench) pprof(label string) job { return b.own(label, "pprof", "perf.pb.gz") }

var (
	samply     = command("samply import", "samply import -s -n --unstable-presymbolicate -o samply.json.gz perf.data", "samply.*")
	perfInject = command("perf inject --jit", "perf inject --jit -i perf.data -o peer.data", "peer.data", "jitted-*.so", ".debug")
)

func perfScript(file string) job { return command("perf script", "perf script --no-inline -i "+file) }

func perfReport(label, file string) job { return command(label, "perf report --stdio -i "+file) }

func nodeRows(b bench) ([]row, error) {
	if err := b.recordNode("-g", "--expose-gc", b.churn, "8000"); err != nil {
		return nil, err
	}
	return []row{
		{b.pprof("pprof, Node"), samply},
		{b.pprof("pprof, Node"), perfInject.then(perfScript("peer.data"))},
		{b.inject("inject, Node"), perfInject},
		{perfReport("perf report on that", "perf.jit.data"), perfReport("the same on perf inject's", "peer.data")},
		{perfReport("perf report on that", "perf.jit.data"), perfReport("the same on the release's", "released.data")},
	}, b.runOnce(b.asReleased(b.own("", "inject --no-buildid-cache -o released.data")))
}

// compilerRows has the TypeScript compiler check its own declarations, and those of the browser.
func compilerRows(b bench) ([]row, error) {
	const lib = "node_modules/typescript/lib/"
	if err := b.runOnce(command("", "npm install --prefix . typescript@5.9.3")); err != nil {
		return nil, err
	}
	err := b.recordNode("-g", "--interpreted-frames-native-stack", lib+"tsc.js", "--noEmit", "--strict", "--lib", "esnext,dom", lib+"typescript.d.ts")
	return []row{{b.pprof("pprof, tsc"), samply}}, err
}

func dwarfRows(b bench) ([]row, error) {
	return []row{
		{b.pprof("pprof, stack dumps"), samply},
		{b.inject("inject").then(perfScript("perf.jit.data")), perfInject.then(perfScript("peer.data"))},
	}, b.recordNode("--call-graph dwarf", "--expose-gc", b.churn, "5000")
}

func recordRows(b bench) ([]row, error) {
	record := b.own("record, after the program's end", "record -- node --expose-gc", "jitconv.out").with(b.churn, "8000")
	record.startsAtOutput = true
	return []row{{record, perfScript("jitconv.out/perf.data")}}, b.runOnce(record)
}
