package local

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/gofrs/flock"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/hangar/hangar/internal/progress"
	"github.com/hangar/hangar/internal/provider/rootfs"
)

// rootSuffix changes whenever the same image would give a different root.
const rootSuffix = ".1.erofs"

// rootCache is a folder of roots, named by their images' digests. Each sandbox
// has a hard link to its own, so the link count says which are in use, and
// nothing done to the cache can take a root from a sandbox.
type rootCache string

// link puts image's root at target, converting it unless someone already has.
func (c rootCache) link(ctx context.Context, image v1.Image, target string) error {
	digest, err := image.Digest()
	if err != nil {
		return err
	}
	cached := filepath.Join(string(c), digest.Hex+rootSuffix)
	if err := os.Link(cached, target); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(string(c), 0o700); err != nil {
		return err
	}
	progress.Report(ctx, progress.Update{Detail: "unpacking the image"})
	// The lock only saves work: two conversions at once would both be right.
	lock := flock.New(cached + ".lock")
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()
	defer func() { _ = os.Remove(lock.Path()) }()
	if err := os.Link(cached, target); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	// A root enters the cache whole. Half of one goes with its sandbox's folder.
	if err := convert(ctx, image, target); err != nil {
		return err
	}
	if err := os.Link(target, cached); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

func convert(ctx context.Context, image v1.Image, target string) error {
	layers, err := image.Layers()
	if err != nil {
		return err
	}
	tmp, err := tmpOnDisk()
	if err != nil {
		return err
	}
	out, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o400)
	if err != nil {
		return err
	}
	defer out.Close()
	if err := rootfs.WriteEROFS(ctx, out, append(layers[:len(layers):len(layers)], tmp)); err != nil {
		return err
	}
	return out.Sync()
}

// tmpOnDisk is a layer with one file in /tmp. Over an empty /tmp runsc mounts
// memory, where a build's scratch files would count against the wrong limit.
func tmpOnDisk() (v1.Layer, error) {
	var layer bytes.Buffer
	archive := tar.NewWriter(&layer)
	err := errors.Join(
		archive.WriteHeader(&tar.Header{Name: "tmp/", Typeflag: tar.TypeDir, Mode: 0o1777}),
		archive.WriteHeader(&tar.Header{Name: "tmp/.on-disk", Typeflag: tar.TypeReg, Mode: 0o444}),
		archive.Close(),
	)
	return static.NewLayer(layer.Bytes(), types.OCIUncompressedLayer), err
}

func (c rootCache) prune() (int64, error) {
	entries, err := os.ReadDir(string(c))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return 0, err
	}
	var freed int64
	for _, entry := range entries {
		info, err := entry.Info()
		if err == nil && info.Sys().(*syscall.Stat_t).Nlink == 1 {
			if err = os.Remove(filepath.Join(string(c), entry.Name())); err == nil {
				freed += info.Size()
			}
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return freed, err
		}
	}
	return freed, nil
}
