package proc

import (
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/jitconv/jitconv/jitconv/internal/hotspot"
)

// A Memory is that of the process with this pid. Reading it neither stops nor signals the process.
type Memory int

// ReadAt implements [io.ReaderAt].
func (m Memory) ReadAt(into []byte, addr int64) (int, error) {
	if len(into) == 0 {
		return 0, nil
	}
	n, err := m.read([]unix.Iovec{iovecOf(into)}, []unix.RemoteIovec{{Base: uintptr(addr), Len: len(into)}})
	if err == nil && n < len(into) {
		err = unix.EFAULT
	}
	return n, err
}

// ReadPieces implements [hotspot.Memory].
func (m Memory) ReadPieces(pieces []hotspot.Piece) (whole int) {
	const mostInOneCall = 1024
	for batch := range slices.Chunk(pieces, mostInOneCall) {
		local, remote := make([]unix.Iovec, len(batch)), make([]unix.RemoteIovec, len(batch))
		for i, p := range batch {
			local[i], remote[i] = iovecOf(p.Data), unix.RemoteIovec{Base: uintptr(p.Addr), Len: len(p.Data)}
		}
		n, _ := m.read(local, remote) // the count tells how far it got
		for _, p := range batch {
			if n -= len(p.Data); n < 0 {
				return whole
			}
			whole++
		}
	}
	return whole
}

func (m Memory) read(local []unix.Iovec, remote []unix.RemoteIovec) (int, error) {
	n, err := unix.ProcessVMReadv(int(m), local, remote, 0)
	return max(n, 0), err
}

func iovecOf(b []byte) unix.Iovec {
	v := unix.Iovec{Base: unsafe.SliceData(b)}
	v.SetLen(len(b))
	return v
}
