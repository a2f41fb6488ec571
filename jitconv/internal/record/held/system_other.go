//go:build !linux

package held

// Nothing is recorded on other systems, so there are no taps and no pinned threads.

func prepareThread(int) {}

func awaitSignal(bool) {}

func signalThread(int) {}
