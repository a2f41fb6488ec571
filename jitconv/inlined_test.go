package jitconv_test

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/jitconv/jitconv/jitconv"
	"github.com/jitconv/jitconv/jitconv/internal/testing/dumptest"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

const (
	inlinedDump = "node-inlined/jit-11206.dump"
	inlinedLog  = "node-inlined/isolate-0x114cb550-11206-v8.log"
	// inScramble is where the fixture's log has C220O138I1: the remainder, two calls deep.
	inScramble = 0x7fa2a4027240 + 220
)

// chainAt returns the functions at an address with their lines, innermost first.
func chainAt(t T, table *jitconv.Table, addr jitconv.Address) (chain []string) {
	location, err := table.Lookup(addr)
	if Check(t, err); location == nil {
		return nil
	}
	frame := cmp.Or(location.Chain, &jitconv.SourceFrame{Function: location.Symbol.Name, File: location.File, Line: location.Line})
	for ; frame != nil; frame = frame.Caller {
		chain = append(chain, fmt.Sprintf("%s@%s:%d", strings.Fields(frame.Function)[0], path.Base(frame.File), frame.Line))
	}
	return chain
}

func TestTheChainComesFromTheLogAndSurvivesConverting(t *testing.T) {
	dir := NewDir(t)
	for name, input := range map[string]string{
		"dump and log": Fixture(inlinedDump), "log alone": Fixture(inlinedLog),
		"their ELF file": convertFile(t, dir, Fixture(inlinedDump), jitconv.ConvertOptions{}),
	} {
		opened := openDump(t, fromPath(input))
		Equal(t, name, chainAt(t, tableOf(t, opened), inScramble), []string{"JS:scramble@hash.js:3", "JS:digest@hash.js:7", "JS:*checksum@app.js:5"})
		Equal(t, "warnings", kinds(opened.Warnings()), nil)
	}
}

func TestToolsShowInlinedFunctions(t *testing.T) {
	dir := NewDir(t)
	file, addr := convertFile(t, dir, Fixture(inlinedDump), jitconv.ConvertOptions{}), jitconv.Address(inScramble).String()
	chain := regexp.MustCompile(`(?s)JS:scramble .*/hash.js:3\b.*JS:digest .*/hash.js:7\b.*JS:\*checksum .*/app.js:5\b`)
	for _, tool := range []string{"addr2line -fi", "eu-addr2line -fi", "llvm-symbolizer"} {
		words := strings.Fields(tool)
		if out := dir.Run(words[0], append(words[1:], "-e", file, addr)...); !chain.MatchString(out) {
			t.Errorf("%s prints:\n%s", tool, out)
		}
	}
	Contains(t, dir.Run("gdb", "-batch", "-ex", "info scope *"+addr, file), "JS:scramble")
}

func TestProfilesShowInlinedFunctions(t *testing.T) {
	recording := Fixture("node-inlined/perf.data")
	hottest := func(in string, options jitconv.ProfileOptions) string {
		options.OnlyJIT, options.MergeVersions = true, true
		return slices.MaxFunc(folded(t, fromPath(in), options), func(a, b string) int {
			return cmp.Compare(number(t, a[strings.LastIndex(a, " ")+1:], 10), number(t, b[strings.LastIndex(b, " ")+1:], 10))
		})
	}
	Contains(t, hottest(recording, jitconv.ProfileOptions{}), ";JS:checksum;JS:digest;JS:scramble ")
	Contains(t, hottest(recording, jitconv.ProfileOptions{NoInline: true}), ";JS:checksum ")
	Contains(t, hottest(inject(t, NewDir(t), recording).Output, jitconv.ProfileOptions{}), ";JS:checksum;JS:digest;JS:scramble ")

	dir := NewDir(t)
	alone := dir.Write("perf.data", ReadFile(t, recording))
	dir.Write("jit-11206.dump", ReadFile(t, Fixture(inlinedDump)))
	Contains(t, hottest(alone, jitconv.ProfileOptions{}), ";JS:checksum ")
	Contains(t, hottest(alone, jitconv.ProfileOptions{Symbols: []jitconv.Symbols{{Path: Fixture(inlinedLog)}}}), ";JS:scramble ")
}

// A v8Run is a dump and a log of functions in a script whose line N has the offsets from 10*(N-1) on.
type v8Run struct {
	dump *dumptest.Jitdump
	log  *dumptest.V8Log
}

const logStart = 500 * second

func v8Function(n int) dumptest.V8Function {
	return dumptest.V8Function{ID: uint64(n+1) << 8, Name: fmt.Sprintf("f%d /a.js:1:1", n), Script: 1, End: 1000}
}

func newV8Run(functions int) *v8Run {
	r := &v8Run{dumptest.NewJitdump(7), dumptest.NewV8Log()}
	r.log.Script(1, "/a.js", strings.Repeat("é,😀\\ abc\n", 100))
	for n := range functions {
		r.log.Bytecode(v8Function(n))
	}
	return r
}

