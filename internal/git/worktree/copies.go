package worktree

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/git"
)

// ReadCopies reads the files and folders named with --copy, for the repo that
// the user typed. One inside the repo keeps its place there; any other goes to
// the top of the checkout. For a URL, the current folder stands for the repo.
func ReadCopies(ctx context.Context, typed string, names []string) ([]client.File, error) {
	if len(names) == 0 {
		return nil, nil
	}
	here, err := localPath(".")
	if err != nil {
		return nil, err
	}
	top := here
	if !IsURL(typed) {
		at, err := locate(ctx, typed)
		if err != nil {
			return nil, err
		}
		top = at.top
	}
	c := copier{sources: map[string]string{}}
	for _, name := range names {
		from := name
		if !filepath.IsAbs(name) {
			// From outside the repo, ".env" means the repo's if it has one.
			if _, inside := relativeTo(top, here); !inside && exists(top, name) {
				from = filepath.Join(top, name)
			} else {
				from = filepath.Join(here, name)
			}
		}
		if folder, err := filepath.EvalSymlinks(filepath.Dir(from)); err == nil {
			if _, inside := relativeTo(top, from); !inside {
				from = filepath.Join(folder, filepath.Base(from))
			}
		}
		to, inside := relativeTo(top, from)
		if !inside {
			to = filepath.Base(from)
		}
		if err := c.add(from, to); errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
			return nil, fault.Invalid.Errorf("--copy %s: %w", name, err).Hint("Name a file that you can read.")
		} else if err != nil {
			return nil, err
		}
	}
	return c.files, nil
}

type copier struct {
	files          []client.File
	sources        map[string]string // of the files, by their paths
	bytes, folders int
}

var errTooManyCopies = fault.Invalid.Errorf("--copy takes at most %d files and %d MiB", client.MaxFiles, client.MaxFileBytes>>20).
	Hint("Copy large files in afterwards with `hangar sb cp`.")

// add follows symlinks, whose targets would not be in the sandbox.
func (c *copier) add(from, to string) error {
	info, err := os.Stat(from)
	switch {
	case err != nil:
		return err
	case !git.ValidPath(to) || !info.IsDir() && !info.Mode().IsRegular():
		return fault.Invalid.Errorf("--copy cannot take %s", from).Hint("Name ordinary files or folders, outside .git.")
	case c.sources[to] == from:
		return nil
	case c.sources[to] != "":
		return fault.Invalid.Errorf("--copy would put both %s and %s at %s", c.sources[to], from, to).Hint("Leave one out, or copy it in afterwards with `hangar sb cp`.")
	case len(c.files) == client.MaxFiles || c.folders > client.MaxFiles:
		return errTooManyCopies
	case info.IsDir():
		c.folders++
		entries, err := os.ReadDir(from)
		for _, entry := range entries {
			if err := c.add(filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name())); err != nil {
				return err
			}
		}
		return err
	}
	file, err := os.Open(from)
	if err != nil {
		return err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, int64(client.MaxFileBytes-c.bytes)+1))
	if c.bytes += len(content); c.bytes > client.MaxFileBytes {
		return errTooManyCopies
	}
	c.sources[to] = from
	c.files = append(c.files, client.File{Path: to, Mode: uint32(info.Mode().Perm()), Content: content})
	return err
}
