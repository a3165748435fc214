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

// rootCache is a folder of EROFS files and copies of runsc, named by their content. Each sandbox
// has hard links to its own, so the link count says which are in use, and nothing done
// to the cache can take one from a sandbox. A file's time is its last use.
type rootCache string

// disk is one of the cache's files.
type disk struct {
	name  string // of what it is made from
	file  string // its name in a sandbox's folder
	write func(ctx context.Context, out *os.File) error
}

// erofs is the disk that holds one folder of the layers.
func erofs(digest v1.Hash, file, folder string, layers func() ([]v1.Layer, error)) disk {
	return disk{digest.Hex, file, func(ctx context.Context, out *os.File) error {
		progress.Report(ctx, progress.Update{Detail: "unpacking the image"})
		all, err := layers()
		if err != nil {
			return err
		}
		return rootfs.WriteEROFS(ctx, out, all, folder)
	}}
}

func disksOf(root provider.Root) ([]disk, error) {
	digest, err := root.Image.Digest()
	disks := []disk{erofs(digest, rootFile, "/", func() ([]v1.Layer, error) { return withTmpOnDisk(root.Image) })}
	for _, pack := range root.Packs {
		d, failure := packDisk(pack)
		disks, err = append(disks, d), errors.Join(err, failure)
	}
	if err != nil || root.Build == nil {
		return disks, err
	}
	digest, err = root.Build.Digest()
	for _, folder := range buildFolders {
		disks = append(disks, erofs(digest, buildFile(folder), folder, func() ([]v1.Layer, error) { return []v1.Layer{root.Build}, nil }))
	}
	return disks, err
}

// link puts root's files in a container's folder, and returns their paths in the sandbox's.
func (c rootCache) link(ctx context.Context, root provider.Root, in instance, owner container) (paths []string, _ error) {
	disks, err := disksOf(root)
	if err != nil {
		return nil, err
	}
	for _, d := range disks {
		path := owner.path(d.file)
		if err := c.use(ctx, d, func(cached string) error { return linkFile(cached, in.path(path)) }); err != nil {
			return nil, err
		}
		paths = append(paths, path)
	}
	return paths, nil
}

func (c rootCache) path(d disk) string { return filepath.Join(string(c), d.name+diskVersion+d.file) }

// use calls take with d's file, written first unless someone already has.
func (c rootCache) use(ctx context.Context, d disk, take func(cached string) error) error {
	cached := c.path(d)
	// Twice, in case a prune takes the new file before it is used.
	for tries := 0; ; tries++ {
		err := os.Chtimes(cached, time.Time{}, time.Now())
		if err == nil {
			err = take(cached)
		}
		if !errors.Is(err, fs.ErrNotExist) || tries == 2 {
			return err
		}
		if err := c.add(ctx, d, cached); err != nil {
			return err
		}
	}
}

// add's lock only saves work: two writers at once would both be right.
func (c rootCache) add(ctx context.Context, d disk, cached string) error {
	if err := os.MkdirAll(string(c), 0o700); err != nil {
		return err
	}
	lock := flock.New(cached + unfinished)
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()
	defer func() { _ = os.Remove(lock.Path()) }()
	if _, err := os.Stat(cached); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	out, err := os.CreateTemp(string(c), filepath.Base(cached)+unfinished)
	if err != nil {
		return err
	}
	defer func() { _, _ = out.Close(), os.Remove(out.Name()) }()
	if err := d.write(ctx, out); err != nil {
		return err
	}
	if err := errors.Join(out.Chmod(0o500), out.Sync(), out.Close()); err != nil {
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
	disks, err := disksOf(root)
	for _, d := range disks {
		if err == nil {
			err = p.roots.use(ctx, d, func(string) error { return nil })
		}
	}
	return err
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
