//go:build !race

package testenv

// UnderRaceDetector is set if every access to memory costs ten times as much.
const UnderRaceDetector = false
