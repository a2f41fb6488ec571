package dumptest

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
)

// A Member is an entry of a tar file. It is a regular file unless it has a Type.
type Member struct {
	Name string
	Data []byte
	Type byte
	// Target is that of a link.
	Target string
	// Mode defaults to 0644.
	Mode int64
}

// Tar returns an archive of members, whatever their names.
func Tar(members ...Member) []byte {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for _, m := range members {
		header := &tar.Header{
			Name: m.Name, Typeflag: m.Type, Linkname: m.Target, Size: int64(len(m.Data)), Mode: cmp.Or(m.Mode, 0o644),
		}
		if err := w.WriteHeader(header); err != nil {
			panic(err)
		}
		w.Write(m.Data)
	}
	w.Close()
	return archive.Bytes()
}

// Gzip returns data compressed.
func Gzip(data []byte) []byte {
	var compressed bytes.Buffer
	w := gzip.NewWriter(&compressed)
	w.Write(data)
	w.Close()
	return compressed.Bytes()
}