func (r *v8Run) load(time, addr, size uint64, n int, tables string) {
	r.dump.Load(logStart+time, addr, size, "JS:*"+v8Function(n).Name)
	r.log.Optimised(time, addr, size, v8Function(n), tables)
}

func (r *v8Run) write(dir Dir) string {
	dir.Write("isolate-0x1-7-v8.log", r.log.Data)
	return dir.Write("jit-7.dump", r.dump.Data)
}

func TestChainsInCutFunctionsAgreeWithAModel(t *testing.T) {
	const functions, base, span = 4, 0x1000, 64
	dir := NewDir(t)
	Property(t, 60, func(rt *rapid.T) {
		// want holds, for each address, the chain of the last load there.
		run, want := newV8Run(functions), [span][]string{}
		for load := range rapid.Uint64Range(1, 5).Draw(rt, "loads") {
			lo := rapid.IntRange(0, span-1).Draw(rt, "start")
			size, own := rapid.IntRange(1, span-lo).Draw(rt, "size"), rapid.IntRange(0, functions-1).Draw(rt, "function")
			// A scope is a function's name, and the chain of its callers.
			type scope struct {
				name    string
				callers []string
			}
			scopes := []scope{{name: fmt.Sprint("JS:*f", own)}}
			var calls, positions string
			somewhere := func() (item string, chain []string) {
				in, line := rapid.IntRange(0, len(scopes)-1).Draw(rt, "scope"), rapid.IntRange(1, 99).Draw(rt, "line")
				item = fmt.Sprint("O", 10*(line-1)+rapid.IntRange(0, 9).Draw(rt, "column"))
				if in > 0 {
					item += fmt.Sprint("I", in-1)
				}
				return item, append([]string{fmt.Sprintf("%s@a.js:%d", scopes[in].name, line)}, scopes[in].callers...)
			}
			for range rapid.IntRange(0, 5).Draw(rt, "calls") {
				item, chain := somewhere()
				callee := rapid.IntRange(0, functions-1).Draw(rt, "callee")
				calls += fmt.Sprint("F", callee, item)
				scopes = append(scopes, scope{fmt.Sprint("JS:f", callee), chain})
			}
			for offset := 0; offset < size; offset += rapid.IntRange(1, 9).Draw(rt, "length") {
				item, chain := somewhere()
				positions += fmt.Sprint("C", offset, item)
				for at := lo + offset; at < lo+size; at++ {
					want[at] = chain
				}
			}
			run.load((load+1)*second, base+uint64(lo), uint64(size), own, positions+","+calls+",S0x100S0x200S0x300S0x400")
		}
		latest := jitconv.TableOptions{Keep: jitconv.KeepLatest}
		input := run.write(dir)
		for _, path := range []string{input, convertFile(t, dir, input, jitconv.ConvertOptions{TableOptions: latest})} {
			table, err := openDump(t, fromPath(path)).Resolve(t.Context(), latest)
			Check(rt, err)
			for at, chain := range want {
				Equal(rt, fmt.Sprint(path, " at ", at), chainAt(rt, table, jitconv.Address(base+at)), chain)
			}
		}
	})
}

