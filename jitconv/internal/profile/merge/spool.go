package merge

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"math"
	"os"

	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/profile"
)

// A spool keeps each part's threads and samples in a temporary file. They are all that
// grows with the number of recordings.
type spool struct {
	file    *os.File
	encoder *gob.Encoder
	// err is the first failure, which shows when the spool is read.
	err error
}

// A spooledPart has the stacks of the sum.
type spooledPart struct {
	Threads []profile.Thread
	Samples []profile.Sample
	// Values holds those of one sample after another, and Columns the index of each in the sum.
	Values  []int64
	Columns []int
}

func (s *spool) add(part *profile.Profile, columns []int) {
	if s.file == nil && s.err == nil {
		s.file, s.err = files.Scratch()
		s.encoder = gob.NewEncoder(s.file)
	}
	if s.err != nil {
		return
	}
	spooled := spooledPart{Threads: part.Threads, Samples: part.Samples.List, Columns: columns}
	for i := range spooled.Samples {
		spooled.Values = append(spooled.Values, part.Samples.Values(i)...)
	}
	s.err = s.encoder.Encode(spooled)
}

// each visits the parts in their order. Their samples have width values.
func (s *spool) each(width int, visit func([]profile.Thread, *profile.Samples)) error {
	decoder := gob.NewDecoder(io.NewSectionReader(s.file, 0, math.MaxInt64))
	for s.err == nil {
		var part spooledPart
		err := decoder.Decode(&part)
		if errors.Is(err, io.EOF) {
			return nil
		}
		s.err = err
		if err == nil {
			visit(part.Threads, part.samples(width))
		}
	}
	return fmt.Errorf("cannot keep the samples in a temporary file: %w; set TMPDIR to a directory with room", s.err)
}

func (p *spooledPart) samples(width int) *profile.Samples {
	samples := profile.NewSamples(width, len(p.Samples))
	for i, sample := range p.Samples {
		sum := samples.Sum(sample.Thread, sample.Stack)
		for k, column := range p.Columns {
			sum[column] += p.Values[i*len(p.Columns)+k]
		}
	}
	return &samples
}

func (s *spool) close() {
	if s.file != nil {
		s.file.Close()
	}
}
