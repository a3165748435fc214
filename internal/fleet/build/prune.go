package build

import (
	"context"
	"errors"
	"os"
	"slices"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// lineLife is how long a line lasts with no sandbox started from it, unless it is pinned.
const lineLife = 30 * 24 * time.Hour

// delete is called with b.mu held. Sandboxes need nothing of a build once they have started.
func (b *Builder) delete(ctx context.Context, r *record) error {
	if err := b.Store.DeleteBuild(ctx, r.ID); err != nil {
		return err
	}
	return os.RemoveAll(b.path(r.ID))
}

// Prune deletes the lines that have gone unused, and folders that no build owns.
// It returns the bytes freed.
func (b *Builder) Prune(ctx context.Context, now time.Time) (freed int64, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	records, err := decodeAll(b.Store.Builds(ctx, ""))
	if err != nil {
		return 0, err
	}
	wanted := func(r *record) bool {
		info, err := os.Stat(b.path(r.ID))
		return r.Pinned || now.Sub(r.CreatedAt) < lineLife || err == nil && now.Sub(info.ModTime()) < lineLife
	}
	owned := map[string]bool{}
	for _, h := range lines(records) {
		kept := slices.ContainsFunc(h, wanted)
		for _, r := range h {
			if owned[r.ID] = kept; !kept {
				freed, err = freed+view(r).Bytes, errors.Join(err, b.delete(ctx, r))
			}
		}
	}
	folders, _ := os.ReadDir(b.Dir) // it is made by the first build
	for _, folder := range folders {
		if !owned[folder.Name()] {
			err = errors.Join(err, os.RemoveAll(b.path(folder.Name())))
		}
	}
	return freed, err
}

// Usage returns the bytes that builds' layers take, and the digests of the active
// ones and their images, which caches should keep.
func (b *Builder) Usage(ctx context.Context) (bytes int64, active []v1.Hash, err error) {
	records, err := decodeAll(b.Store.Builds(ctx, ""))
	if err != nil {
		return 0, nil, err
	}
	for _, r := range records {
		if bytes += view(r).Bytes; r.Active {
			active = append(active, r.Root...)
		}
	}
	return bytes, active, nil
}
