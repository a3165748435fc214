package warm

import (
	"cmp"
	"context"
	"slices"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/access"
	"github.com/hangar/hangar/internal/plain"
	"github.com/hangar/hangar/internal/store"
)

// Report lists what is kept warm for the caller or, for an admin, for anyone.
func (w *Warmer) Report(ctx context.Context, caller access.Person) ([]client.Warmth, error) {
	// Lines first: one that is no longer busy has stored its snapshots.
	found := map[store.Line]client.Warmth{}
	w.mu.Lock()
	for id, l := range w.lines {
		entry := client.Warmth{Pooled: len(l.pool), PoolSize: l.size, Busy: l.busy}
		if l.failure != nil {
			entry.Error = plain.Line(l.failure.Error())
		}
		found[id] = entry
	}
	w.mu.Unlock()
	snapshots, err := w.Stages.Store.Snapshots(ctx)
	for _, s := range snapshots {
		entry := found[s.Line]
		entry.Snapshots = append(entry.Snapshots, s.Stage)
		found[s.Line] = entry
	}
	all := []client.Warmth{}
	for id, entry := range found {
		if id.OwnerID == caller.ID || caller.IsAdmin() {
			entry.Repo, entry.Environment, entry.Provider = id.Repo, id.Environment, id.Provider
			entry.Snapshots = append([]string{}, slices.Compact(slices.Sorted(slices.Values(entry.Snapshots)))...)
			all = append(all, entry)
		}
	}
	slices.SortFunc(all, func(a, b client.Warmth) int {
		return cmp.Or(cmp.Compare(a.Repo, b.Repo), cmp.Compare(a.Environment, b.Environment), cmp.Compare(a.Provider, b.Provider))
	})
	return all, err
}
