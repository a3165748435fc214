// Package disk keeps the caches within bounds, and says what they take.
package disk

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/hangar/hangar/client"
)

const (
	// life is how long an unused cache entry is worth its space.
	life = 14 * 24 * time.Hour
	// grace spares what is on its way to a sandbox.
	grace = 10 * time.Minute
)

// User is something that takes disk space.
type User struct {
	Name string
	// Size must be quick: see [Folder] for what is not.
	Size func(context.Context) (int64, error)
	// Prune, if set, is as in provider.Cache.
	Prune func(ctx context.Context, keep []v1.Hash, since time.Time) (freed int64, err error)
	// Derived: all of it can be made again from another user's, with no network, so it needs no grace.
	Derived bool
}

// Keeper is safe for concurrent use.
type Keeper struct {
	Users []User
	// Limit is the bytes that the users should take together.
	Limit int64
	// Keep lists the images and the build layers that sandboxes and kept builds use.
	Keep func(context.Context) ([]v1.Hash, error)
	// Busy returns when the oldest image build under way began, or else now.
	Busy func() time.Time

	pruning sync.Mutex
}

// Use returns what each user takes. One that cannot be measured says why.
func (k *Keeper) Use(ctx context.Context) *client.Disk {
	disk := &client.Disk{LimitBytes: k.Limit, Uses: []client.DiskUse{}}
	for _, user := range k.Users {
		size, err := user.Size(ctx)
		if err != nil {
			disk.Uses = append(disk.Uses, client.DiskUse{Name: user.Name, Error: err.Error()})
			continue
		}
		disk.Bytes, disk.Uses = disk.Bytes+size, append(disk.Uses, client.DiskUse{Name: user.Name, Bytes: size})
	}
	return disk
}

// Collect deletes all that nothing uses, and returns the bytes freed.
func (k *Keeper) Collect(ctx context.Context, now time.Time) (int64, error) {
	k.pruning.Lock()
	defer k.pruning.Unlock()
	return k.prune(ctx, now, 0)
}

// Tidy deletes what has gone unused for long and then, while the users are over
// the limit, what was used least recently. It returns the bytes freed.
func (k *Keeper) Tidy(ctx context.Context, now time.Time) (freed int64, err error) {
	k.pruning.Lock()
	defer k.pruning.Unlock()
	// Users share no list of entries, only a clock. So the age that is spared shrinks by stages.
	for idle := life; ; idle = max(grace, idle*2/3) {
		n, err := k.prune(ctx, now, idle)
		if freed += n; err != nil || idle == grace || k.Use(ctx).Bytes <= k.Limit {
			return freed, err
		}
	}
}

func (k *Keeper) prune(ctx context.Context, now time.Time, idle time.Duration) (freed int64, err error) {
	keep, err := k.Keep(ctx)
	if err != nil {
		return 0, err
	}
	for _, user := range k.Users {
		if user.Prune == nil {
			continue
		}
		since := now.Add(-idle)
		if !user.Derived {
			since = now.Add(-max(idle, grace))
		}
		if busy := k.Busy(); busy.Before(since) {
			since = busy
		}
		n, failure := user.Prune(ctx, keep, since)
		if freed += n; failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", user.Name, failure))
		}
	}
	return freed, err
}
