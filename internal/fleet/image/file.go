package image

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/hangar/hangar/internal/fault"
)

const layoutIndex = "index.json"

// fromFile imports an OCI layout, a tar file of one, or the output of `docker save`.
func (s *Store) fromFile(ctx context.Context, source string) (*stored, error) {
	const hint = "Name an OCI layout folder, a tar file of one, or a file from `docker save`."
	info, err := os.Stat(source)
	isLayout := err == nil && info.IsDir()
	if isLayout {
		info, err = os.Stat(filepath.Join(source, layoutIndex))
	}
	if err != nil {
		return nil, fault.NotFound.Errorf("no image at %s: %w", source, err).Hint(hint)
	}
	image, err := s.cache.get(ctx, fmt.Sprintln("file", source, stamp(info)), forever, func() (v1.Hash, error) {
		folder := source
		if !isLayout {
			if folder, err = os.MkdirTemp(filepath.Join(string(s.cache), scratchFolder), "layout-"); err != nil {
				return v1.Hash{}, err
			}
			defer func() { _ = os.RemoveAll(folder) }()
			if err := unpackLayout(ctx, source, folder); err != nil {
				return v1.Hash{}, err
			}
		}
		var image v1.Image
		index, err := layout.ImageIndexFromPath(folder)
		if errors.Is(err, fs.ErrNotExist) {
			image, err = tarball.ImageFromPath(source, nil)
		} else if err == nil {
			image, err = choose(index, 0)
		}
		if err != nil {
			return v1.Hash{}, err
		}
		return s.cache.copyIn(ctx, "importing "+source, image)
	})
	if err != nil && fault.HintOf(err) == "" && ctx.Err() == nil {
		err = fault.Invalid.Errorf("%w", err).Hint(hint)
	}
	if err != nil {
		return nil, fmt.Errorf("image %s: %w", source, err)
	}
	return image, nil
}

// unpackLayout copies the index and the blobs, if the archive has them, into folder.
func unpackLayout(ctx context.Context, source, folder string) error {
	file, err := os.Open(source)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := os.MkdirAll(filepath.Join(folder, "blobs", "sha256"), 0o700); err != nil {
		return err
	}
	for archive := tar.NewReader(file); ctx.Err() == nil; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		name := path.Clean(header.Name)
		if header.Typeflag != tar.TypeReg || name != layoutIndex && path.Dir(name) != "blobs/sha256" {
			continue
		}
		out, err := os.Create(filepath.Join(folder, name))
		if err != nil {
			return err
		}
		_, err = io.Copy(out, archive)
		if err := errors.Join(err, out.Close()); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}
