package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/git"
	"github.com/hangar/hangar/internal/plain"
)

// Pull brings a sandbox's work to the branch hangar/NAME of the repo at dir. If
// dir is "", that is the current repo if it is the sandbox's, else the folder
// that was uploaded. branch, if set, is another branch or a stash of the sandbox
// to take instead of what is checked out there.
func Pull(ctx context.Context, c *client.Client, ref, dir, branch string) (*Pulled, error) {
	work, err := c.Work(ctx, ref, branch)
	if err != nil {
		return nil, err
	}
	return (&pulling{work: work, pack: c.WorkPack, lfs: c.WorkLFS}).run(ctx, dir)
}

// PullJob is Pull for a job's commit and the branch hangar/ID.
func PullJob(ctx context.Context, c *client.Client, job *client.Job, dir string) (*Pulled, error) {
	work, err := c.JobWork(ctx, job.ID)
	if err != nil {
		return nil, err
	} else if len(work.Repos) > 0 && work.Repos[0].Tip != job.Commit {
		return nil, fault.Conflict.Errorf("the job has just made another commit").Hint("Follow it with `hangar job events %s -f`.", job.ID)
	}
	return (&pulling{work: work, pack: c.JobWorkPack, lfs: c.JobWorkLFS, job: true}).run(ctx, dir)
}

func (p *pulling) run(ctx context.Context, dir string) (*Pulled, error) {
	work := p.work
	p.ref = git.Heads + "hangar/" + work.Name
	if !git.ValidRef(p.ref) || len(work.Repos) == 0 || slices.ContainsFunc(work.Repos, senseless) ||
		work.Enclosing != nil && (!git.IsID(work.Enclosing.Commit) || !git.ValidPath(work.Enclosing.Prefix)) {
		return nil, errAnswer
	}
	pulled := &Pulled{Branch: "hangar/" + work.Name, Repos: []PulledRepo{}, Others: work.Others}
	top, err := p.destination(ctx, dir)
	if err != nil {
		if !slices.ContainsFunc(work.Repos, func(w client.RepoWork) bool { return w.Changed }) {
			return pulled, nil // no work needs no repo
		}
		return nil, err
	}
	for _, w := range work.Repos {
		one, err := p.pull(ctx, top, w)
		if err != nil && len(pulled.Repos) > 0 {
			return nil, fmt.Errorf("%s was written in %s, but %w", pulled.Branch, pulled.Repos[0].Dir, err)
		} else if err != nil {
			return nil, err
		}
		if one != nil {
			pulled.Repos = append(pulled.Repos, *one)
		}
	}
	return pulled, nil
}

func senseless(w client.RepoWork) bool {
	return !git.IsID(w.Tip) || !git.AreIDs(git.Set(w.Roots, []string{w.Start})) || w.Path != "" && !git.ValidPath(w.Path) ||
		slices.ContainsFunc(w.LFS, func(file client.LFSFile) bool { return !git.Pointer(file).Valid() })
}

type pulling struct {
	work  *client.Work
	pack  func(ctx context.Context, id string, wanted client.WantedObjects) (io.ReadCloser, error)
	lfs   func(ctx context.Context, id, oid string) (io.ReadCloser, error)
	job   bool // the work is a job's, and not a sandbox's
	ref   string
	graft bool // the destination is the repo around an uploaded folder
}

// command is the group of commands for whatever has the work.
func (p *pulling) command() string {
	if p.job {
		return "hangar job"
	}
	return "hangar sb"
}

// destination finds the repo that the work belongs in.
func (p *pulling) destination(ctx context.Context, dir string) (*repo, error) {
	candidates := []string{cmp.Or(dir, ".")}
	if dir == "" && filepath.IsAbs(p.work.Repo) && exists(p.work.Repo) {
		candidates = append(candidates, p.work.Repo)
	}
	var known []string
	if w := p.work.Repos[0]; w.Path == "" {
		known = git.Set(w.Roots, []string{w.Start})
	}
	for _, candidate := range candidates {
		path, err := localPath(candidate)
		if err != nil {
			return nil, err
		}
		r, err := discover(ctx, userGit(path))
		if errors.Is(err, errNoRepo) {
			continue
		} else if err != nil {
			return nil, err
		}
		if around := p.work.Enclosing; around != nil && r.has(ctx, around.Commit) {
			p.graft = true
			return r, nil
		}
		if r.Dir == p.work.Repo || r.has(ctx, known...) || len(known) == 0 && exists(r.Dir, p.work.Repos[0].Path, ".git") {
			return r, nil
		}
		// A repo with no commit is nobody's, so it may take any work that it is named for.
		if refs, err := r.Refs(ctx); err == nil && len(refs) == 0 && len(candidates) == 1 {
			return r, nil
		}
	}
	if slices.Contains(candidates, p.work.Repo) {
		return nil, fault.Invalid.Errorf("%s is not a git repo, so it cannot take a branch", p.work.Repo).
			Hint("Run `git init` there and pull again, or change its files with `%s diff %s | git apply`.", p.command(), p.work.Name)
	}
	path, _ := filepath.Abs(candidates[0])
	return nil, fault.Invalid.Errorf("%s is not a clone of %s", path, plain.Line(p.work.Repo)).
		Hint("Run this in a clone of it. A shallow clone may need `git fetch --unshallow` first.")
}

