package store

import (
	"context"
	"time"
)

// Snapshot is the row of a snapshot that sandboxes start from.
type Snapshot struct {
	Line
	ID       string
	Key      string
	Stage    string
	Programs string
	Bytes    int64
	UsedAt   time.Time
}

const selectSnapshots = `SELECT repo, owner_id, environment, provider, id, digest, stage, programs, bytes, used_at FROM snapshots `

func (s *Snapshot) fields() []any {
	return []any{&s.Repo, &s.OwnerID, &s.Environment, &s.Provider, &s.ID, &s.Key, &s.Stage, &s.Programs, &s.Bytes, millis{&s.UsedAt}}
}

// AddSnapshot returns ErrTaken if another has its key.
func (s *Store) AddSnapshot(ctx context.Context, row Snapshot) error {
	return s.exec(ctx, `
		INSERT INTO snapshots (repo, owner_id, environment, provider, id, digest, stage, programs, bytes, used_at)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)`,
		row.args(row.ID, row.Key, row.Stage, row.Programs, row.Bytes, row.UsedAt.UnixMilli())...)
}

// UseSnapshot returns the snapshot of a key, or ErrNotFound, and notes that it was wanted at now.
func (s *Store) UseSnapshot(ctx context.Context, key string, now time.Time) (Snapshot, error) {
	_ = s.exec(ctx, `UPDATE snapshots SET used_at = $2 WHERE digest = $1`, key, now.UnixMilli()) // at worst it is pruned early
	return one(ctx, s, (*Snapshot).fields, selectSnapshots+`WHERE digest = $1`, key)
}

// Snapshots returns them all, the last used first.
func (s *Store) Snapshots(ctx context.Context) ([]Snapshot, error) {
	return all(ctx, s, (*Snapshot).fields, selectSnapshots+`ORDER BY used_at DESC`)
}

// DeleteSnapshot forgets a snapshot.
func (s *Store) DeleteSnapshot(ctx context.Context, id string) error {
	return s.exec(ctx, `DELETE FROM snapshots WHERE id = $1`, id)
}
