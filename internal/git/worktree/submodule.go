package worktree

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/hangar/hangar/internal/git"
)

// find looks for a submodule: checked out, then where git keeps it, then at its URL if that is a path.
func (s *source) find(ctx context.Context, sub git.Submodule, live bool) (*repo, choice) {
	var gitDirs []string
	if dir := filepath.Join(s.Dir, sub.Path); s.hasFiles && exists(dir, ".git") {
		if r, err := discover(ctx, userGit(dir)); err == nil && live && r.Dir == dir {
			return r, choice{}
		}
		gitDirs = append(gitDirs, filepath.Join(dir, ".git"))
	}
	if sub.Unwanted {
		return nil, choice{}
	}
	if git.ValidPath(sub.Name) {
		gitDirs = append(gitDirs, filepath.Join(s.gitDir, "modules", sub.Name), filepath.Join(s.commonDir, "modules", sub.Name))
	}
	if dir := s.localURL(sub); dir != "" {
		gitDirs = append(gitDirs, filepath.Join(dir, ".git"), dir, dir+".git")
	}
	for _, gitDir := range gitDirs {
		if !exists(gitDir) {
			continue
		}
		// The work tree that its configuration names may be gone.
		r, err := discover(ctx, userGit("/").WithEnv("GIT_DIR="+gitDir, "GIT_WORK_TREE="+os.DevNull))
		if err != nil {
			continue
		}
		if present, _ := r.Present(ctx, []string{sub.Commit}); len(present) > 0 {
			return r, choice{commit: sub.Commit}
		}
	}
	return nil, choice{}
}

// localURL returns the folder that a submodule's URL names, or "". A repo that
// came from the network does not get to name a folder of the user's.
func (s *source) localURL(sub git.Submodule) string {
	url, approved := s.settings["submodule."+sub.Name+".url"]
	if !approved && !git.IsNetwork(s.origin()) {
		url = sub.URL
	}
	if url == "" || git.IsNetwork(url) {
		return ""
	}
	if git.IsRelative(url) {
		parent := strings.TrimPrefix(s.origin(), "file://")
		if !filepath.IsAbs(parent) {
			parent = filepath.Join(strings.TrimSuffix(s.commonDir, "/.git"), parent)
		}
		return filepath.Join(parent, url)
	}
	if url = strings.TrimPrefix(url, "file://"); filepath.IsAbs(url) {
		return url
	}
	return ""
}
