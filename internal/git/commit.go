package git

import (
	"context"
	"fmt"
	"strings"
	"time"
)

// Signature is who made a commit, and when. hangar stands in for what is missing.
type Signature struct {
	Name, Email string
	When        time.Time
}

// OrHangar fills in a missing name or email.
func (s Signature) OrHangar() Signature {
	if strings.TrimSpace(s.Name) == "" {
		s.Name = "hangar"
	}
	if s.Email == "" {
		s.Email = "hangar@localhost"
	}
	return s
}

// Commit stores a commit that no ref points to. parent may be "".
func (r Repo) Commit(ctx context.Context, tree, parent string, by Signature, message string) (string, error) {
	by = by.OrHangar()
	for _, role := range []string{"GIT_AUTHOR_", "GIT_COMMITTER_"} {
		r = r.WithEnv(role+"NAME="+by.Name, role+"EMAIL="+by.Email, fmt.Sprintf("%sDATE=@%d +0000", role, by.When.Unix()))
	}
	args := []string{"commit-tree", "--no-gpg-sign", "-m", message}
	if parent != "" {
		args = append(args, "-p", parent)
	}
	return r.Output(ctx, append(args, tree)...)
}

// CommitIfChanged is Commit, but returns parent if that has the same tree.
func (r Repo) CommitIfChanged(ctx context.Context, tree, parent string, by Signature, message string) (string, error) {
	if before, err := r.Output(ctx, "rev-parse", parent+"^{tree}"); err != nil || before == tree {
		return parent, err
	}
	return r.Commit(ctx, tree, parent, by, message)
}
