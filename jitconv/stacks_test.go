package jitconv_test

import (
	"bytes"
	"cmp"
	"debug/elf"
	"slices"
	"strings"
	"testing"

	pprof "github.com/google/pprof/profile"

	"github.com/jitconv/jitconv/jitconv"
	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

// A stack is the raw, escaped names of a sample's frames, innermost first. Where
// only JIT frames are wanted, all others are "-".
type stack []string

const other = "-"

func inject(t *testing.T, dir Dir, recording string, symbols ...jitconv.Symbols) *jitconv.Report {
	t.Helper()
	return injectWith(t, dir, recording, jitconv.InjectOptions{Symbols: symbols})
}

func makeProfile(t *testing.T, in jitconv.Input, options jitconv.ProfileOptions) (*pprof.Profile, *jitconv.Report) {
	t.Helper()
	var out bytes.Buffer
	report, err := jitconv.Profile(t.Context(), in, jitconv.Output{Writer: &out}, options)
	Check(t, err)
	p, err := pprof.Parse(&out)
	Check(t, err)
	return p, report
}

// profileStacks returns the JIT frames of a profile, a stack for each sample.
func profileStacks(p *pprof.Profile) (stacks []stack) {
	for _, sample := range p.Sample {
		frames := slices.Repeat(stack{other}, len(sample.Location))
		for i, l := range sample.Location {
			if l.Mapping != nil && l.Mapping.File == "[jit]" {
				symbol := l.Line[len(l.Line)-1].Function
				frames[i] = cmp.Or(symbol.SystemName, symbol.Name)
			}
		}
		stacks = append(stacks, slices.Repeat([]stack{frames}, int(sample.Value[0]))...)
	}
	return stacks
}

// A perfSample is what perf shows of one: its time, and each frame's name and address.
type perfSample struct {
	time  jitconv.Time
	names stack
	addrs []uint64
	// symbols also names the frames outside JIT code.
	symbols []string
}

func perfSamples(t *testing.T, dir Dir, recording string, fields ...string) (samples []perfSample) {
	t.Helper()
	const nameAt = len("\t0123456789abcdef ")
	wanted := strings.Join(append(fields, "tid,ip,sym,dso"), ",")
	var frame string // which takes several lines if its name does
	for line := range strings.Lines(dir.Run("perf", "script", "-i", recording, "--no-demangle", "--no-inline", "--ns", "-F", wanted)) {
		if frame == "" && line[0] != '\t' {
			if heading := strings.Fields(line); len(heading) > 0 {
				samples = append(samples, perfSample{})
				_ = samples[len(samples)-1].time.UnmarshalText([]byte(heading[len(heading)-1])) // it is only there on request
			}
			continue
		}
		frame += line
		if at := max(strings.LastIndex(frame, " (/"), strings.LastIndex(frame, " ([")); at >= 0 && strings.HasSuffix(frame, ")\n") {
			name, s := other, &samples[len(samples)-1]
			if isOurs(strings.TrimSuffix(frame[at:], ")\n")) {
				name = diag.Escape(frame[nameAt:at])
			}
			s.names, s.addrs = append(s.names, name), append(s.addrs, number(t, strings.Fields(frame)[0], 16))
			s.symbols, frame = append(s.symbols, frame[nameAt:at]), ""
		}
	}
	return samples
}

// perfStacks returns the JIT frames that perf itself shows for a recording.
func perfStacks(t *testing.T, dir Dir, recording string) (stacks []stack) {
	t.Helper()
	for _, sample := range perfSamples(t, dir, recording) {
		stacks = append(stacks, sample.names)
	}
	return stacks
}

func isOurs(path string) bool {
	return strings.Contains(path, "/jitted-") || strings.HasSuffix(path, ".elf")
}

// A perfModel names frames as perf does, with no logic of its own: by the newest
// mapping that covers the address, and then by that file's symbols.
type perfModel struct {
	t        *testing.T
	mappings map[int][]*perfdata.Mapping
	files    map[string]*elf.File
	symbols  map[string][]elf.Symbol
}

// modelStacks is perfStacks without perf.
func modelStacks(t *testing.T, recording string) (stacks []stack) {
	t.Helper()
	f, err := perfdata.Open(t.Context(), files.Input{Path: recording})
	Check(t, err)
	defer f.Close()
	m := perfModel{t, map[int][]*perfdata.Mapping{}, map[string]*elf.File{}, map[string][]elf.Symbol{}}
	Check(t, f.Walk(t.Context(), func(*perfdata.Record) error { return nil }))
	Check(t, f.WalkInTimeOrder(t.Context(), func(r *perfdata.Record) error {
		var s perfdata.Sample
		switch {
		case r.Type == perfdata.RecordMmap2:
			mapping, _ := r.DecodeMapping()
			m.mappings[mapping.PID] = append(m.mappings[mapping.PID], mapping)
		case r.Type == perfdata.RecordFork:
			task, _ := r.DecodeTask()
			m.mappings[task.PID] = slices.Clone(m.mappings[task.ParentPID])
		case r.Type == perfdata.RecordSample && r.DecodeSample(&s):
			var frames stack
			for _, stretch := range s.AppendStack(nil, f.ProgramCounter()) {
				for i := range stretch.Len() {
					frames = append(frames, m.name(s.PID, stretch.Addr(i)))
				}
			}
			stacks = append(stacks, frames)
		}
		return nil
	}))
	return stacks
}

func (m perfModel) name(pid int, addr uint64) string {
	for _, mapping := range slices.Backward(m.mappings[pid]) {
		if mapping.Contains(addr) && isOurs(mapping.Path) {
			return m.nameInFile(mapping.Path, addr-mapping.Lo+mapping.Offset)
		} else if mapping.Contains(addr) {
			break
		}
	}
	return other
}

func (m perfModel) nameInFile(path string, offset uint64) string {
	if m.files[path] == nil {
		m.files[path] = openELF(m.t, path)
		m.symbols[path], _ = m.files[path].Symbols()
	}
	for _, p := range m.files[path].Progs {
		for _, s := range m.symbols[path] {
			if p.Type == elf.PT_LOAD && offset-p.Off < max(p.Filesz, p.Memsz) && offset-p.Off+p.Vaddr-s.Value < s.Size {
				return diag.Escape(s.Name)
			}
		}
	}
	return "[unknown]"
}

// tally counts equal stacks.
func tally(stacks []stack) map[string]int {
	counts := map[string]int{}
	for _, s := range stacks {
		counts[strings.Join(s, " < ")]++
	}
	return counts
}

// onlyJIT leaves the other frames out, some of which perf drops as corrupt.
func onlyJIT(stacks []stack) (jit []stack) {
	for _, s := range stacks {
		jit = append(jit, slices.DeleteFunc(slices.Clone(s), func(name string) bool { return name == other }))
	}
	return jit
}