func TestATreeOnlyGoesToTheCodeThatItDescribes(t *testing.T) {
	const inlinesOne, inlinesTwo = "C0O20I0,F0O10,S0x200", "C0O30I0,F0O10,S0x300"
	const plain, one, two = "JS:*f0@.:0", "JS:f1@a.js:3", "JS:f2@a.js:4"
	for name, c := range map[string]struct {
		add func(r *v8Run)
		// want holds the innermost function at 0x1000, at 2.5 and at 3.5 seconds.
		want [2]string
	}{
		"compiled twice": {func(r *v8Run) {
			r.load(2*second, 0x1000, 16, 0, inlinesOne)
			r.load(3*second, 0x1000, 16, 0, inlinesTwo)
		}, [2]string{one, two}},
		"the log lacks the first": {func(r *v8Run) {
			r.dump.Load(logStart+2*second, 0x1000, 16, "JS:*f0 /a.js:1:1")
			r.load(3*second, 0x1000, 16, 0, inlinesTwo)
		}, [2]string{plain, two}},
		"the dump's end is lost": {func(r *v8Run) {
			r.load(2*second, 0x1000, 16, 0, inlinesOne)
			r.load(3*second, 0x1000, 16, 0, inlinesTwo)
			r.dump.Data = r.dump.Data[:len(r.dump.Data)-5]
		}, [2]string{one, two}},
		"another size": {func(r *v8Run) {
			r.dump.Load(logStart+2*second, 0x1000, 16, "JS:*f0 /a.js:1:1")
			r.log.Optimised(2*second, 0x1000, 32, v8Function(0), inlinesOne)
			r.load(3*second, 0x2000, 16, 0, ",,")
		}, [2]string{plain, plain}},
		"a function moves, and another takes its place": {func(r *v8Run) {
			r.log.Line("sfi-move,0x200,0x900\nsfi-move,0x200,0x900\nsfi-move,0x800,0x300")
			r.load(2*second, 0x1000, 16, 0, "C0O20I0,F0O10,S0x900")
			r.load(3*second, 0x1000, 16, 0, inlinesTwo)
		}, [2]string{one, "JS:(unknown)@.:0"}},
		"recursion, and a loop of calls": {func(r *v8Run) {
			r.load(2*second, 0x1000, 16, 0, "C0O20I0,FO10,")
			r.load(3*second, 0x1000, 16, 0, "C0O20I0,F0O10I0,S0x200")
		}, [2]string{"JS:f0@a.js:3", plain}},
	} {
		run := newV8Run(4)
		run.load(second, 0x9000, 16, 3, ",,")
		c.add(run)
		opened := openDump(t, fromPath(run.write(NewDir(t))))
		for i, want := range c.want {
			end := jitconv.ClockTime(logStart + uint64(2500+1000*i)*millisecond)
			table, err := opened.Resolve(t.Context(), jitconv.TableOptions{Keep: jitconv.KeepLatest, End: end})
			Check(t, err)
			Equal(t, name, chainAt(t, table, 0x1004)[0], want)
		}
	}
}

func TestALogFromAnotherRunIsNotUsed(t *testing.T) {
	run := newV8Run(2)
	for i := range uint64(5) { // the same code at the same addresses, but not at the same times
		run.dump.Load(logStart+i*second, 0x1000+16*i, 16, "JS:*f0 /a.js:1:1")
		run.log.Optimised(i*1100*millisecond, 0x1000+16*i, 16, v8Function(0), "C0O20I0,F0O10,S0x200")
	}
	opened := openDump(t, fromPath(run.write(NewDir(t))))
	Equal(t, "chain", chainAt(t, tableOf(t, opened), 0x1020), []string{"JS:*f0@.:0"})
	Equal(t, "warnings", kinds(opened.Warnings()), []string{jitconv.KindLeftover})
}

func TestOddLinesInALog(t *testing.T) {
	l := dumptest.NewV8Log()
	l.Line("tick,0x1,2,0,0x0,0")
	l.Line("code-creation,JS,13,5,0x1000,16,a,b\\c\nd /x\\x2C\\xe9.js:1:2,0x100,*")
	l.Line("code-creation,JS,13,what,0x1010,16,f :1:1,0x200,*")
	l.Line("code-creation,RegExp,3,6,0x1020,16,a\\x2Cb")
	l.Line("code-move,0x1020,0x2000")
	opened := openDump(t, fromBytes(append(l.Data, "code-creation,JS,13,7,0x10"...)))
	Equal(t, "symbols", exercise(t, opened), []string{row(0x1000, 16, "JS:*a,b\\c\nd /x,é.js:1:2"), row(0x1020, 16, "RegExp:a,b"), row(0x2000, 16, "RegExp:a,b~1")})
	Equal(t, "warnings", kinds(opened.Warnings()), []string{jitconv.KindDamaged, jitconv.KindCutShort})
	Equal(t, "the damaged line", opened.Warnings()[0].Line, 5)
}

func TestConvertingAgainHeedsANewLog(t *testing.T) {
	dir, run := NewDir(t), newV8Run(2)
	run.load(second, 0x1000, 16, 0, "C0O20I0,F0O10,S0x200")
	convertFile(t, dir, dir.Write("jit-7.dump", run.dump.Data), jitconv.ConvertOptions{})
	table := tableOf(t, openDump(t, fromPath(convertFile(t, dir, run.write(dir), jitconv.ConvertOptions{}))))
	Equal(t, "chain", chainAt(t, table, 0x1000), []string{"JS:f1@a.js:3", "JS:*f0@a.js:2"})
	_, err := jitconv.Convert(t.Context(), fromPath(dir.Path("jit-7.dump")), toPath(dir.Path("isolate-0x1-7-v8.log")), jitconv.ConvertOptions{})
	Fails(t, err, "it is the input")
}

func FuzzV8Log(f *testing.F) {
	f.Add(ReadFile(f, Fixture(inlinedLog)))
	f.Fuzz(roundTrip)
}

