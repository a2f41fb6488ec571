package bulk

import (
	"cmp"
	"io"
)

// A Writer hands its bytes to another writer on a second goroutine, which suits a compressor.
type Writer struct {
	relay *Relay[[]byte]
	err   error
}

// NewWriter returns a writer that must be flushed.
func NewWriter(to io.Writer) *Writer {
	w := new(Writer)
	w.relay = NewRelay(func(batch *[]byte) {
		_, err := to.Write(*batch)
		w.err, *batch = cmp.Or(w.err, err), (*batch)[:0]
	})
	return w
}

// Write implements [io.Writer]. Only Flush reports a failure.
func (w *Writer) Write(b []byte) (int, error) {
	const fullBatch = 256 << 10
	if *w.relay.Filling = append(*w.relay.Filling, b...); len(*w.relay.Filling) >= fullBatch {
		w.relay.Pass()
	}
	return len(b), nil
}

// Flush returns once all has been written.
func (w *Writer) Flush() error {
	w.relay.Flush()
	return w.err
}
