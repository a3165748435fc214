package pack

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash"
	"io"
	"os"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/provider"
)

// Root returns the pack as part of a sandbox's root.
func (p Pack) Root() provider.Pack { return provider.Pack{Name: p.Name, Layer: layer{p}} }

type layer struct{ pack Pack }

func (l layer) Digest() (v1.Hash, error)             { return l.pack.Digest, nil }
func (l layer) DiffID() (v1.Hash, error)             { return l.pack.Digest, nil }
func (l layer) Size() (int64, error)                 { return l.pack.size, nil }
func (l layer) MediaType() (types.MediaType, error)  { return types.OCIUncompressedLayer, nil }
func (l layer) Compressed() (io.ReadCloser, error)   { return l.Uncompressed() }
func (l layer) Uncompressed() (io.ReadCloser, error) { return l.pack.open() }

func (p Pack) open() (*verifier, error) {
	file, err := os.Open(p.file)
	if err != nil {
		return nil, err
	}
	return &verifier{pack: p, file: file, sum: sha256.New(), left: p.size}, nil
}

// verifier deletes a pack that no longer matches its digest, so that it is built again.
// It holds back the last read, since a reader of tar stops at the end mark and looks no further.
type verifier struct {
	pack Pack
	file *os.File
	sum  hash.Hash
	left int64
}

func (v *verifier) Read(p []byte) (int, error) {
	n, err := v.file.Read(p)
	v.sum.Write(p[:n])
	if v.left -= int64(n); (v.left <= 0 || errors.Is(err, io.EOF)) && hex.EncodeToString(v.sum.Sum(nil)) != v.pack.Digest.Hex {
		_ = os.Remove(v.pack.file)
		return 0, fault.Failed.Errorf("the cached pack %s was damaged", v.pack.Name).Hint("It has been deleted. Try again.")
	}
	return n, err
}

// Close reads to the end, since damage may have stopped the reader before that.
func (v *verifier) Close() error {
	_, err := io.Copy(io.Discard, v)
	return errors.Join(err, v.file.Close())
}
