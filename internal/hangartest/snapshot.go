package hangartest

import (
	"context"
	"testing"

	"github.com/hangar/hangar/internal/provider"
)

// Snapshot is one of an instance whose provider is a [provider.Snapshotter].
type Snapshot struct {
	Of  *Instance
	Dir string
}

// Snapshot writes the instance to a folder that is removed when the test ends.
func (in *Instance) Snapshot(t testing.TB) Snapshot {
	t.Helper()
	s := Snapshot{Of: in, Dir: t.TempDir()}
	check(t, in.Provider.(provider.Snapshotter).Snapshot(t.Context(), in.ID, s.Dir))
	return s
}

// Try restores a new instance. Even after an error it returns that, and destroys it when the test ends.
func (s Snapshot) Try(ctx context.Context, t testing.TB) (*Instance, error) {
	in := &Instance{Provider: s.Of.Provider, ID: NewID(), Key: s.Of.Key, Config: s.Of.Config}
	in.lease.Store(s.Of.lease.Load())
	in.destroyAfter(t)
	return in, in.Provider.(provider.Snapshotter).Restore(ctx, in.ID, s.Dir)
}

// Restore is [Snapshot.Try] for a restore that must succeed.
func (s Snapshot) Restore(t testing.TB) *Instance {
	t.Helper()
	in, err := s.Try(t.Context(), t)
	check(t, err)
	return in
}
