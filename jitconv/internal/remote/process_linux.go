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
	const mostInOneCall = 1024
	for batch := range slices.Chunk(pieces, mostInOneCall) {
		local, remote := make([]unix.Iovec, len(batch)), make([]unix.RemoteIovec, len(batch))
		for i, piece := range batch {
			local[i] = iovecOf(piece.Data)
			remote[i] = unix.RemoteIovec{Base: uintptr(piece.Addr), Len: len(piece.Data)}
		}
		n, _ := p.read(local, remote) // the count tells how far it got
		for _, piece := range batch {
			if n -= len(piece.Data); n < 0 {
				return whole
			}
			whole++
		}
	}
	return whole
}

func (p Process) read(local []unix.Iovec, remote []unix.RemoteIovec) (int, error) {
	n, err := unix.ProcessVMReadv(int(p), local, remote, 0)
	return max(n, 0), err
}

func iovecOf(b []byte) unix.Iovec {
	v := unix.Iovec{Base: unsafe.SliceData(b)}
	v.SetLen(len(b))
	return v
}
