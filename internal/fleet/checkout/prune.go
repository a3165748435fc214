package checkout

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

const (
	uploadLife = 24 * time.Hour
	// cacheGrace spares a cache between an upload and the create that uses it.
	cacheGrace = 10 * time.Minute
)

// Prune deletes expired uploads and the caches that have not been used for idle,
// and returns the bytes freed. Sandboxes and their saved work lose nothing by it.
func (c *Checkouts) Prune(ctx context.Context, idle time.Duration) (freed int64, err error) {
	for folder, life := range map[string]time.Duration{"uploads": uploadLife, "caches": max(idle, cacheGrace)} {
		entries, listErr := os.ReadDir(c.path(folder))
		err = errors.Join(err, listErr)
		for _, entry := range entries {
			if ctx.Err() != nil {
				return freed, context.Cause(ctx)
			}
			n, removeErr := c.removeIfIdle(c.path(folder, entry.Name()), life)
			freed, err = freed+n, errors.Join(err, removeErr)
		}
	}
	return freed, err
}

func (c *Checkouts) removeIfIdle(name string, life time.Duration) (freed int64, err error) {
	unlock, _ := c.locks.try(name)
	if unlock == nil {
		return 0, nil
	}
	defer unlock()
	if !idleFor(name, life) {
		return 0, nil
	}
	// A half-deleted cache would claim history that it lacks.
	doomed := c.path("tmp", "pruned-"+filepath.Base(name))
	if err := errors.Join(os.RemoveAll(doomed), os.Rename(name, doomed)); err != nil {
		return 0, err
	}
	err = filepath.Walk(doomed, func(_ string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		if stat, ok := info.Sys().(*syscall.Stat_t); ok && stat.Nlink == 1 && !info.IsDir() {
			freed += info.Size()
		}
		return nil
	})
	return freed, errors.Join(err, os.RemoveAll(doomed))
}

func idleFor(name string, life time.Duration) bool {
	info, err := os.Stat(name)
	return err == nil && time.Since(info.ModTime()) > life
}
