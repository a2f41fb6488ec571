package launch

import (
	"os"
	"os/signal"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jitconv/jitconv/jitconv/internal/record/proc"
)

// Passed holds the signals that jitconv catches, and hands on to the program.
var Passed = []os.Signal{unix.SIGINT, unix.SIGTERM, unix.SIGHUP, unix.SIGQUIT, unix.SIGUSR1, unix.SIGUSR2, unix.SIGALRM}

// AsksToEnd reports whether a signal ends a recording.
func AsksToEnd(received os.Signal) bool {
	return received == unix.SIGINT || received == unix.SIGTERM || received == unix.SIGHUP
}

// A signalSet has a bit for each signal, at its number.
type signalSet uint64

// ignoredAtStart returns the signals that jitconv's parent has left ignored.
//
// Go takes over most signals before any code of ours runs, and signal.Ignored only knows of SIGHUP and
// SIGINT. Go keeps the former handlers in runtime.fwdSig, which is found through the executable's symbols.
func ignoredAtStart() (ignored signalSet) {
	const ignore = 1
	var handlers [32]uintptr
	if err := proc.ReadOwnVariable("runtime.fwdSig", handlers[:]); err != nil {
		return ignoredByGo
	}
	for number, handler := range handlers {
		if handler == ignore {
			ignored |= 1 << number
		}
	}
	return ignored | ignoredByGo
}

// ignoredByGo is what signal.Ignored reports at the start. An executable without symbols knows no more.
var ignoredByGo = func() (ignored signalSet) {
	for _, s := range []unix.Signal{unix.SIGHUP, unix.SIGINT} {
		if signal.Ignored(s) {
			ignored |= 1 << s
		}
	}
	return ignored
}()

// ignore makes this process ignore the signals. The program inherits that through exec.
func (set signalSet) ignore() {
	for number := range unix.Signal(32) {
		if set>>number&1 != 0 {
			signal.Ignore(number)
		}
	}
}

// Pass gives the program a signal, unless the signal went to the whole process group, as Ctrl-C does.
// The program stops its own children. Once the program has ended, its orphans get the signal.
func (p *Program) Pass(received unix.Signal) {
	const moment = 100 * time.Millisecond
	if p.sentinel.hasHad(received, moment) {
		return
	}
	p.Look()
	if _, runs := p.Members[p.main.Process.Pid]; runs {
		_ = p.main.Process.Signal(received) // the program may just have ended
		return
	}
	for pid, member := range p.Members {
		if member.Parent == os.Getpid() && member.Group == unix.Getpgrp() {
			_ = unix.Kill(pid, received)
		}
	}
}

// followStop stops the whole job if the program has stopped only itself, as a REPL does at
// Ctrl-Z. A shell takes the terminal back only when jitconv stops.
func (p *Program) followStop() {
	main, wasStopped := p.Members[p.main.Process.Pid], p.isStopped
	p.isStopped = main.Stopped && main.InForeground && main.Group == unix.Getpgrp()
	// Two looks are needed: after fg, jitconv may continue a moment before the program does.
	if wasStopped && p.isStopped {
		p.isStopped = false
		_ = unix.Kill(0, unix.SIGTSTP) // pid 0 is jitconv's own process group
	}
}