func TestLinesOfV8sDumpAloneAreRightOrAbsent(t *testing.T) {
	const bias, garbage = 0x40, "\x01\x02"
	type source struct {
		file string
		line uint32
	}
	// load adds code with a row for each 8 bytes from 16 on. As in V8 14, the first is not at 0.
	load := func(d *dumptest.Jitdump, addr uint64, name string, sources ...source) {
		var rows []dumptest.Row
		for i, s := range sources {
			rows = append(rows, dumptest.Row{Addr: addr + bias + 16 + 8*uint64(i), File: s.file, Line: s.line, Column: 3})
		}
		d.Lines(second, addr, rows...)
		d.Load(second, addr, 0x100, name)
	}
	for name, c := range map[string]struct {
		main, helper string
		optimised    []source
		want         []string
	}{
		"Node 20 has garbage for files": {garbage, garbage,
			[]source{{garbage, 2}, {garbage, 6}, {garbage, 9}, {garbage, 2}}, []string{"/m.js:2", "/h.js:6", ":0", "/m.js:2"}},
		"Node 26 changes the file a row late": {"file:///m.js", "/h.js",
			[]source{{"file:///m.js", 2}, {"file:///m.js", 6}, {"/h.js", 2}, {"file:///m.js", 2}}, []string{"/m.js:2", "/h.js:6", "/m.js:2", "/m.js:2"}},
		"a version that does neither": {"/m.js", "/h.js",
			[]source{{"/m.js", 2}, {"/h.js", 6}, {"/m.js", 2}, {"/m.js", 3}}, []string{"/m.js:2", "/h.js:6", "/m.js:2", "/m.js:3"}},
	} {
		d := dumptest.NewJitdump(7)
		load(d, 0x1000, "JS:^mix /h.js:5:1", source{c.helper, 6})
		load(d, 0x2000, "JS:^etag /m.js:1:1", source{c.main, 2})
		load(d, 0x3000, "JS:*etag /m.js:1:1", c.optimised...)
		Equal(t, name, sourceAt(t, fromBytes(d.Data), 0x3010, 0x3018, 0x3020, 0x3028), c.want)
	}
}

func TestOtherEventsInALogAreSkipped(t *testing.T) {
	l, want := dumptest.NewV8Log(), []string(nil)
	for i, event := range []string{
		"shared-library-end", "LoadIC,0x1,2,3,4,0,1,0x5,x,,", "StoreInArrayLiteralIC,0x1,2", "builtin_hash,Abort,5",
	} {
		addr := uint64(0x1000 + 16*i)
		l.Line(fmt.Sprintf("code-creation,Builtin,2,5,%#x,16,B%d", addr, i))
		l.Line(event)
		want = append(want, row(addr, 16, fmt.Sprint("Builtin:B", i)))
	}
	opened := openDump(t, fromBytes(l.Data))
	Equal(t, "symbols", exercise(t, opened), want)
	Equal(t, "warnings", kinds(opened.Warnings()), nil)
}

// Looking back from each line of this name to its start would take many minutes.
func TestANameOfVeryManyLines(t *testing.T) {
	l, name := dumptest.NewV8Log(), strings.Repeat("x\n", 500_000)+" /a.js:1:1"
	l.Line("code-creation,JS,13,1,0x1000,64," + name + ",0x1008,*")
	location, err := tableOf(t, openDump(t, fromBytes(l.Data))).Lookup(0x1000)
	Check(t, err)
	Equal(t, "the name is whole", location.Symbol.Name == "JS:*"+name, true)
}

func TestMovesCannotSquareTheOutput(t *testing.T) {
	const size, moves, first, last = 4000, 2000, 0x10000, 0x10000 + 4000*2000
	l, d := dumptest.NewV8Log(), dumptest.NewJitdump(1)
	var positions strings.Builder
	for i := range size {
		fmt.Fprintf(&positions, "C%dO0", i)
	}
	l.Line("script-source,1,/a.js,x")
	l.Line(fmt.Sprintf("code-creation,JS,13,1,%#x,%d,f /a.js:1:1,0x1008,*", first, size))
	l.Line(fmt.Sprintf("code-source-info,%#x,1,0,1,%s,,", first, &positions))
	d.Lines(1, first, slices.Repeat([]dumptest.Row{{Addr: first, Line: 1, File: "/a.js"}}, 1000)...)
	d.Load(1, first, size, "f")
	for from := uint64(first); from < last; from += size {
		l.Line(fmt.Sprintf("code-move,%#x,%#x", from, from+size))
		d.Move(from, from, from+size, size, 0)
	}
	for _, data := range [][]byte{l.Data, d.Data} {
		opened := openDump(t, fromBytes(data))
		table := tableOf(t, opened)
		Equal(t, "symbols", table.Stats().Symbols, moves+1)
		for addr, want := range map[jitconv.Address]int{first: 1, first + size: 0, last: 1} {
			location, err := table.Lookup(addr)
			Check(t, err)
			Equal(t, "line at "+addr.String(), location.Line, want)
		}
		Equal(t, "warnings", kinds(opened.Warnings()), []string{jitconv.KindCodeLeftOut})
	}
}
