package attach

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/jitconv/jitconv/jitconv/internal/record/proc"
)

// The requests of .NET's diagnostics protocol: a header with a size and a command, which is EnablePerfMap
// or DisablePerfMap. The argument of EnablePerfMap asks for both a dump and a map.
const (
	enableLog  = "DOTNET_IPC_V1\x00\x18\x00\x04\x05\x00\x00\x01\x00\x00\x00"
	disableLog = "DOTNET_IPC_V1\x00\x14\x00\x04\x06\x00\x00"
)

func (t Target) askDotnet(request string) error {
	const outcomeAt = 17
	tmp := cmp.Or(proc.VariableOf(t.PID, "TMPDIR"), "/tmp")
	pattern := fmt.Sprintf("dotnet-diagnostic-%d-*-socket", t.InnerPID)
	sockets, _ := filepath.Glob(filepath.Join(t.Root, tmp, pattern))
	err := errors.New("its diagnostics are turned off")
	for _, socket := range sockets { // earlier processes with that pid may have left sockets
		var answer []byte
		if answer, err = t.ask(socket, []byte(request)); err != nil {
			continue
		}
		if len(answer) <= outcomeAt || answer[outcomeAt] != 0 {
			return errors.New("it is older than .NET 8")
		}
		return nil
	}
	return err
}

// StartDotnetLog turns the log of a .NET process on.
func (t Target) StartDotnetLog() error { return t.askDotnet(enableLog) }

// StopDotnetLog turns the log of a .NET process off.
func (t Target) StopDotnetLog() error { return t.askDotnet(disableLog) }
