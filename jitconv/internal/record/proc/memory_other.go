//go:build !linux

package proc

import (
	"errors"

	"github.com/jitconv/jitconv/jitconv/internal/hotspot"
)

type Memory int

func (Memory) ReadAt([]byte, int64) (int, error) { return 0, errors.ErrUnsupported }

func (Memory) ReadPieces([]hotspot.Piece) int { return 0 }
