package held

import (
	"strings"
	"testing"

	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

func TestAChangedStackShowsThatItsThreadHasRunOn(t *testing.T) {
	const sp, copied = 4, "sampled"
	for _, c := range []struct {
		what, memory string
		mode         perfdata.Mode
		hasRunOn     bool
	}{
		{"the same", "....sampled.", perfdata.ModeUser, false},
		{"changed only around the copy", "xxxxsampledx", perfdata.ModeUser, false},
		{"changed", "....sampler.", perfdata.ModeUser, true},
		{"gone", "....", perfdata.ModeUser, true},
		{"changed by a system call", "....sampler.", perfdata.ModeKernel, false},
	} {
		sample := &perfdata.Sample{Mode: c.mode, Stack: []byte(copied)}
		Equal(t, c.what, new(workspace).hasRunOn(strings.NewReader(c.memory), sample, sp), c.hasRunOn)
	}
}
