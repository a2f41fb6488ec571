package sampler

import (
	"github.com/jitconv/jitconv/jitconv/internal/hotspot"
	"github.com/jitconv/jitconv/jitconv/internal/native/unwind"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
)

// javaChain is the stack of a JVM's thread while it is being walked.
type javaChain struct {
	*perfdata.Chain
	frames int
}

// Add implements [hotspot.Stack].
func (c *javaChain) Add(addr uint64, isReturn bool) {
	// An interpreted method takes the place of the interpreter.
	if c.frames == 0 && c.Mode == perfdata.ModeUser {
		c.IP = addr
	}
	c.frames++
	c.AddUser(addr, isReturn)
}

// unwindJVM adds the frames from the cursor's on. Native and Java code may call each other many times.
func (w *walker) unwindJVM(to *perfdata.Chain, j *jvm, time uint64) perfdata.Ending {
	chain, c := &javaChain{Chain: to}, w.cursor
	end, hasGap := unwind.More, false
	for end == unwind.More {
		if j.Holds(c.PC()) {
			var hasOne bool
			end, hasOne = j.Walk(c, time, chain)
			hasGap = hasGap || hasOne
		} else if f, isCode := w.FrameAt(c.PC(), !c.Interrupted); isCode || chain.frames == 0 {
			end = w.leaveNative(chain, f)
		} else {
			end = unwind.Lost
		}
	}
	if end == unwind.Cut {
		chain.Add(j.Mark(hotspot.TooDeep, time), true)
	}
	if hasGap && end == unwind.Whole {
		return perfdata.Gapped
	}
	return endings[end]
}

func (w *walker) leaveNative(chain *javaChain, f frame) unwind.End {
	rule := w.RuleOf(f)
	isTrampoline := rule != nil && rule.Signal // which nothing has called
	chain.Add(f.addr, f.isReturn && !isTrampoline)
	return w.cursor.Step(rule)
}

// observe logs the JVM's code in a sample that is stored as it is.
func (w *walker) observe(s *perfdata.Sample, j *jvm) {
	if w.cursor.StartAt(s.Register, s.Stack) {
		w.unwind(new(perfdata.Chain), s.PID, s.Time)
	}
	for _, stretch := range s.AppendStack(nil, w.machine.PC) {
		for i := range stretch.Len() {
			j.Touch(stretch.Addr(i), s.Time)
		}
	}
}
