package launch

import (
	"os"
	"os/signal"
	"time"

	"golang.org/x/sys/unix"
)

// sentinelName keeps pkill jitconv from looking like a signal to the whole group.
const sentinelName = "sentinel"

// reportSignals makes a sentinel of a gate, which writes the number of each signal that it gets.
func reportSignals(line *os.File) {
	_ = os.WriteFile("/proc/self/comm", []byte(sentinelName), 0) // it only helps pkill
	received := make(chan os.Signal, len(Passed))
	signal.Notify(received, Passed...)
	go func() {
		for s := range received {
			_, _ = line.Write([]byte{byte(s.(unix.Signal))}) // jitconv may have ended
		}
	}()
}

// hasHad reports whether a sentinel has had a signal, or gets it soon.
func (g *gate) hasHad(wanted unix.Signal, patience time.Duration) bool {
	_ = g.line.SetReadDeadline(time.Now().Add(patience)) // which a socket that does not block takes
	for number := []byte{0}; !g.had[wanted]; {
		if _, err := g.line.Read(number); err != nil {
			return false
		}
		g.had[unix.Signal(number[0])] = true
	}
	delete(g.had, wanted)
	return true
}
