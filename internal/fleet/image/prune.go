package image

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// Prune deletes what was last used before since, and returns the bytes freed. It
// spares the images that keep lists, with their bases and the layers of their steps.
func (s *Store) Prune(_ context.Context, keep []v1.Hash, since time.Time) (freed int64, err error) {
	kept := s.cache.neededBy(keep)
	err = s.cache.eachFile(func(path string, info fs.FileInfo) error {
		if kept[path] || !info.ModTime().Before(since) {
			return nil
		}
		freed += info.Size()
		return os.Remove(path)
	})
	return freed, err
}

// Size is the bytes that the cache takes. It holds a few files an image, so this is quick.
func (s *Store) Size(context.Context) (total int64, err error) {
	err = s.cache.eachFile(func(_ string, info fs.FileInfo) error {
		total += info.Size()
		return nil
	})
	return total, err
}

// eachFile passes over what goes while it looks.
func (c cache) eachFile(visit func(string, fs.FileInfo) error) error {
	return filepath.Walk(string(c), func(path string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			err = visit(path, info)
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	})
}

// neededBy returns the files by which the images would be found again, even after an upgrade.
func (c cache) neededBy(images []v1.Hash) map[string]bool {
	kept := map[string]bool{}
	for _, image := range images {
		for _, layer := range c.peek(image).Layers {
			kept[c.blob(layer.Digest)] = true
		}
	}
	missing := func(layer v1.Descriptor) bool { return !kept[c.blob(layer.Digest)] }
	records, _ := os.ReadDir(filepath.Join(string(c), recordsFolder)) // none before the first image
	for _, record := range records {
		path := filepath.Join(string(c), recordsFolder, record.Name())
		data, _ := os.ReadFile(path)
		var leadsTo struct{ Manifest, Digest *v1.Hash } // as in record, and as in Layer
		if json.Unmarshal(data, &leadsTo) != nil {
			continue
		}
		if leadsTo.Digest != nil {
			kept[path] = kept[c.blob(*leadsTo.Digest)]
		} else if leadsTo.Manifest != nil {
			if manifest := c.peek(*leadsTo.Manifest); len(manifest.Layers) > 0 && !slices.ContainsFunc(manifest.Layers, missing) {
				kept[path], kept[c.blob(*leadsTo.Manifest)], kept[c.blob(manifest.Config.Digest)] = true, true, true
			}
		}
	}
	return kept
}

// peek reads a manifest without marking it as used. What is not one has no layers.
func (c cache) peek(digest v1.Hash) v1.Manifest {
	if info, err := os.Stat(c.blob(digest)); err != nil || info.Size() > maxConfigBytes {
		return v1.Manifest{}
	}
	data, _ := os.ReadFile(c.blob(digest))
	manifest, err := v1.ParseManifest(bytes.NewReader(data))
	if err != nil {
		return v1.Manifest{}
	}
	return *manifest
}
