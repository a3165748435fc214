package image

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/hangar/hangar/internal/progress"
)

const forever = time.Duration(math.MaxInt64)

// The cache's folders.
const (
	blobsFolder   = "blobs"
	recordsFolder = "records"
	scratchFolder = "scratch" // locks, and files being written
)

// cache is a folder of blobs and records. A file's modification time is its last use.
type cache string

// record says which image a key gave, and when.
type record struct {
	Manifest v1.Hash   `json:"manifest"`
	Made     time.Time `json:"made"`
}

func (c cache) blob(digest v1.Hash) string { return filepath.Join(string(c), blobsFolder, digest.Hex) }

func (c cache) keyed(folder, key string) string {
	return filepath.Join(string(c), folder, fmt.Sprintf("%x", sha256.Sum256([]byte(key))))
}

// touch marks a file as used, and says whether it exists.
func touch(path string) bool { return os.Chtimes(path, time.Time{}, time.Now()) == nil }

// find returns key's image if that is whole and younger than maxAge, or else nil.
func (c cache) find(key string, maxAge time.Duration) *stored {
	path := c.keyed(recordsFolder, key)
	data, _ := os.ReadFile(path)
	var r record
	if json.Unmarshal(data, &r) != nil || time.Since(r.Made) >= maxAge {
		return nil
	}
	image, err := c.open(r.Manifest)
	if err != nil {
		return nil
	}
	touch(path)
	return image
}

// get finds key's image, or has one caller at a time build it. build stores the
// image's blobs and returns its manifest's digest.
func (c cache) get(ctx context.Context, key string, maxAge time.Duration, build func() (v1.Hash, error)) (*stored, error) {
	if image := c.find(key, maxAge); image != nil {
		return image, nil
	}
	unlock, err := c.lock(ctx, key)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if image := c.find(key, maxAge); image != nil {
		return image, nil
	}
	digest, err := build()
	if err != nil {
		return nil, err
	}
	if err := c.remember(key, digest); err != nil {
		return nil, err
	}
	return c.open(digest)
}

// lock only saves work: two writers at once would both be right.
func (c cache) lock(ctx context.Context, key string) (unlock func(), err error) {
	if err := c.makeFolders(); err != nil {
		return nil, err
	}
	lock := flock.New(c.keyed(scratchFolder, key))
	locked, err := lock.TryLock()
	if err == nil && !locked {
		progress.Report(ctx, progress.Update{Detail: "waiting for another sandbox that needs the same image"})
		_, err = lock.TryLockContext(ctx, 20*time.Millisecond)
	}
	return func() { _ = lock.Close() }, err
}

func (c cache) makeFolders() (err error) {
	for _, folder := range []string{blobsFolder, recordsFolder, scratchFolder} {
		err = errors.Join(err, os.MkdirAll(filepath.Join(string(c), folder), 0o700))
	}
	return err
}

func (c cache) remember(key string, manifest v1.Hash) error {
	return c.write(func(w io.Writer) (string, error) {
		return c.keyed(recordsFolder, key), json.NewEncoder(w).Encode(record{Manifest: manifest, Made: time.Now()})
	})
}

// write makes a file appear, whole and durable, at the path that fill returns.
func (c cache) write(fill func(io.Writer) (string, error)) error {
	file, err := os.CreateTemp(filepath.Join(string(c), scratchFolder), "partial-")
	if err != nil {
		return err
	}
	defer func() { _, _ = file.Close(), os.Remove(file.Name()) }()
	path, err := fill(file)
	if err == nil {
		err = file.Sync()
	}
	if err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

// put stores content under the digest that it turns out to have.
func (c cache) put(content io.Reader) (blob v1.Descriptor, err error) {
	err = c.write(func(w io.Writer) (string, error) {
		blob.Digest, blob.Size, err = v1.SHA256(io.TeeReader(content, w))
		return c.blob(blob.Digest), err
	})
	return blob, err
}

func (c cache) putJSON(value any) (v1.Descriptor, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return v1.Descriptor{}, err
	}
	return c.put(bytes.NewReader(data))
}
