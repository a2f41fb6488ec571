package proc

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
)

// UserOfConnection returns the user who has opened a TCP connection from this machine.
func UserOfConnection(from, to netip.AddrPort) (uid int, isKnown bool) {
	const local, remote, user, inode = 1, 2, 7, 9
	for table, widen := range map[string]bool{"/proc/net/tcp": false, "/proc/net/tcp6": true} {
		sockets, _ := os.ReadFile(table) // a kernel may lack a table
		source, destination := asInTable(from, widen), asInTable(to, widen)
		for line := range strings.Lines(string(sockets)) {
			fields := strings.Fields(line)
			if len(fields) <= inode || fields[local] != source || fields[remote] != destination {
				continue
			}
			// A socket that has been closed has no inode, and seems to be root's.
			uid, err := strconv.Atoi(fields[user])
			if err != nil || fields[inode] == "0" {
				return Nobody, true
			}
			return uid, true
		}
	}
	return 0, false
}

// Nobody is an id that no user has.
const Nobody = -1

// asInTable spells an address as the kernel does: each four bytes are a number in the machine's order.
func asInTable(endpoint netip.AddrPort, widen bool) string {
	addr := endpoint.Addr().Unmap()
	if widen {
		addr = netip.AddrFrom16(addr.As16())
	}
	var text strings.Builder
	for word := range slices.Chunk(addr.AsSlice(), 4) {
		fmt.Fprintf(&text, "%08X", binary.NativeEndian.Uint32(word))
	}
	return fmt.Sprintf("%s:%04X", text.String(), endpoint.Port())
}
