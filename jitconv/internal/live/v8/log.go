package v8

import (
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// Samples come in time order, and code is logged at the time of the first sample that
// it is confirmed for. So the dump has the right name for each frame of each sample.

// addCode adds a frame in code that has been confirmed.
func (w *walk) addCode(c *code, addr uint64, isReturn bool) {
	w.keepLogged(c)
	w.Add(addr, isReturn)
}

// keepLogged makes sure that the dump has some code at the time of the sample.
func (w *walk) keepLogged(c *code) {
	if !c.isLogged || c.observed.CertainFrom > w.Time {
		w.log(c, w.Time)
	}
}

func (w *walk) log(c *code, certainFrom uint64) {
	w.logged.Evict(c.Range, c, func(evicted interval.Entry[*code]) { evicted.Value.isLogged = false })
	c.observed.Time, c.observed.CertainFrom, c.isLogged = w.Time, certainFrom, true
	w.process.Log.Load(&c.observed)
}

// logDoubts is for code that could not be confirmed. A sample that is stored with its own
// addresses gets no mark, so the dump must say that its name is uncertain.
func (w *walk) logDoubts(c *code) {
	switch {
	case c.kind == builtinCopy:
	case c.gone == 0 && w.process.Locate(c.Lo).IsLogged: // V8's own dump has no doubts
	case c.gone == 0 && !c.isLogged:
		w.log(c, c.first)
	case c.gone != 0 && c.isLogged:
		w.process.Log.Lose(&c.observed, c.seen)
		c.isLogged = false
	}
}

// The marks for frames of which only the kind is known.
const (
	unreadMark = "[JavaScript that could not be read]"
	wasmMark   = "JS:(WebAssembly)"
	regExpMark = "RegExp:(unknown pattern)"
)

// addMark adds a frame whose code is not known.
func (w *walk) addMark(name string, isReturn bool) {
	traits := dump.Traits{Runtime: runtimes.V8, IsUnread: name == unreadMark}
	if traits.IsUnread {
		w.noteUnread()
	}
	w.Add(w.process.Log.MarkAs(name, traits, w.Time), isReturn)
}
