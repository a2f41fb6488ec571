package remote

import (
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// ReadAt implements [io.ReaderAt].
func (p Process) ReadAt(into []byte, addr int64) (int, error) {
	if len(into) == 0 {
		return 0, nil
	}
	n, err := p.read([]unix.Iovec{iovecOf(into)}, []unix.RemoteIovec{{Base: uintptr(addr), Len: len(into)}})
	if err == nil && n < len(into) {
		err = unix.EFAULT
	}
	return n, err
}

// ReadPieces implements [Memory].
func (p Process) ReadPieces(pieces []Piece) (whole int) {
	const mostInOneCall = 128
	var local [mostInOneCall]unix.Iovec
	var remote [mostInOneCall]unix.RemoteIovec
	for batch := range slices.Chunk(pieces, mostInOneCall) {
		for i, piece := range batch {
			local[i] = iovecOf(piece.Data)
			remote[i] = unix.RemoteIovec{Base: uintptr(piece.Addr), Len: len(piece.Data)}
		}
		n, _ := p.read(local[:len(batch)], remote[:len(batch)]) // the count tells how far it got
		for _, piece := range batch {
			if n -= len(piece.Data); n < 0 {
				return whole
			}
			whole++
		}
	}
	return whole
}

// read keeps the call from Go's scheduler, whose monitor would then wake every 20 µs and disturb the program.
func (p Process) read(local []unix.Iovec, remote []unix.RemoteIovec) (int, error) {
	n, _, errno := unix.RawSyscall6(unix.SYS_PROCESS_VM_READV, uintptr(p),
		uintptr(unsafe.Pointer(&local[0])), uintptr(len(local)),
		uintptr(unsafe.Pointer(&remote[0])), uintptr(len(remote)), 0)
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}

func iovecOf(b []byte) unix.Iovec {
	v := unix.Iovec{Base: unsafe.SliceData(b)}
	v.SetLen(len(b))
	return v
}
