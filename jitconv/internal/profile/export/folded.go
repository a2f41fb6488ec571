package export

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/profile"
)

// Folded writes one line for each distinct stack: the thread's name where it is known,
// the functions from the outermost on, and a count.
func Folded(w io.Writer, p *profile.Profile) error {
	f := &folder{profile: p, numbers: map[string]int32{}, byFrame: make([][]int32, len(p.Frames))}
	samples, shown := p.Samples.WithoutTimes(), p.ShownIndex()
	var stacks []foldedStack
	for i, sample := range samples.List {
		count := samples.Values(i)[p.Counted]
		isOtherEvent := count == 0 && p.Counted > 0
		if !isOtherEvent {
			stacks = append(stacks, foldedStack{f.fold(sample), count, samples.Values(i)[shown]})
		}
	}
	stacks = addUp(stacks, f.names)
	if p.Values[shown].Unit == profile.Nanoseconds && countsMislead(stacks) {
		for i := range stacks {
			stacks[i].count = stacks[i].shown
		}
	}
	return printStacks(w, stacks, f.names)
}

// countsMislead reports whether counts would put a fair share of the time under the wrong stacks.
// That is so if the samples were taken at several rates.
func countsMislead(stacks []foldedStack) bool {
	const fewestToJudge, fairShare = 100, 0.05
	var counts, time, misplaced float64
	for _, stack := range stacks {
		counts, time = counts+float64(stack.count), time+float64(stack.shown)
	}
	for _, stack := range stacks {
		misplaced += max(float64(stack.count)/counts-float64(stack.shown)/time, 0)
	}
	return counts >= fewestToJudge && misplaced > fairShare
}

// A folder turns stacks into lists of numbered names, so that memory does not grow
// with the length of a name.
type folder struct {
	profile *profile.Profile
	names   []string
	numbers map[string]int32
	// byFrame holds the numbers for each frame, callers first.
	byFrame [][]int32
	frames  []profile.FrameID
}

func (f *folder) fold(sample profile.Sample) (numbers []int32) {
	if thread := f.profile.Threads[sample.Thread].Name; thread != "" {
		numbers = append(numbers, f.number(thread))
	}
	f.frames = f.profile.Stacks.Append(f.frames[:0], sample.Stack)
	for _, id := range slices.Backward(f.frames) {
		if f.byFrame[id-1] == nil {
			f.byFrame[id-1] = f.numbersOf(f.profile.Frame(id))
		}
		numbers = append(numbers, f.byFrame[id-1]...)
	}
	if len(numbers) == 0 {
		return []int32{f.number(profile.UnknownName)}
	}
	return numbers
}

func (f *folder) numbersOf(frame *profile.Frame) (numbers []int32) {
	if frame.IsBare() {
		return []int32{f.number(frame.BareName())}
	}
	for _, line := range slices.Backward(frame.Lines) {
		if name := f.profile.NameOf(line.Function).Shown; name != "" {
			numbers = append(numbers, f.number(name))
		}
	}
	return numbers
}

func (f *folder) number(name string) int32 {
	name = strings.ReplaceAll(diag.Escape(diag.Shorten(name, maxFoldedName)), ";", ":")
	return profile.Intern(f.numbers, &f.names, name, name)
}

type foldedStack struct {
	frames []int32
	// count is the number to write, and shown the value that other formats show.
	count, shown int64
}

// addUp sorts stacks by name, and adds up the equal ones.
func addUp(stacks []foldedStack, names []string) []foldedStack {
	byName := func(a, b int32) int { return strings.Compare(names[a], names[b]) }
	slices.SortFunc(stacks, func(a, b foldedStack) int { return slices.CompareFunc(a.frames, b.frames, byName) })
	sums := stacks[:0]
	for _, stack := range stacks {
		if last := len(sums) - 1; last >= 0 && slices.Equal(stack.frames, sums[last].frames) {
			sums[last].count += stack.count
			sums[last].shown += stack.shown
		} else {
			sums = append(sums, stack)
		}
	}
	return sums
}

func printStacks(w io.Writer, stacks []foldedStack, names []string) error {
	buffered := bufio.NewWriterSize(w, bufferSize)
	for _, stack := range stacks {
		buffered.WriteString(names[stack.frames[0]])
		for _, frame := range stack.frames[1:] {
			buffered.WriteByte(';')
			buffered.WriteString(names[frame])
		}
		fmt.Fprintf(buffered, " %d\n", stack.count)
	}
	return buffered.Flush()
}

// maxFoldedName bounds a name, which folded stacks repeat on every line.
const maxFoldedName = 16 << 10
