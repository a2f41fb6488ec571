package main

import (
	"errors"
	"fmt"
)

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
	}, b.runOnce(b.own("", "inject --no-buildid-cache -o released.data").by(b.released))
}

const typescript = "node_modules/typescript/lib/"

var installTypeScript = command("", "npm install --prefix . typescript@5.9.3")

// compilerRows has the TypeScript compiler check its own declarations, and those of the browser.
func compilerRows(b bench) ([]row, error) {
	if err := b.runOnce(installTypeScript); err != nil {
		return nil, err
	}
	err := b.recordNode("-g", "--interpreted-frames-native-stack", typescript+"tsc.js", "--noEmit", "--strict", "--lib", "esnext,dom", typescript+"typescript.d.ts")
	return []row{{b.pprof("pprof, tsc"), samply}}, err
}

func dwarfRows(b bench) ([]row, error) {
	return []row{
		{b.pprof("pprof, stack dumps"), samply},
		{b.inject("inject").then(perfScript("perf.jit.data")), perfInject.then(perfScript("peer.data"))},
	}, b.recordNode("--call-graph dwarf", "--expose-gc", b.churn, "5000")
}

// afterRecording compares the time from a program's end to its page with that of the program.
func (b bench) afterRecording(name, program string) row {
	script := program + " > /dev/null; echo"
	record := b.own("record, after the end of "+name, "record -- sh -c", "jitconv.out").with(script)
	record.startsAtOutput = true
	return row{record, command(name, "sh -c").with(script)}
}

// recordNodeRows has the TypeScript compiler check its own code, which takes about ten seconds.
func recordNodeRows(b bench) ([]row, error) {
	return []row{
		b.afterRecording("churn.js", "node --expose-gc '"+b.churn+"' 8000"),
		b.afterRecording("tsc", "node "+typescript+"tsc.js --noEmit --allowJs --checkJs --target esnext "+typescript+"_tsc.js"),
	}, b.runOnce(installTypeScript)
}

func recordJavaRows(b bench) ([]row, error) {
	return []row{b.afterRecording("javac", compileClasses)}, b.writeClasses()
}

const compileClasses = "javac -d classes src/*.java"

// writeClasses gives javac enough classes for about ten seconds.
func (b bench) writeClasses() (err error) {
	const classes = 1500
	const source = `import java.util.*;
import java.util.stream.*;

class C%d<T extends Comparable<T>> {
	Map<String, List<T>> group(List<T> all) {
		return all.stream().sorted().collect(Collectors.groupingBy(t -> t.toString() + all.size()));
	}

	int count(C%d<String> other, List<String> names) {
		return other.group(names).values().stream().mapToInt(List::size).filter(n -> n > 1).sum();
	}
}
`
	for i := range classes {
		err = errors.Join(err, b.write(fmt.Sprintf("src/C%d.java", i), fmt.Appendf(nil, source, i, i/2)))
	}
	return err
}
