package disk_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/hangar/hangar/internal/fleet/disk"
	"github.com/hangar/hangar/internal/fleet/image"
	"github.com/hangar/hangar/internal/hangartest"
)

const day = 24 * time.Hour

var ages = []time.Duration{time.Minute, time.Hour, day, 3 * day, 20 * day}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// keeperOfLayers looks after one layer of 100 KB for each of ages. left counts those that remain, which must be the youngest.
func keeperOfLayers(t *testing.T, limit int64) (keeper *disk.Keeper, left func() int) {
	dir := t.TempDir()
	store, err := image.New(image.Options{Dir: dir})
	must(t, err)
	random, content := rand.NewChaCha8([32]byte{}), make([]byte, 100_000)
	for _, age := range ages {
		_, _ = random.Read(content)
		archive, err := hangartest.Layer(t, hangartest.File("file", string(content))).Uncompressed()
		must(t, err)
		layer, err := store.PutLayer(fmt.Sprint(age), func(w io.Writer) error { _, err := io.Copy(w, archive); return err })
		must(t, err)
		must(t, os.Chtimes(filepath.Join(dir, "blobs", layer.Digest.Hex), time.Time{}, time.Now().Add(-age)))
	}
	keeper = &disk.Keeper{
		Users: []disk.User{{Name: "layers", Size: store.Size, Prune: store.Prune}}, Limit: limit, Busy: time.Now,
		Keep: func(context.Context) ([]v1.Hash, error) { return nil, nil },
	}
	return keeper, func() (count int) {
		for i, age := range ages {
			if _, found := store.FindLayer(fmt.Sprint(age)); found {
				if count++; count != i+1 {
					t.Errorf("the layer of %v outlived a younger one", age)
				}
			}
		}
		return count
	}
}

func TestTidyTakesTheOldestFirst(t *testing.T) {
	for limit, want := range map[int64]int{1e9: 4, 350_000: 3, 250_000: 2, 1: 1} {
		keeper, left := keeperOfLayers(t, limit)
		before := keeper.Use(t.Context()).Bytes
		freed, err := keeper.Tidy(t.Context(), time.Now())
		must(t, err)
		if after := keeper.Use(t.Context()).Bytes; left() != want || freed != before-after {
			t.Errorf("with a limit of %d: %d layers left, and %d - %d = %d bytes", limit, left(), before, freed, after)
		}
	}
}

func TestCollectSparesWhatMayBeInUse(t *testing.T) {
	keeper, left := keeperOfLayers(t, 1e9)
	keeper.Busy = func() time.Time { return time.Now().Add(-2 * time.Hour) }
	_, err := keeper.Collect(t.Context(), time.Now())
	if err != nil || left() != 2 {
		t.Errorf("during a long build: %d layers left, %v", left(), err)
	}

	keeper, left = keeperOfLayers(t, 1)
	keeper.Keep = func(context.Context) ([]v1.Hash, error) { return nil, errors.New("no database") }
	if _, err := keeper.Collect(t.Context(), time.Now()); err == nil || left() != len(ages) {
		t.Errorf("not knowing what is in use: %d layers left, %v", left(), err)
	}
}

func TestAFolderCountsAHardLinkOnce(t *testing.T) {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "a"), make([]byte, 1000), 0o600))
	must(t, os.Link(filepath.Join(dir, "a"), filepath.Join(dir, "b")))
	if size, err := disk.Folder("repos", dir, nil).Size(t.Context()); size != 1000 || err != nil {
		t.Errorf("got %d, %v", size, err)
	}
}