// has reports whether the repository holds any of the objects.
func (r *repo) has(ctx context.Context, ids ...string) bool {
	present, _ := r.Present(ctx, ids)
	return len(present) > 0
}

// pull writes the branch in top or in one of its submodules. It returns nil if there is no work.
func (p *pulling) pull(ctx context.Context, top *repo, w client.RepoWork) (*PulledRepo, error) {
	r := top
	if w.Path != "" {
		if !w.Changed {
			return nil, nil
		}
		dir := filepath.Join(top.Dir, w.Path)
		if p.graft {
			dir = filepath.Join(top.Dir, p.work.Enclosing.Prefix, w.Path)
		}
		if inner, err := discover(ctx, userGit(dir)); err == nil && inner.Dir == dir {
			r = inner
		} else {
			return nil, fault.Conflict.Errorf("the submodule %s has work and is not checked out in %s", plain.Line(w.Path), top.Dir).
				Hint("Run `git submodule update --init --recursive` there, or `git init` its folder if it is new, and pull again.")
		}
	}
	refs, err := r.Refs(ctx)
	if err != nil {
		return nil, err
	}
	old := refs[p.ref]
	// Work that was pulled and then undone in the sandbox is undone here too.
	if !w.Changed && (old == "" || p.lastForeign(ctx, r, old) != "") {
		return nil, nil
	}
	if err := p.download(ctx, r, w, slices.Collect(maps.Values(refs))); err != nil {
		return nil, err
	}
	result := &PulledRepo{Dir: r.Dir, Submodule: w.Path, Commit: w.Tip, Commits: w.Commits, Uncommitted: w.Uncommitted}
	if p.graft && w.Path == "" {
		if result.Commit, err = r.graft(ctx, w.Tip, *p.work.Enclosing); err != nil {
			return nil, err
		}
	}
	result.Moved, err = p.move(ctx, r, old, result.Commit)
	return result, err
}

func (p *pulling) download(ctx context.Context, r *repo, w client.RepoWork, tips []string) error {
	if !r.has(ctx, w.Tip) {
		have, err := r.Present(ctx, git.Set(tips, []string{w.Start}))
		if err != nil {
			return err
		}
		pack, err := p.pack(ctx, p.work.SandboxID, client.WantedObjects{Path: w.Path, Tip: w.Tip, Have: have})
		if err != nil {
			return err
		}
		defer pack.Close()
		if err := r.Unpack(ctx, metered(ctx, pack, "pulling", 0)); git.Said(err, "did not receive expected object", "unresolved delta") {
			return fault.Conflict.Errorf("%s lacks history that the work builds on: %w", r.Dir, err).Hint("Run `git fetch` there, with --unshallow if it is shallow.")
		} else if errors.Is(err, syscall.ENOSPC) {
			return fault.Failed.Errorf("%w", err).Hint("The disk is full. Free space where %s is, and pull again.", r.Dir)
		} else if err != nil {
			return err
		}
	}
	if len(w.LFS) == 0 {
		return nil
	}
	settings, err := r.Settings(ctx)
	if err != nil {
		return err
	}
	for _, file := range w.LFS {
		if pointer, storage := git.Pointer(file), r.lfsStorage(settings); !pointer.StoredIn(storage) {
			content, err := p.lfs(ctx, p.work.SandboxID, file.OID)
			if err != nil {
				return err
			}
			err = pointer.Store(storage, metered(ctx, content, "pulling "+file.Path, file.Size))
			if _ = content.Close(); err != nil {
				return err
			}
		}
	}
	return nil
}
