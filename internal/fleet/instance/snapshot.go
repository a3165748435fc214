package instance

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/provider"
)

// restorePatience is how long a restored instance has to answer.
const restorePatience = time.Minute

// CanSnapshot reports whether Snapshot and Restore work on a provider.
func (l *Launcher) CanSnapshot(name string) bool {
	_, err := l.snapshotter(name)
	return err == nil
}

func (l *Launcher) snapshotter(name string) (provider.Snapshotter, error) {
	if p, can := l.Providers[name].(provider.Snapshotter); can {
		return p, nil
	}
	return nil, fault.Blocked.Errorf("the provider %s can't take snapshots", name)
}

// Snapshot writes a running instance to dir, in place of whatever is there. After an error dir is gone.
func (l *Launcher) Snapshot(ctx context.Context, provider, id, dir string) error {
	p, err := l.snapshotter(provider)
	if err == nil {
		err = errors.Join(os.RemoveAll(dir), os.MkdirAll(dir, 0o700))
	}
	if err == nil {
		err = p.Snapshot(ctx, id, dir)
	}
	if err != nil {
		return errors.Join(err, os.RemoveAll(dir))
	}
	return nil
}

// CheckCurrent is [provider.Snapshotter.CheckCurrent].
func (l *Launcher) CheckCurrent(provider, dir string) error {
	p, err := l.snapshotter(provider)
	if err != nil {
		return err
	}
	return p.CheckCurrent(dir)
}

// Restore is Create and then Connect for the instance in a snapshot.
func (l *Launcher) Restore(ctx context.Context, holder, id, provider, dir string, keeper Keeper) (*Link, error) {
	p, err := l.snapshotter(provider)
	if err != nil {
		return nil, err
	}
	if err := l.replace(ctx, holder, id, provider, func() error { return p.Restore(ctx, id, dir) }); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, restorePatience, errors.New("its agent did not answer"))
	defer cancel()
	return l.Connect(ctx, provider, id, keeper)
}
