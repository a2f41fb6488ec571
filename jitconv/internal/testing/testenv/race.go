//go:build race

package testenv

const underRaceDetector = true
