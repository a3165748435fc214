package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/datadir"
	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/git"
	"github.com/hangar/hangar/internal/plain"
)

// reading turns a place into an offer. All that git writes meanwhile goes to scratch.
type reading struct {
	scratch string
	omit    []string // paths in the checkout that travel as copies instead
	// committed leaves out the uncommitted changes of a repo that has a commit.
	committed bool
	offer     client.Offer
	sources   []*source // of offer.Repos
}

// source is a repository as it is offered.
type source struct {
	repo     // writes its new objects to scratch
	settings map[string]string
	state    git.State
	scratch  string   // holds an index, and the new objects
	lfs      []string // storage folders
}

// choice is what of a repository is wanted. The zero choice is what is checked out, changes included.
type choice struct{ branch, commit string }

func (rd *reading) read(ctx context.Context, at place, branch string) error {
	rd.offer.Path = at.top
	if at.folder {
		return rd.readFolder(ctx, at, branch)
	}
	return rd.readRepo(ctx, at.repo, "", choice{branch: branch})
}

// open diverts all writes away from r.
func (rd *reading) open(ctx context.Context, r *repo) (*source, error) {
	scratch, err := os.MkdirTemp(rd.scratch, "")
	if err != nil {
		return nil, err
	}
	s := &source{repo: *r, scratch: scratch}
	if s.settings, err = r.Settings(ctx); err != nil {
		return nil, err
	}
	if s.settings["extensions.objectformat"] == "sha256" {
		return nil, fault.Invalid.Errorf("%s is a SHA-256 repository, which hangar does not support", r.Dir).Hint("Use a clone in git's default format.")
	}
	objects := filepath.Join(scratch, "objects")
	s.lfs = []string{filepath.Join(scratch, "lfs"), r.lfsStorage(s.settings)}
	// git-lfs stores what it filters.
	s.Repo = r.WithEnv("GIT_OBJECT_DIRECTORY=" + objects).WithConfig("lfs.storage=" + s.lfs[0])
	return s, errors.Join(
		os.MkdirAll(filepath.Join(objects, "info"), 0o700),
		os.WriteFile(filepath.Join(objects, "info", "alternates"), []byte(filepath.Join(r.commonDir, "objects")+"\n"), 0o600))
}

func (rd *reading) readRepo(ctx context.Context, r *repo, at string, want choice) error {
	s, err := rd.open(ctx, r)
	if err != nil {
		return err
	}
	var refs map[string]string
	var status git.Status
	var both errgroup.Group
	both.Go(func() (err error) {
		refs, err = s.Refs(ctx, git.Heads, git.Tags, git.Remotes+"origin/")
		return err
	})
	if want.commit == "" {
		status, err = rd.status(ctx, s, at)
	}
	if err := cmp.Or(both.Wait(), err); err != nil {
		return err
	}
	// As for git checkout, a branch that only origin has will do.
	if id, ok := refs[git.Remotes+"origin/"+want.branch]; ok && refs[git.Heads+want.branch] == "" {
		refs[git.Heads+want.branch] = id
	}
	cut, _ := os.ReadFile(filepath.Join(r.commonDir, "shallow")) // absent unless history is cut
	s.state = git.State{Refs: refs, Shallow: strings.Fields(string(cut)), Head: want.commit, Work: want.commit}

	live := false
	if want.commit == "" {
		if live, err = rd.readHead(ctx, s, status, at, want.branch); err != nil {
			return err
		}
	}
	if s.isPartial() {
		// Git would fetch every old file into the user's repo, one at a time.
		s.state.Shallow = []string{s.state.Head}
		maps.DeleteFunc(s.state.Refs, func(_, id string) bool { return id != s.state.Head })
		if at == "" {
			rd.offer.Warnings = append(rd.offer.Warnings, "The repo is a partial clone, so the sandbox has its current commit and no history.")
		}
	}
	return rd.add(ctx, s, at, r.commonDir, live)
}

// status has only those changes that are to be offered.
func (rd *reading) status(ctx context.Context, s *source, at string) (status git.Status, err error) {
	if !s.hasFiles {
		// Either fails where HEAD is not of that kind.
		ref, _ := s.Output(ctx, "symbolic-ref", "--quiet", "HEAD")
		status.Branch = strings.TrimPrefix(ref, git.Heads)
		status.Head, _ = s.Output(ctx, "rev-parse", "--quiet", "--verify", "HEAD^{commit}")
		return status, nil
	}
	if status, err = s.Status(ctx, nil); err != nil {
		return status, err
	}
	rd.leaveOutCopies(status, at)
	if rd.committed && status.Head != "" {
		clear(status.Changes)
	}
	return status, nil
}

