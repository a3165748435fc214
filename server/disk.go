package server

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/hangar/hangar/internal/access"
	"github.com/hangar/hangar/internal/datadir"
	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/fleet/checkout"
	"github.com/hangar/hangar/internal/fleet/disk"
	"github.com/hangar/hangar/internal/metrics"
	"github.com/hangar/hangar/internal/provider"
	"github.com/hangar/hangar/internal/store"
)

// diskKeeper lists all that takes space in the data folder or on a provider.
func (s *Server) diskKeeper() *disk.Keeper {
	parts := s.sandboxes.Parts
	users := []disk.User{
		{
			Name: "repo builds",
			Size: func(ctx context.Context) (int64, error) {
				size, _, err := s.builds.Usage(ctx)
				return size, err
			},
			// Builds are history, and go by rules of their own.
			Prune: func(ctx context.Context, _ []v1.Hash, _ time.Time) (int64, error) {
				return s.builds.Prune(ctx, time.Now())
			},
		},
		disk.Folder("repos and saved work", s.dir.Join("repos"), parts.Checkouts.Prune),
		{
			Name: "snapshots", Size: parts.Stages.Size,
			Prune: func(ctx context.Context, _ []v1.Hash, since time.Time) (int64, error) {
				return parts.Stages.Prune(ctx, since)
			},
		},
		{Name: "paused sandboxes", Size: func(context.Context) (int64, error) { return disk.Unshared(string(parts.Memories)), nil }},
		{Name: "agents' conversations", Size: func(context.Context) (int64, error) { return disk.Unshared(string(s.conversations())), nil }},
		{Name: "artifacts", Size: func(context.Context) (int64, error) { return disk.Unshared(s.artifactsDir()), nil }},
		{Name: "tapes", Size: func(context.Context) (int64, error) { return disk.Unshared(s.dir.Join(datadir.Tapes)), nil }},
		{Name: "harness packs", Size: parts.Packs.Size, Prune: parts.Packs.Prune},
		{Name: "image layers", Size: parts.Images.Size, Prune: parts.Images.Prune},
	}
	for _, name := range slices.Sorted(maps.Keys(parts.Instances.Providers)) {
		if cache, ok := parts.Instances.Providers[name].(provider.Cache); ok {
			users = append(users, disk.User{Name: "unpacked for " + name, Size: cache.Size, Prune: cache.Prune, Derived: true})
		}
	}
	return &disk.Keeper{Users: users, Limit: s.settings.CacheLimit, Keep: s.inUse, Busy: parts.Forge.BusySince}
}

// imagesMayGrow is the bound that tidying can't give, since that spares what is in use.
func (s *Server) imagesMayGrow(ctx context.Context) error {
	layers, noLayers := s.images.Size(ctx)
	builds, _, noBuilds := s.builds.Usage(ctx)
	if err := errors.Join(noLayers, noBuilds); err != nil || layers+builds <= s.settings.ImageLimit {
		return err
	}
	return metrics.Caps.Mark(fault.Blocked.Errorf("images and builds take %s, and may take %s",
		humanize.Bytes(uint64(layers+builds)), humanize.Bytes(uint64(s.settings.ImageLimit))).
		Hint("An admin can free what is unused with `hangar gc`, or raise HANGAR_IMAGES_MAX_GB."))
}

// quotaOf bounds what a member keeps under repos/.
func (s *Server) quotaOf(ctx context.Context, owner string) (checkout.Quota, error) {
	profile, err := s.store.Profile(ctx, owner)
	if errors.Is(err, store.ErrNotFound) || access.Role(profile.Role) == access.Admin {
		return checkout.Quota{}, nil
	} else if err != nil {
		return checkout.Quota{}, err
	}
	quota := checkout.Quota{Bytes: s.settings.PersonRepoLimit}
	rows, err := s.store.Sandboxes(ctx, store.SandboxFilter{OwnerID: owner, WithRemoved: true})
	for _, row := range rows {
		quota.Sandboxes = append(quota.Sandboxes, row.ID)
	}
	return quota, err
}

// inUse lists the images and build layers that no clean-up may take.
func (s *Server) inUse(ctx context.Context) ([]v1.Hash, error) {
	_, active, err := s.builds.Usage(ctx)
	return append(active, s.sandboxes.ImagesInUse()...), err
}

// tidyLogs bounds the audit log by its age, and by its size the log that nobody else looks after.
func (s *Server) tidyLogs(ctx context.Context, now time.Time) error {
	err := s.store.DeleteAuditBefore(ctx, now.Add(-s.settings.AuditRetention))
	if s.settings.OnDemand {
		err = errors.Join(err, s.dir.TrimLog())
	}
	return err
}
