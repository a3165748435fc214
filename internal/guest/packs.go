package guest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/hangar/hangar/internal/guest/archive"
	"github.com/hangar/hangar/internal/guest/supervisor"
	"github.com/hangar/hangar/internal/link"
)

// closePackFolder must come before any command. Packs are then the agent's alone to write.
func closePackFolder() {
	_ = os.Chmod(link.PackFolder, 0o755) // an image may have no such folder, and addPack then makes it
}

func hasPack(_ context.Context, name string) (bool, error) {
	_, err := os.Stat(filepath.Join(link.PackFolder, name))
	return err == nil, nil
}

func addPack(_ context.Context, name string, accept func(link.None) *link.Stream) error {
	if !supervisor.IsName(name) {
		return fmt.Errorf("%q is not a pack's name", name)
	}
	stream := accept(link.None{})
	return conclude(stream, placePack(name, stream))
}

func placePack(name string, layer io.Reader) error {
	if err := os.MkdirAll(link.PackFolder, 0o755); err != nil {
		return err
	}
	scratch, err := os.MkdirTemp(link.PackFolder, ".")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	if err := archive.Unpack(layer, scratch); err != nil {
		return err
	}
	folder := filepath.Join(link.PackFolder, name)
	if err := os.Rename(filepath.Join(scratch, folder), folder); !errors.Is(err, os.ErrExist) {
		return err
	}
	return nil // another call was quicker
}
