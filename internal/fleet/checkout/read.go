package checkout

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/git"
)

// ReadFile returns a file of Source.Work, by its path in the checkout. The error
// wraps fs.ErrNotExist only if nothing is there. A symlink anywhere on the path,
// or a file of more than limit bytes, is a fault.Invalid.
func (c *Checkouts) ReadFile(ctx context.Context, id, name string, limit int64) ([]byte, error) {
	if !git.ValidPath(name) {
		return nil, fault.Invalid.Errorf("%q is not a path in the repo", name)
	}
	r, unlock, err := c.open(ctx, id)
	if err != nil {
		return nil, err
	}
	defer unlock()
	repo := r.store(r.Modules[0])
	entry, walked := git.Entry{Mode: git.ModeTree, ID: r.Source.Work}, ""
	for part := range strings.SplitSeq(name, "/") {
		var folder git.Entries
		if entry.Mode == git.ModeTree {
			if folder, err = repo.Tree(ctx, entry.ID); err != nil {
				return nil, err
			}
		}
		entry, walked = folder[part], path.Join(walked, part)
		switch entry.Mode {
		case 0:
			return nil, fmt.Errorf("%s: %w", name, fs.ErrNotExist)
		case git.ModeSymlink:
			return nil, fault.Invalid.Errorf("%s is a symlink, which hangar does not follow", walked).Hint("Put the real file or folder there.")
		case git.ModeGitlink:
			return nil, fault.Invalid.Errorf("%s is a submodule, which hangar does not read from", walked).Hint("Put the file in the repo itself.")
		}
	}
	if entry.Mode == git.ModeTree {
		return nil, fault.Invalid.Errorf("%s is a folder", name).Hint("Put a file there.")
	}
	var content bytes.Buffer
	err = repo.Run(ctx, git.Command{Args: []string{"cat-file", "blob", entry.ID}, Stdout: git.LimitWriter(&content, limit, name)})
	if fault.KindOf(err) == fault.Invalid {
		return nil, git.TooLarge(name, limit).Hint("Make it shorter.")
	}
	return content.Bytes(), err
}
