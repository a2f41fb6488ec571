package files

import "golang.org/x/sys/unix"

// A Scan follows a reader that goes through an input from front to back. What
// lies behind it leaves resident memory, and remains readable.
type Scan struct {
	in       *Content
	released int
}

// Scan starts a scan. The first keep bytes stay resident.
func (in *Content) Scan(keep int) *Scan { return &Scan{in, keep} }

// Passed says that the reader is done with all before offset.
func (s *Scan) Passed(offset int) {
	const batch = 2 << 20
	offset &^= batch - 1
	if offset > s.released && offset <= len(s.in.Data) && s.in.mapped != nil {
		_ = unix.Madvise(s.in.Data[s.released:offset], unix.MADV_DONTNEED) // only advice
		s.released = offset
	}
}
