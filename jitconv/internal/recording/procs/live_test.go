package procs_test

import (
	"fmt"
	"testing"

	"github.com/jitconv/jitconv/jitconv/internal/recording/procs"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

func TestMappingsOfARunningProcess(t *testing.T) {
	mappings := procs.ParseMappings(7, `00400000-00452000 r-xp 00001000 08:02 173521      /opt/my app/run (deleted)
00652000-00655000 rw-p 00052000 08:02 173521      /opt/my app/run
7f0000000000-7f0000040000 rwxp 00000000 00:00 0
7ffc00000000-7ffc00002000 r-xp 00000000 00:00 0   [vdso]
`)
	var got []string
	for _, m := range mappings {
		got = append(got, fmt.Sprintf("%x+%x %t %x %d %s", m.Lo, m.Len(), m.Executable, m.Offset, m.Inode, m.Path))
	}
	Equal(t, "mappings", got, []string{
		"400000+52000 true 1000 173521 /opt/my app/run (deleted)", "652000+3000 false 52000 173521 /opt/my app/run",
		"7f0000000000+40000 true 0 0 //anon", "7ffc00000000+2000 true 0 0 [vdso]",
	})
}
