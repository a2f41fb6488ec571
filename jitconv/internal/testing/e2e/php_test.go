package e2e

import (
	"testing"
)

func TestLivePHPIsNotHarmed(t *testing.T) {
	checkHarmless(t, program{command: []string{"php", "-r", `fputs(STDERR, "started
"); echo "ready\n"; sleep(20);`}})
}
