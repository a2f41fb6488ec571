//go:build !linux

package remote

import "errors"

func (Process) ReadAt([]byte, int64) (int, error) { return 0, errors.ErrUnsupported }

func (Process) ReadPieces([]Piece) int { return 0 }
