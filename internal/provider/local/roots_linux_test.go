package local

import (
	"context"
	"os"
	"path/filepath"
	"testing"
)

func TestCacheLinksADiskThatAnotherHasJustWritten(t *testing.T) {
	cache, mine := rootCache(t.TempDir()), filepath.Join(t.TempDir(), rootFile)
	d := disk{name: "image", file: rootFile, write: func(context.Context, *os.File) error { return nil }}
	err := cache.use(t.Context(), d, func(cached string) error {
		// The other writer finishes at the last moment.
		if _, err := os.Stat(cached); err != nil {
			if err := os.WriteFile(cached, nil, 0o500); err != nil {
				return err
			}
		}
		return linkFile(cached, mine)
	})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(mine); err != nil {
		t.Error(err)
	}
}
