package profile

import (
	"bufio"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	pprof "github.com/google/pprof/profile"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
)

// writeFolded writes one line for each distinct stack: the thread's name where
// it is known, the frames from the outermost on, and a count.
func writeFolded(w io.Writer, p *pprof.Profile, picked bool) error {
	value := foldedValue(p, picked)
	// Stacks are lists of numbered names until they are written, so memory does not
	// grow with the length of a name.
	var names []string
	numbers, byLocation := map[string]int32{}, map[*pprof.Location]int32{}
	number := func(name string) int32 {
		if _, known := numbers[name]; !known {
			numbers[name], names = int32(len(names)), append(names, name)
		}
		return numbers[name]
	}
	var stacks []foldedStack
	for _, sample := range p.Sample {
		if len(sample.Value) == 0 {
			continue
		}
		stack := foldedStack{count: sample.Value[value]}
		if comm := sample.Label["comm"]; len(comm) > 0 {
			stack.frames = append(stack.frames, number(foldedName(comm[0])))
		}
		for _, l := range slices.Backward(sample.Location) {
			if _, known := byLocation[l]; !known {
				byLocation[l] = number(foldedFrames(l))
			}
			stack.frames = append(stack.frames, byLocation[l])
		}
		if len(stack.frames) == 0 {
			stack.frames = append(stack.frames, number(unknownFrame))
		}
		stacks = append(stacks, stack)
	}
	return printStacks(w, stacks, names)
}

type foldedStack struct {
	frames []int32
	count  int64
}

// printStacks sorts stacks by name, and adds up the equal ones.
func printStacks(w io.Writer, stacks []foldedStack, names []string) error {
	byName := func(a, b int32) int {
		if a == b {
			return 0
		}
		return strings.Compare(names[a], names[b])
	}
	slices.SortFunc(stacks, func(a, b foldedStack) int { return slices.CompareFunc(a.frames, b.frames, byName) })
	buffered := bufio.NewWriterSize(w, 64<<10)
	for i, stack := range stacks {
		if i+1 < len(stacks) && slices.Equal(stack.frames, stacks[i+1].frames) {
			stacks[i+1].count += stacks[i].count
			continue
		}
		buffered.WriteString(names[stack.frames[0]])
		for _, frame := range stack.frames[1:] {
			buffered.WriteByte(';')
			buffered.WriteString(names[frame])
		}
		fmt.Fprintf(buffered, " %d\n", stacks[i].count)
	}
	return buffered.Flush()
}

// foldedValue returns the index of the value to write: the first, or the one that the
// user has picked. A recording's events count in samples, except time off the CPU.
func foldedValue(p *pprof.Profile, picked bool) int {
	i, err := p.SampleIndexByName(p.DefaultSampleType)
	if err != nil || i < 0 {
		return 0
	}
	if strings.HasPrefix(p.DefaultSampleType, "offcpu-time") || picked && p.SampleType[0].Type != "samples" {
		return i
	}
	return 0
}

const unknownFrame = "[unknown]"

// foldedFrames returns a location's functions, callers first, or else its file.
func foldedFrames(l *pprof.Location) string {
	var inlined []string
	for _, line := range slices.Backward(l.Line) {
		if line.Function != nil && line.Function.Name != "" {
			inlined = append(inlined, foldedName(line.Function.Name))
		}
	}
	if len(inlined) > 0 {
		return strings.Join(inlined, ";")
	}
	return foldedName(BareName(l))
}

// BareName returns what to call a location that has no function.
func BareName(l *pprof.Location) string {
	switch {
	case l.Mapping == nil || l.Mapping.File == "":
		return unknownFrame
	case strings.HasPrefix(l.Mapping.File, "["):
		file, _, _ := strings.Cut(l.Mapping.File, "]")
		return file + "]"
	}
	return "[" + path.Base(l.Mapping.File) + "]"
}

// maxFoldedName bounds a name, which folded stacks repeat on every line.
const maxFoldedName = 16 << 10

func foldedName(name string) string {
	return strings.ReplaceAll(diag.Escape(diag.Shorten(name, maxFoldedName)), ";", ":")
}
