package build

import (
	"archive/tar"
	"bufio"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash"
	"io"
	"os"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/klauspost/compress/gzip"
)

// blob describes a layer's file.
type blob struct {
	Digest v1.Hash `json:"digest"`
	DiffID v1.Hash `json:"diff_id"`
	Size   int64   `json:"size"`
}

// writeLayer makes a durable file of what fill writes.
func writeLayer(path string, fill func(*tar.Writer) error) (*blob, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	outer, inner := sha256.New(), sha256.New()
	buffered := bufio.NewWriterSize(io.MultiWriter(file, outer), 1<<20)
	compressed, err := gzip.NewWriterLevel(buffered, gzip.BestSpeed)
	if err != nil {
		return nil, err
	}
	archive := tar.NewWriter(io.MultiWriter(compressed, inner))
	if err := fill(archive); err != nil {
		return nil, err
	}
	if err := errors.Join(archive.Close(), compressed.Close(), buffered.Flush(), file.Sync()); err != nil {
		return nil, err
	}
	size, err := file.Seek(0, io.SeekCurrent)
	return &blob{Digest: sum(outer), DiffID: sum(inner), Size: size}, err
}

func sum(h hash.Hash) v1.Hash {
	return v1.Hash{Algorithm: "sha256", Hex: hex.EncodeToString(h.Sum(nil))}
}

// layer is a build's file as a [v1.Layer]. Only its content costs a read.
type layer struct {
	path string
	blob *blob
}

func (b *Builder) layer(r *record) v1.Layer { return layer{b.path(r.ID, layerFile), r.Layer} }

func (l layer) Digest() (v1.Hash, error)            { return l.blob.Digest, nil }
func (l layer) DiffID() (v1.Hash, error)            { return l.blob.DiffID, nil }
func (l layer) Size() (int64, error)                { return l.blob.Size, nil }
func (l layer) MediaType() (types.MediaType, error) { return types.OCILayer, nil }
func (l layer) Compressed() (io.ReadCloser, error)  { return os.Open(l.path) }

func (l layer) Uncompressed() (io.ReadCloser, error) {
	file, err := os.Open(l.path)
	if err != nil {
		return nil, err
	}
	content, err := gzip.NewReader(file)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return struct {
		io.Reader
		io.Closer
	}{content, file}, nil
}
