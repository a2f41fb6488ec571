package e2e

import (
	"testing"
)

func TestLiveRubyIsNotHarmed(t *testing.T) {
	t.Run("waiting", func(t *testing.T) {
		const script = `trap("TERM") { puts "term"; exit 3 }; warn "started"; puts "ready"; $stdout.flush; sleep 20`
		// YJIT has no way to log without this line, which record tells of.
		checkHarmless(t, program{command: []string{"ruby", "-e", script}, addedLine: "YJIT perf map: "})
	})
	t.Run("with another JIT", func(t *testing.T) {
		checkHarmless(t, program{command: []string{"ruby", "--enable=zjit", "-e", "puts 1; warn 2"}})
	})
}
