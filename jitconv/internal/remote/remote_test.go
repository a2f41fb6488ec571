//go:build linux

package remote_test

import (
	"os"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/jitconv/jitconv/jitconv/internal/remote"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

// ownPages returns this process, and a page in it that is followed by one which cannot be read.
func ownPages(t *testing.T) (self remote.Process, page []byte, addr uint64) {
	size := os.Getpagesize()
	pages, err := unix.Mmap(-1, 0, 2*size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	Check(t, err)
	t.Cleanup(func() { Check(t, unix.Munmap(pages)) })
	Check(t, unix.Mprotect(pages[size:], unix.PROT_NONE))
	self, addr = remote.Process(os.Getpid()), uint64(uintptr(unsafe.Pointer(&pages[0])))
	if _, err := self.ReadAt(make([]byte, 1), int64(addr)); err != nil {
		t.Skipf("needs process_vm_readv: %v", err)
	}
	return self, pages[:size], addr
}

func TestABatchGoesOnAfterAPieceThatCannotBeRead(t *testing.T) {
	self, page, addr := ownPages(t)
	copy(page, "abcdef")
	var batch remote.Batch
	batch.Add(addr, 2)
	batch.Add(addr+uint64(len(page))-1, 2)
	batch.Add(addr+3, 3)
	var got []string
	for _, piece := range batch.Read(self) {
		got = append(got, string(piece.Data))
	}
	Equal(t, "the pieces", got, []string{"ab", "", "def"})
}

func TestACacheKeepsWhatItHasReadUntilItIsEmptied(t *testing.T) {
	self, page, addr := ownPages(t)
	cache := remote.NewCache(self)
	r := remote.Reader{Memory: cache}
	end := addr + uint64(len(page))
	copy(page[len(page)-4:], "old\x00")
	Equal(t, "at first", r.Text(end-4), "old")
	copy(page[len(page)-4:], "new\x00")
	Equal(t, "from the cache", r.Text(end-4), "old")
	cache.Empty()
	Equal(t, "after emptying", r.Text(end-4), "new")

	r.Pointer(end - 4)
	Equal(t, "a read past the page has failed", r.Failed, true)
	Equal(t, "a later read", r.Text(end-4), "")
}
