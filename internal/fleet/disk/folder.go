package disk

import (
	"context"
	"io/fs"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// restFactor keeps measuring to a small share of the time: a folder that takes a
// millisecond is as good as always fresh, and one that takes a second is walked every few minutes.
const restFactor = 200

// Folder is a user that must be walked to be measured. prune gets how long an entry may have been idle.
func Folder(name, dir string, prune func(ctx context.Context, idle time.Duration) (int64, error)) User {
	f := &folder{dir: dir}
	return User{Name: name, Size: f.size, Prune: func(ctx context.Context, _ []v1.Hash, since time.Time) (int64, error) {
		freed, err := prune(ctx, time.Since(since))
		f.mu.Lock()
		defer f.mu.Unlock()
		f.bytes = max(0, f.bytes-freed)
		return freed, err
	}}
}

type folder struct {
	dir string

	mu    sync.Mutex
	bytes int64
	stale time.Time
}

func (f *folder) size(ctx context.Context) (int64, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	began := time.Now()
	if began.Before(f.stale) {
		return f.bytes, nil
	}
	var total int64
	linked := map[uint64]bool{}
	err := filepath.Walk(f.dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().IsRegular() { // what has gone meanwhile takes nothing
			if stat := info.Sys().(*syscall.Stat_t); !linked[stat.Ino] {
				total, linked[stat.Ino] = total+info.Size(), true
			}
		}
		return context.Cause(ctx)
	})
	if err == nil {
		f.bytes, f.stale = total, time.Now().Add(restFactor*time.Since(began))
	}
	return total, err
}

// Unshared is the bytes that deleting dir would free: those of its files that have no other name.
func Unshared(dir string) (total int64) {
	_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().IsRegular() && info.Sys().(*syscall.Stat_t).Nlink == 1 {
			total += info.Size()
		}
		return nil
	})
	return total
}
