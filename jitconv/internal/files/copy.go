package files

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// LinkOrCopy makes the file at from appear at to, unless something is there
// already. A copy keeps its holes.
func LinkOrCopy(ctx context.Context, from, to string) error {
	from, err := filepath.EvalSymlinks(from)
	if err != nil {
		return err
	}
	if err := os.Link(from, to); err == nil || errors.Is(err, fs.ErrExist) {
		return nil
	}
	in, err := Open(ctx, Input{Path: from})
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := Create(Output{Path: to}, in.Perm())
	if err != nil {
		return err
	}
	defer out.Close()

	err = Guard(in.Verify, func() error {
		var block, zeros [4096]byte
		scan := in.Scan(0)
		for offset := 0; offset < len(in.Data); offset += len(block) {
			scan.Passed(offset)
			n := copy(block[:], in.Data[offset:])
			if offset+n < len(in.Data) && bytes.Equal(block[:n], zeros[:n]) {
				continue
			}
			if _, err := out.WriteAt(block[:n], int64(offset)); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return out.Commit(ctx)
}
