package local

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/hangar/hangar/internal/progress"
	"github.com/hangar/hangar/internal/provider"
	"github.com/hangar/hangar/internal/provider/rootfs"
)

// diskVersion changes whenever the same layers would give a different file.
const diskVersion = ".1."

// unfinished is in the names of locks, and of files until they are whole.
const unfinished = "+"

var _ provider.Cache = (*Provider)(nil)

// rootCache is a folder of EROFS files, named by digest. Each sandbox has hard
// links to its own, so the link count says which are in use, and nothing done to
// the cache can take one from a sandbox. A file's time is its last use.
type rootCache string

// disk is one of the files that a root is made of.
type disk struct {
	digest v1.Hash
	file   string // its name in a sandbox's folder
	folder string // the part of the layers that it holds
	layers func() ([]v1.Layer, error)
}

func disksOf(root provider.Root) ([]disk, error) {
	digest, err := root.Image.Digest()
	disks := []disk{{digest, rootFile, "/", func() ([]v1.Layer, error) { return withTmpOnDisk(root.Image) }}}
	if err != nil || root.Build == nil {
		return disks, err
	}
	digest, err = root.Build.Digest()
	for _, folder := range buildFolders {
		disks = append(disks, disk{digest, buildFile(folder), folder, func() ([]v1.Layer, error) { return []v1.Layer{root.Build}, nil }})
	}
	return disks, err
}

// link puts root's files in a container's folder, and returns their paths in the sandbox's.
func (c rootCache) link(ctx context.Context, root provider.Root, in instance, owner container) (paths []string, _ error) {
	err := c.each(ctx, root, func(cached string, d disk) error {
		err := linkFile(cached, in.path(owner.path(d.file)))
		if err == nil {
			paths = append(paths, owner.path(d.file))
		}
		return err
	})
	return paths, err
}

// each calls use with every file of root, converted first unless someone already has.
func (c rootCache) each(ctx context.Context, root provider.Root, use func(cached string, d disk) error) error {
	disks, err := disksOf(root)
	if err != nil {
		return err
	}
	for _, d := range disks {
		cached := filepath.Join(string(c), d.digest.Hex+diskVersion+d.file)
		try := func() error { return errors.Join(os.Chtimes(cached, time.Time{}, time.Now()), use(cached, d)) }
		// Twice, in case a prune takes the new file before it is used.
		for tries := 0; ; tries++ {
			if err = try(); !errors.Is(err, fs.ErrNotExist) || tries == 2 {
				break
			}
			if err := c.convert(ctx, d, cached); err != nil {
				return err
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// convert's lock only saves work: two conversions at once would both be right.
func (c rootCache) convert(ctx context.Context, d disk, cached string) error {
	if err := os.MkdirAll(string(c), 0o700); err != nil {
		return err
	}
	progress.Report(ctx, progress.Update{Detail: "unpacking the image"})
	lock := flock.New(cached + unfinished)
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()
	defer func() { _ = os.Remove(lock.Path()) }()
	if _, err := os.Stat(cached); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	layers, err := d.layers()
	if err != nil {
		return err
	}
	out, err := os.CreateTemp(string(c), filepath.Base(cached)+unfinished)
	if err != nil {
		return err
	}
	defer func() { _, _ = out.Close(), os.Remove(out.Name()) }()
	if err := rootfs.WriteEROFS(ctx, out, layers, d.folder); err != nil {
		return err
	}
	if err := errors.Join(out.Chmod(0o400), out.Sync()); err != nil {
		return err
	}
	return os.Rename(out.Name(), cached)
}

// withTmpOnDisk adds a file in /tmp. Over an empty /tmp runsc mounts memory,
// where a build's scratch files would count against the wrong limit.
func withTmpOnDisk(image v1.Image) ([]v1.Layer, error) {
	layers, err := image.Layers()
	var layer bytes.Buffer
	archive := tar.NewWriter(&layer)
	err = errors.Join(err,
		archive.WriteHeader(&tar.Header{Name: "tmp/", Typeflag: tar.TypeDir, Mode: 0o1777}),
		archive.WriteHeader(&tar.Header{Name: "tmp/.on-disk", Typeflag: tar.TypeReg, Mode: 0o444}),
		archive.Close(),
	)
	return append(slices.Clip(layers), static.NewLayer(layer.Bytes(), types.OCIUncompressedLayer)), err
}

// Prepare implements [provider.Cache].
func (p *Provider) Prepare(ctx context.Context, root provider.Root) error {
	return p.roots.each(ctx, root, func(string, disk) error { return nil })
}

// Prune implements [provider.Cache].
func (p *Provider) Prune(_ context.Context, keep []v1.Hash, since time.Time) (freed int64, err error) {
	for _, file := range p.roots.files() {
		kept := slices.ContainsFunc(keep, func(digest v1.Hash) bool { return strings.HasPrefix(file.Name(), digest.Hex+diskVersion) })
		kept = kept || file.Sys().(*syscall.Stat_t).Nlink > 1 || file.ModTime().After(since)
		if strings.Contains(file.Name(), unfinished) {
			kept = time.Since(file.ModTime()) < time.Hour // by then its writer has died
		}
		if !kept {
			freed, err = freed+file.Size(), errors.Join(err, os.RemoveAll(filepath.Join(string(p.roots), file.Name())))
		}
	}
	return freed, err
}

// Size implements [provider.Cache].
func (p *Provider) Size(context.Context) (total int64, _ error) {
	for _, file := range p.roots.files() {
		total += file.Size()
	}
	return total, nil
}

// files leaves out what goes while it looks, and finds nothing before the folder is made.
func (c rootCache) files() (files []fs.FileInfo) {
	entries, _ := os.ReadDir(string(c))
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			files = append(files, info)
		}
	}
	return files
}
