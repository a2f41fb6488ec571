package launch

import (
	"os"
	"os/signal"
	"time"

	"golang.org/x/sys/unix"
)

// A sentinel is a gate that never opens. It shares the program's process group, so a signal that
// reaches the sentinel has reached the program too. With a name of its own, "pkill jitconv" misses the sentinel.
const sentinelName = "sentinel"

// reportSignals runs in the sentinel, and sends jitconv the number of each signal that arrives.
func reportSignals(line *os.File) {
	_ = os.WriteFile("/proc/self/comm", []byte(sentinelName), 0) // the name only matters to pkill
	received := make(chan os.Signal, len(Passed))
	signal.Notify(received, Passed...)
	go func() {
		for s := range received {
			_, _ = line.Write([]byte{byte(s.(unix.Signal))}) // jitconv may have ended
		}
	}()
}

// hasHad reports whether a sentinel has had a signal, or gets the signal within patience.
func (g *gate) hasHad(wanted unix.Signal, patience time.Duration) bool {
	_ = g.line.SetReadDeadline(time.Now().Add(patience)) // a non-blocking socket supports deadlines
	for number := []byte{0}; !g.had[wanted]; {
		if _, err := g.line.Read(number); err != nil {
			return false
		}
		g.had[unix.Signal(number[0])] = true
	}
	delete(g.had, wanted)
	return true
}
