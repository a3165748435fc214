package pack

// A pack is kept as one file, KEY.DIGEST.tar, whose time is its last use. It is not compressed:
// every reader is on this machine or near it, and would wait longer for that than for the disk.

import (
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/hangar/hangar/internal/progress"
)

const (
	builtFolder     = "built"
	publishedFolder = "published" // of packs that the server may be unable to fetch again
	partial         = "partial-"  // begins the name of a file that is being written
)

// build puts r's pack in a folder, from the sources that collect gathers.
func (p *Packs) build(ctx context.Context, r *recipe, folder string, collect func(*inbox) error) (Pack, error) {
	in := &inbox{recipe: r, dir: filepath.Join(p.options.Dir, folder), files: make([]*os.File, len(r.Sources))}
	defer in.close()
	if err := os.MkdirAll(in.dir, 0o700); err != nil {
		return Pack{}, err
	}
	if err := collect(in); err != nil {
		return Pack{}, err
	}
	progress.Report(ctx, progress.Update{Detail: "unpacking " + r.name})
	file, err := os.CreateTemp(in.dir, partial)
	if err != nil {
		return Pack{}, err
	}
	defer func() { _, _ = file.Close(), os.Remove(file.Name()) }()
	sum := sha256.New()
	out := bufio.NewWriterSize(io.MultiWriter(file, sum), 1<<20)
	if err := assemble(ctx, out, r, in.files); err != nil {
		return Pack{}, err
	}
	if err := errors.Join(out.Flush(), file.Sync()); err != nil {
		return Pack{}, err
	}
	if err := os.Rename(file.Name(), filepath.Join(in.dir, r.key+"."+hex.EncodeToString(sum.Sum(nil))+".tar")); err != nil {
		return Pack{}, err
	}
	built, found := p.find(r)
	if !found {
		return Pack{}, errors.New("it was deleted as soon as it was made")
	}
	return built, nil
}

// shelved is one of the files.
type shelved struct {
	Pack // with no Name unless it is a pinned one
	used time.Time
}

// shelf lists the files, the published ones first. It leaves out what goes while it looks.
func (p *Packs) shelf() (all []shelved) {
	for _, folder := range []string{publishedFolder, builtFolder} {
		entries, _ := os.ReadDir(filepath.Join(p.options.Dir, folder)) // it is made with its first pack
		for _, entry := range entries {
			info, err := entry.Info()
			if err != nil {
				continue
			}
			one := Pack{file: filepath.Join(p.options.Dir, folder, entry.Name()), size: info.Size(), published: folder == publishedFolder}
			stem := strings.TrimSuffix(entry.Name(), ".tar")
			key := strings.TrimSuffix(stem, filepath.Ext(stem))
			one.Digest, err = v1.NewHash("sha256:" + strings.TrimPrefix(filepath.Ext(stem), "."))
			if i := slices.IndexFunc(p.recipes, func(r *recipe) bool { return r.key == key }); i >= 0 && err == nil {
				one.Name = p.recipes[i].name
			}
			all = append(all, shelved{one, info.ModTime()})
		}
	}
	return all
}

func (p *Packs) find(r *recipe) (Pack, bool) { return named(p.shelf(), r.name) }

func named(shelf []shelved, name string) (Pack, bool) {
	if i := slices.IndexFunc(shelf, func(s shelved) bool { return s.Name == name }); i >= 0 {
		return shelf[i].Pack, true
	}
	return Pack{}, false
}

// use is find, and counts as a use.
func (p *Packs) use(r *recipe) (Pack, bool) {
	built, found := p.find(r)
	return built, found && os.Chtimes(built.file, time.Time{}, time.Now()) == nil
}

// Size is the bytes that the packs take.
func (p *Packs) Size(context.Context) (total int64, _ error) {
	for _, s := range p.shelf() {
		total += s.size
	}
	return total, nil
}

// Prune deletes the packs that were last used before since, and returns the bytes freed.
// It spares those that keep lists, and those that were published and are still the pinned ones.
func (p *Packs) Prune(_ context.Context, keep []v1.Hash, since time.Time) (freed int64, err error) {
	for _, s := range p.shelf() {
		if s.used.Before(since) && !slices.Contains(keep, s.Digest) && (!s.published || s.Name == "") {
			freed, err = freed+s.size, errors.Join(err, os.RemoveAll(s.file))
		}
	}
	return freed, err
}
