package worktree

import (
	"context"
	"fmt"
	"strings"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/git"
)

// graft rewrites the history of a folder that came as a repo of its own as
// changes to that folder in the repo around it, and returns what tip became. The
// same history always gives the same commits.
func (r *repo) graft(ctx context.Context, tip string, around client.Enclosing) (string, error) {
	history, err := r.Output(ctx, "rev-list", "--reverse", "--topo-order", "--parents", tip)
	if err != nil {
		return "", err
	}
	base, err := r.Output(ctx, "rev-parse", around.Commit+"^{tree}")
	if err != nil {
		return "", err
	}
	became := map[string]string{}
	for line := range strings.SplitSeq(history, "\n") {
		ids := strings.Fields(line)
		commit, parents := ids[0], ids[1:]
		var raw strings.Builder
		if err := r.Run(ctx, git.Command{Args: []string{"cat-file", "commit", commit}, Stdout: &raw}); err != nil {
			return "", err
		}
		headers, message, _ := strings.Cut(raw.String(), "\n\n")
		folder, headers, _ := strings.Cut(strings.TrimPrefix(headers, "tree "), "\n")
		tree, err := r.withFolder(ctx, base, around.Prefix, folder)
		if err != nil {
			return "", err
		}
		rewritten := "tree " + tree + "\n"
		if len(parents) == 0 {
			if tree == base {
				became[commit] = around.Commit
				continue
			}
			rewritten += "parent " + around.Commit + "\n"
			message = "Uncommitted changes in " + around.Prefix + " that the sandbox began with\n"
		}
		for _, parent := range parents {
			rewritten += "parent " + became[parent] + "\n"
		}
		for header := range strings.SplitSeq(headers, "\n") {
			// A signature would no longer hold.
			if name, _, _ := strings.Cut(header, " "); name == "author" || name == "committer" || name == "encoding" {
				rewritten += header + "\n"
			}
		}
		if became[commit], err = r.Feed(ctx, rewritten+"\n"+message, "hash-object", "-t", "commit", "-w", "--stdin"); err != nil {
			return "", err
		}
	}
	return became[tip], nil
}

// withFolder returns tree, which may be "", with folder at path.
func (r *repo) withFolder(ctx context.Context, tree, path, folder string) (string, error) {
	entries, err := r.Tree(ctx, tree)
	if err != nil {
		return "", err
	}
	name, rest, deeper := strings.Cut(path, "/")
	if deeper {
		inner := ""
		if entries[name].Mode == git.ModeTree {
			inner = entries[name].ID
		}
		if folder, err = r.withFolder(ctx, inner, rest, folder); err != nil {
			return "", err
		}
	}
	if entries[name] = (git.Entry{Mode: git.ModeTree, ID: folder}); folder == git.EmptyTree {
		delete(entries, name)
	}
	var listing strings.Builder
	for name, e := range entries {
		kind := "blob"
		switch e.Mode {
		case git.ModeTree:
			kind = "tree"
		case git.ModeGitlink:
			kind = "commit"
		}
		fmt.Fprintf(&listing, "%o %s %s\t%s\x00", e.Mode, kind, e.ID, name)
	}
	return r.Feed(ctx, listing.String(), "mktree", "-z", "--missing")
}
