package checkout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/git"
)

const maxDiff = 1 << 30

// Diff returns a patch from the files that the sandbox began with to those last
// saved, submodules included. For a folder of a bigger repo, its paths are that
// repo's, since git apply there skips any others. The caller closes it.
func (c *Checkouts) Diff(ctx context.Context, id string) (io.ReadCloser, error) {
	return c.spool(ctx, id, func(r *record, to io.Writer) error {
		to = git.LimitWriter(to, maxDiff, "the diff")
		top := ""
		if r.Enclosing != nil {
			top = r.Enclosing.Prefix
		}
		for _, m := range r.attached() {
			// A submodule added in the sandbox starts at its HEAD, which its parent's patch names.
			from, prefix := cmp.Or(m.StartWork, m.Saved.Head, git.EmptyTree), strings.TrimPrefix(path.Join(top, m.Path)+"/", "/")
			err := r.store(m).WithConfig("core.quotePath=false").Run(ctx, git.Command{
				Args:   []string{"diff-tree", "-r", "--patch", "--binary", "--find-renames", "--src-prefix=a/" + prefix, "--dst-prefix=b/" + prefix, from, m.Saved.Work},
				Stdout: to,
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// spool gathers output in a nameless file, so that a slow reader holds up no save.
func (c *Checkouts) spool(ctx context.Context, id string, write func(*record, io.Writer) error) (io.ReadCloser, error) {
	r, unlock, err := c.open(ctx, id)
	if err != nil {
		return nil, err
	}
	defer unlock()
	file, err := os.CreateTemp(c.path("tmp"), "spool-")
	if err != nil {
		return nil, err
	}
	if err = errors.Join(os.Remove(file.Name()), write(r, file)); err == nil {
		_, err = file.Seek(0, io.SeekStart)
	}
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}

// Work describes what was last saved: what is checked out or, if branch is set,
// that branch or stash of the repo itself. The caller fills in the sandbox's name.
func (c *Checkouts) Work(ctx context.Context, id, branch string) (*client.Work, error) {
	r, unlock, err := c.open(ctx, id)
	if err != nil {
		return nil, err
	}
	defer unlock()
	work := &client.Work{SandboxID: id, Repo: r.Source.Repo, Enclosing: r.Enclosing}
	for _, m := range r.Modules {
		head, files, lines := m.Saved.Head, m.Saved.Work, m.lines()
		// A name is the repo's own, or PATH:NAME in a submodule.
		if name, ok := strings.CutPrefix(branch, m.qualifier()); ok && lines[name] != "" && name != m.Saved.Branch {
			head, files = lines[name], lines[name]
		} else if branch != "" && branch != m.qualifier()+m.Saved.Branch {
			continue
		}
		one, err := r.describe(ctx, m, head, files)
		if err != nil {
			return nil, err
		}
		work.Repos = append(work.Repos, one)
		others, err := r.store(m).beyond(ctx, lines, git.Set(m.Given, []string{head}))
		if err != nil {
			return nil, err
		}
		for _, name := range others {
			work.Others = append(work.Others, m.qualifier()+name)
		}
	}
	if len(work.Repos) == 0 {
		return nil, fault.Invalid.Errorf("the sandbox has no branch %q", branch).Hint("It has: %s.", git.List(slices.Sorted(maps.Keys(r.Modules[0].lines()))))
	}
	return work, nil
}

func (m *module) qualifier() string { return strings.TrimPrefix(m.Path+":", ":") }

// lines returns the commits of m's branches and stashes, by name.
func (m *module) lines() map[string]string {
	tips := renamed(m.Saved.Refs, git.Heads, "")
	for i, s := range m.Stashes {
		tips[fmt.Sprintf("stash@{%d}", i)] = s.Commit
	}
	return tips
}

// beyond returns the names of the tips that known does not reach.
func (s store) beyond(ctx context.Context, tips map[string]string, known []string) ([]string, error) {
	objects := git.Range{Want: without(slices.Collect(maps.Values(tips)), known), Have: known}
	if len(objects.Want) == 0 {
		return nil, nil
	}
	out, err := s.Feed(ctx, objects.Input(), "rev-list", "--stdin")
	fresh := git.Set(strings.Fields(out))
	return slices.DeleteFunc(slices.Sorted(maps.Keys(tips)), func(name string) bool {
		_, found := slices.BinarySearch(fresh, tips[name])
		return !found
	}), err
}

func (r *record) describe(ctx context.Context, m *module, head, files string) (work client.RepoWork, err error) {
	work = client.RepoWork{Path: m.Path, Start: m.StartHead, Tip: files, Uncommitted: files != head}
	own := r.store(m)
	if work.Changed = head != m.StartHead; !work.Changed && files != m.StartWork {
		// Snapshots of the same files are the same commit unless git's settings differ.
		trees, err := own.Output(ctx, "rev-parse", files+"^{tree}", m.StartWork+"^{tree}")
		if err != nil {
			return work, err
		}
		work.Changed = len(git.Set(strings.Fields(trees))) > 1
	}
	if work.Uncommitted {
		by := git.Signature{Name: r.Author.Name, Email: r.Author.Email, When: m.WorkAt}
		if work.Tip, err = own.Commit(ctx, files+"^{tree}", head, by, "Uncommitted changes from the sandbox"); err != nil {
			return work, err
		}
	}
	if m.StartHead != "" {
		roots, err := own.Output(ctx, "rev-list", "--max-parents=0", m.StartHead)
		if err != nil {
			return work, err
		}
		work.Roots = strings.Fields(roots)
	}
	if !work.Changed {
		return work, nil
	}
	if head != "" {
		count, err := own.Feed(ctx, git.Range{Want: []string{head}, Have: m.Given}.Input(), "rev-list", "--count", "--stdin")
		if err != nil {
			return work, err
		}
		work.Commits, _ = strconv.Atoi(count)
	}
	if uses, err := own.UsesLFS(ctx, files); !uses {
		return work, err
	}
	pointers, err := own.Pointers(ctx, git.Range{Want: []string{work.Tip}, Have: git.Set([]string{m.StartHead})})
	for _, p := range pointers {
		if p.StoredIn(own.lfs()) {
			work.LFS = append(work.LFS, client.LFSFile(p))
		}
	}
	return work, err
}

// Pack returns a git pack of work that Work described. The caller closes it.
func (c *Checkouts) Pack(ctx context.Context, id string, wanted client.WantedObjects) (io.ReadCloser, error) {
	if !git.IsID(wanted.Tip) || !git.AreIDs(wanted.Have) {
		return nil, fault.Invalid.Errorf("tip and have must be full object ids")
	}
	return c.spool(ctx, id, func(r *record, to io.Writer) error {
		m := r.module(wanted.Path)
		if m == nil {
			return fault.NotFound.Errorf("the sandbox has no submodule %q", wanted.Path)
		}
		return r.store(m).Pack(ctx, git.Range{Want: []string{wanted.Tip}, Have: wanted.Have}, to)
	})
}

// LFS returns the content of an LFS file that Work listed. The caller closes it.
func (c *Checkouts) LFS(ctx context.Context, id, oid string) (io.ReadCloser, error) {
	r, unlock, err := c.open(ctx, id)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if p := (git.Pointer{OID: oid}); p.Valid() {
		for _, m := range r.Modules {
			if file, err := os.Open(p.In(r.store(m).lfs())); err == nil {
				return file, nil
			}
		}
	}
	return nil, fault.NotFound.Errorf("the sandbox has no LFS file %.80q", oid)
}
