package stage

import (
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/hangar/hangar/internal/fleet/checkout"
	"github.com/hangar/hangar/internal/fleet/disk"
	"github.com/hangar/hangar/internal/ident"
	"github.com/hangar/hangar/internal/store"
)

// What a snapshot's folder holds. Its row is written last, so a kill leaves nothing that passes for one.
const (
	memoryFolder = "memory"        // the provider's
	stampFile    = "stamp.json.gz" // gzip for its checksum
)

// keepInLine is how many snapshots of one stage a line keeps: enough to move between a few branches.
const keepInLine = 3

func (s *Stages) path(id string, file ...string) string {
	return filepath.Join(s.Dir, id, filepath.Join(file...))
}

// kept lists the stages of which b is to have snapshots, the furthest first.
func (s *Stages) kept(b Blueprint) []Stage {
	if s.Limit == 0 || !s.Instances.CanSnapshot(b.Plan.Provider) {
		return nil
	}
	return b.snapshots()
}

// Missing lists the stages whose snapshots Prepare would take. One that a further one makes needless is not missed.
func (s *Stages) Missing(ctx context.Context, b Blueprint) (missing []Stage) {
	for _, at := range s.kept(b) {
		if row, err := s.Store.UseSnapshot(ctx, b.Key(at), time.Now()); err == nil && row.Programs == b.programs() {
			break
		}
		missing = append(missing, at)
	}
	return missing
}

func (s *Stages) take(ctx context.Context, b Blueprint, in *Instance) error {
	row := store.Snapshot{Line: b.Line(), ID: ident.New(), Key: b.Key(in.Stage), Stage: string(in.Stage), Programs: in.programs, UsedAt: time.Now()}
	if err := s.write(ctx, row, in); err != nil {
		return errors.Join(fmt.Errorf("taking the %s snapshot: %w", in.Stage, err), os.RemoveAll(s.path(row.ID)))
	}
	_, err := s.Prune(ctx, time.Time{})
	return err
}

func (s *Stages) write(ctx context.Context, row store.Snapshot, in *Instance) error {
	if err := s.Instances.Snapshot(ctx, row.Provider, in.ID, s.path(row.ID, memoryFolder)); err != nil {
		return err
	}
	file, err := os.Create(s.path(row.ID, stampFile))
	if err != nil {
		return err
	}
	packed := gzip.NewWriter(file)
	if err := errors.Join(json.NewEncoder(packed).Encode(in.Stamp), packed.Close(), file.Close()); err != nil {
		return err
	}
	if row.Bytes = disk.Unshared(s.path(row.ID)); row.Bytes > s.Limit {
		return fmt.Errorf("it takes %s, which is more than HANGAR_SNAPSHOTS_MAX_GB allows", humanize.Bytes(uint64(row.Bytes)))
	}
	if old, err := s.Store.UseSnapshot(ctx, row.Key, row.UsedAt); err == nil {
		if err := s.delete(ctx, old); err != nil {
			return err
		}
	}
	return s.Store.AddSnapshot(ctx, row)
}

func (s *Stages) readStamp(row store.Snapshot) (stamp *checkout.Stamp, _ error) {
	file, err := os.Open(s.path(row.ID, stampFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errors.New("it has been deleted")
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	var text []byte
	packed, err := gzip.NewReader(file)
	if err == nil {
		text, err = io.ReadAll(packed)
	}
	if err := errors.Join(err, json.Unmarshal(text, &stamp)); err != nil {
		return nil, fmt.Errorf("its %s is damaged", stampFile)
	}
	return stamp, nil
}

func (s *Stages) delete(ctx context.Context, row store.Snapshot) error {
	return errors.Join(s.Store.DeleteSnapshot(ctx, row.ID), os.RemoveAll(s.path(row.ID)))
}

// Size is the bytes that the snapshots take.
func (s *Stages) Size(ctx context.Context) (total int64, _ error) {
	rows, err := s.Store.Snapshots(ctx)
	for _, row := range rows {
		total += row.Bytes
	}
	return total, err
}

// Prune deletes the snapshots that were last used before since, and then those used
// least recently until the rest are within bounds. It returns the bytes freed.
func (s *Stages) Prune(ctx context.Context, since time.Time) (freed int64, _ error) {
	type series struct {
		store.Line
		stage string
	}
	rows, err := s.Store.Snapshots(ctx)
	total, counts := int64(0), map[series]int{}
	for _, row := range rows {
		if own := (series{row.Line, row.Stage}); row.UsedAt.After(since) && counts[own] < keepInLine && total+row.Bytes <= s.Limit {
			total, counts[own] = total+row.Bytes, counts[own]+1
		} else {
			freed, err = freed+row.Bytes, errors.Join(err, s.delete(ctx, row))
		}
	}
	return freed, err
}

// Sweep deletes what the last server left unfinished. It must come before any Prepare.
func (s *Stages) Sweep(ctx context.Context) error {
	rows, err := s.Store.Snapshots(ctx)
	if err != nil {
		return err
	}
	entries, _ := os.ReadDir(s.Dir) // it is made with the first snapshot
	for _, entry := range entries {
		if !slices.ContainsFunc(rows, func(row store.Snapshot) bool { return row.ID == entry.Name() }) {
			err = errors.Join(err, os.RemoveAll(s.path(entry.Name())))
		}
	}
	return err
}