// readHead settles what is checked out, and reports whether that is the work tree as it is.
func (rd *reading) readHead(ctx context.Context, s *source, status git.Status, at, branch string) (live bool, err error) {
	if branch != "" && branch != status.Branch {
		if len(status.Changes) > 0 {
			rd.offer.Warnings = append(rd.offer.Warnings, fmt.Sprintf("Uncommitted changes were left out, since %s is not checked out.", branch))
		}
		return false, s.state.Select(ctx, s.Repo, branch, s.Dir)
	}
	if at == "" {
		rd.offer.Unversioned = status.Head == ""
	}
	return s.hasFiles, s.snapshot(ctx, status, s.Dir)
}

func (rd *reading) leaveOutCopies(status git.Status, at string) {
	for _, name := range rd.omit {
		if inner, ok := relativeTo(path.Join(".", at), name); ok {
			delete(status.Changes, inner)
		}
	}
}

// snapshot sets s.state to the work tree. With no commit yet, the files become the first.
func (s *source) snapshot(ctx context.Context, status git.Status, where string) error {
	if status.Head == "" && len(status.Changes) == 0 {
		if branches := s.state.Branches(); len(branches) > 0 {
			return fault.Invalid.Errorf("the branch %s of %s has no commit", status.Branch, where).Hint("Choose one with --branch: %s.", git.List(branches))
		}
		return fault.Invalid.Errorf("%s is empty: it has no commit and no file that is not ignored", where).Hint("Add a file. It need not be committed.")
	}
	if folder := s.dataFolderAmong(status.Changes); folder != "" {
		return fault.Invalid.Errorf("%s is hangar's data folder, which no sandbox may see, and git does not ignore it", folder).
			Hint("List it in .gitignore, or keep HANGAR_DATA_DIR outside the repo.")
	}
	state, err := s.Snapshot(ctx, filepath.Join(s.scratch, "index"), status, nil)
	if errors.Is(err, syscall.ENOSPC) {
		return fault.Failed.Errorf("reading the uncommitted changes: %w", err).Hint("The disk is full. Free space in %s, or set TMPDIR.", os.TempDir())
	} else if err != nil {
		return fault.Failed.Errorf("reading the uncommitted changes: %w", err).Hint("Make the file readable, or list it in .gitignore.")
	}
	state.Refs, state.Shallow = s.state.Refs, s.state.Shallow
	if state.Head == "" {
		state.Head, state.Staged, state.Refs[git.Heads+state.Branch] = state.Work, "", state.Work
	}
	s.state = state
	return nil
}

// dataFolderAmong returns a server's data folder whose token or database is among the changes, or "".
func (s *source) dataFolderAmong(changes map[string]git.Change) string {
	for name := range changes {
		if base := path.Base(name); base == datadir.Token || base == datadir.Database {
			if folder := datadir.Dir(filepath.Join(s.Dir, path.Dir(name))); folder.Has(datadir.Token) && folder.HasDatabase() {
				return string(folder)
			}
		}
	}
	return ""
}

// fresh lists the objects that the snapshot wrote, up to a number that fits in an offer.
func (s *source) fresh() (ids []string) {
	const most = 100_000
	names, _ := fs.Glob(os.DirFS(s.scratch), "objects/??/*") // the pattern is valid
	for _, name := range names[:min(len(names), most)] {
		ids = append(ids, path.Base(path.Dir(name))+path.Base(name))
	}
	return ids
}

func (s *source) isPartial() bool {
	for name, value := range s.settings {
		if strings.HasSuffix(name, ".promisor") && value == "true" || name == "extensions.partialclone" {
			return true
		}
	}
	return false
}

// add offers s, and then those of its submodules that are on this machine. The
// server fetches the rest, or says why it cannot.
func (rd *reading) add(ctx context.Context, s *source, at, key string, live bool) error {
	if err := s.state.Check(); err != nil {
		return err
	}
	rd.sources = append(rd.sources, s)
	rd.offer.Repos = append(rd.offer.Repos, client.OfferedRepo{
		Path: at, Key: key, Origin: git.Public(s.origin()), State: client.RepoState(s.state), Fresh: s.fresh(),
	})
	submodules, err := s.Submodules(ctx, s.state.Work)
	if err != nil {
		return err
	}
	for _, sub := range submodules {
		inner, want := s.find(ctx, sub, live)
		if inner == nil {
			continue
		}
		if err := rd.readRepo(ctx, inner, path.Join(at, sub.Path), want); err != nil {
			return fmt.Errorf("submodule %s: %w", plain.Line(sub.Path), err)
		}
	}
	return nil
}

func (s *source) origin() string { return s.settings["remote.origin.url"] }
