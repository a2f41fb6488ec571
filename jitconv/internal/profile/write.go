package profile

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	pprof "github.com/google/pprof/profile"
	"github.com/klauspost/compress/gzip"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
)

// writeProto writes p as pprof reads it.
func writeProto(w io.Writer, p *pprof.Profile) error {
	buffered := bufio.NewWriterSize(w, 64<<10)
	compressed, _ := gzip.NewWriterLevel(buffered, gzip.BestSpeed) // the level is valid
	return errors.Join(p.WriteUncompressed(compressed), compressed.Close(), buffered.Flush())
}

// writeFolded writes one line for each distinct stack: the thread's name where
// it is known, the frames from the outermost on, and a count.
func writeFolded(w io.Writer, p *pprof.Profile, picked bool) error {
	value := foldedValue(p, picked)
	frames := map[*pprof.Location]string{}
	counts := map[string]int64{}
	var stack []string
	for _, sample := range p.Sample {
		stack = stack[:0]
		if comm := sample.Label["comm"]; len(comm) > 0 {
			stack = append(stack, foldedName(comm[0]))
		}
		for _, l := range slices.Backward(sample.Location) {
			if frames[l] == "" {
				frames[l] = foldedFrames(l)
			}
			stack = append(stack, frames[l])
		}
		if len(stack) == 0 {
			stack = append(stack, unknownFrame)
		}
		if len(sample.Value) > 0 {
			counts[strings.Join(stack, ";")] += sample.Value[value]
		}
	}

	buffered := bufio.NewWriterSize(w, 64<<10)
	for _, stack := range slices.Sorted(maps.Keys(counts)) {
		fmt.Fprintf(buffered, "%s %d\n", stack, counts[stack])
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
	switch {
	case len(inlined) > 0:
		return strings.Join(inlined, ";")
	case l.Mapping == nil || l.Mapping.File == "":
		return unknownFrame
	case strings.HasPrefix(l.Mapping.File, "["):
		file, _, _ := strings.Cut(l.Mapping.File, "]")
		return foldedName(file + "]")
	}
	return foldedName("[" + path.Base(l.Mapping.File) + "]")
}

func foldedName(name string) string { return strings.ReplaceAll(diag.Escape(name), ";", ":") }
