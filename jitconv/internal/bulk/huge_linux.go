package bulk

import "golang.org/x/sys/unix"

// preferHugePages takes memory that starts at a page, as Go's large objects do.
func preferHugePages(b []byte) { _ = unix.Madvise(b, unix.MADV_HUGEPAGE) } // only advice
