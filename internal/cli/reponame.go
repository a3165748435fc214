package cli

import (
	"context"

	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/git"
	"github.com/hangar/hangar/internal/git/worktree"
)

// repoName turns a typed REPO into what the server calls it: a remote's identity,
// which has no credential in it, or the path that an upload of it would give.
func repoName(ctx context.Context, typed string) (string, error) {
	if typed == "" {
		return "", fault.Invalid.Errorf("REPO is empty").Hint("Give the path of a repo, its URL, or OWNER/NAME for GitHub.")
	}
	if !worktree.IsURL(typed) {
		return worktree.Top(ctx, typed)
	}
	remote, err := git.ParseURL(typed)
	if err != nil {
		return "", err
	}
	return remote.Identity(), nil
}
