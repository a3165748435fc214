package hangartest

import (
	"archive/tar"
	"bytes"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// Entry is one member of a layer.
type Entry struct {
	tar.Header
	Content string
}

// File is a regular file that all may read and run.
func File(name, content string) Entry {
	return Entry{tar.Header{Typeflag: tar.TypeReg, Name: name, Mode: 0o755}, content}
}

// Folder is a folder that all may enter.
func Folder(name string) Entry {
	return Entry{Header: tar.Header{Typeflag: tar.TypeDir, Name: name, Mode: 0o755}}
}

// Symlink is a symbolic link.
func Symlink(name, target string) Entry {
	return Entry{Header: tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: target, Mode: 0o777}}
}

// HardLink is another name for an earlier entry.
func HardLink(name, target string) Entry {
	return Entry{Header: tar.Header{Typeflag: tar.TypeLink, Name: name, Linkname: target}}
}

// Layer returns an image layer with exactly these entries, in this order.
func Layer(t testing.TB, entries ...Entry) v1.Layer {
	t.Helper()
	var data bytes.Buffer
	archive := tar.NewWriter(&data)
	for _, entry := range entries {
		entry.Size = int64(len(entry.Content))
		check(t, archive.WriteHeader(&entry.Header))
		_, err := archive.Write([]byte(entry.Content))
		check(t, err)
	}
	check(t, archive.Close())
	return static.NewLayer(data.Bytes(), types.OCIUncompressedLayer)
}
