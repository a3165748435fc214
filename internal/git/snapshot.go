package git

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// Status is how a work tree differs from its HEAD.
type Status struct {
	Head, Branch string // as in State
	// Changes holds every path that may differ, staged or not, unless ignored.
	Changes map[string]Change
}

// Change is one path of a [Status].
type Change struct {
	Committed Entry // what HEAD has there
	Staged    Entry // what the index has; in a conflict, Committed
	Deleted   bool  // from the work tree
}

// Status reads the work tree, less the paths to omit and all below them. It
// looks no further into a submodule than its HEAD. Any other repository inside
// the work tree counts as plain files.
func (r Repo) Status(ctx context.Context, omit []string) (Status, error) {
	args := []string{"status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames", "--untracked-files=all", "--ignore-submodules=dirty", "--", "."}
	for _, path := range omit {
		args = append(args, ":(exclude,literal)"+path)
	}
	out, err := r.Output(ctx, args...)
	if err != nil {
		return Status{}, err
	}
	status := Status{Changes: map[string]Change{}}
	var untracked []string
	for _, record := range records(out, 0) {
		if id, ok := strings.CutPrefix(record, "# branch.oid "); ok && id != "(initial)" {
			status.Head = id
		} else if name, ok := strings.CutPrefix(record, "# branch.head "); ok && name != "(detached)" {
			status.Branch = name
		} else if path, ok := strings.CutPrefix(record, "? "); ok {
			untracked = append(untracked, path)
		} else if f := strings.SplitN(record, " ", 9); f[0] == "1" && len(f) == 9 {
			status.Changes[f[8]] = Change{Committed: entry(f[3], f[6]), Staged: entry(f[4], f[7]), Deleted: f[5] == "000000"}
		} else if f := strings.SplitN(record, " ", 11); f[0] == "u" && len(f) == 11 {
			status.Changes[f[10]] = Change{Committed: entry(f[4], f[8]), Staged: entry(f[4], f[8]), Deleted: f[6] == "000000"}
		}
	}
	if untracked, err = r.expand(ctx, untracked, 0); err != nil {
		return Status{}, err
	}
	for _, path := range untracked {
		// Git's own exclusion does not reach into a nested repository.
		if !slices.ContainsFunc(omit, func(omitted string) bool { return within(path, omitted) }) {
			status.Changes[path] = Change{Committed: status.Changes[path].Committed}
		}
	}
	if status.Head != "" && !IsID(status.Head) {
		return Status{}, notAnID(status.Head)
	}
	return status, nil
}

// within reports whether path is folder, or below it.
func within(path, folder string) bool {
	rest, ok := strings.CutPrefix(path, folder)
	return ok && (rest == "" || rest[0] == '/')
}

// Files lists the files below r.Dir that are tracked or not ignored.
func (r Repo) Files(ctx context.Context) ([]string, error) { return r.files(ctx, 0) }

func (r Repo) files(ctx context.Context, depth int) ([]string, error) {
	out, err := r.Output(ctx, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
	if err != nil {
		return nil, err
	}
	return r.expand(ctx, records(out, 0), depth)
}

// expand replaces each nested repository, which git lists with a final slash,
// by its files. Together they may be as long as the output of one command.
func (r Repo) expand(ctx context.Context, paths []string, depth int) ([]string, error) {
	var files []string
	room := maxOutput
	for _, path := range paths {
		if !strings.HasSuffix(path, "/") {
			files = append(files, path)
			continue
		}
		if depth == MaxDepth {
			return nil, fmt.Errorf("repositories are nested more than %d deep", MaxDepth)
		}
		if !ValidPath(strings.TrimSuffix(path, "/")) {
			continue
		}
		inner, err := r.At(r.Dir+"/"+path).files(ctx, depth+1)
		if err != nil {
			return nil, err
		}
		for _, file := range inner {
			if room -= len(path) + len(file); room < 0 {
				return nil, TooLarge("the list of files in nested repositories", maxOutput)
			}
			files = append(files, path+file)
		}
	}
	return files, nil
}

// MaxDepth bounds the nesting of submodules and other repositories.
const MaxDepth = 8

// At returns the repository whose work tree has dir as its top, and never one above it.
func (r Repo) At(dir string) Repo {
	r.Dir = dir
	return r.WithEnv("GIT_DIR=.git", "GIT_WORK_TREE=.")
}

// Hash returns what the files at paths would be in a tree, storing none of them.
// index is a scratch file.
func (r Repo) Hash(ctx context.Context, index string, paths []string) (Entries, error) {
	if len(paths) == 0 {
		return Entries{}, nil
	}
	r = r.scratch(index)
	if _, err := r.Output(ctx, "read-tree", "--empty"); err != nil {
		return nil, err
	}
	if err := r.add(ctx, paths, "--info-only"); err != nil {
		return nil, err
	}
	out, err := r.Output(ctx, "ls-files", "-z", "--stage")
	if err != nil {
		return nil, err
	}
	return parseEntries(out, 1)
}

// Snapshot returns the work tree and the index as a [State] with no refs. Where
// fixed has a path, its entry stands in for the file. The same files always give
// the same commits. index is a scratch file; besides it, only objects are written.
func (r Repo) Snapshot(ctx context.Context, index string, status Status, fixed Entries) (state State, err error) {
	var files []string
	working, staged := Entries{}, Entries{}
	for path, change := range status.Changes {
		if e, ok := fixed[path]; !ok && !change.Deleted {
			files = append(files, path)
		} else if e != change.Committed {
			working[path] = e
		}
		if change.Staged != change.Committed {
			staged[path] = change.Staged
		}
	}
	commit := func(set Entries, files []string) (string, error) {
		if len(set)+len(files) == 0 && status.Head != "" {
			return status.Head, nil
		}
		tree, err := r.EditTree(ctx, index, status.Head, set, files)
		if err != nil {
			return "", err
		}
		if status.Head == "" {
			return r.Commit(ctx, tree, "", Signature{When: epoch}, "Add the files")
		}
		return r.CommitIfChanged(ctx, tree, status.Head, Signature{When: epoch}, "Uncommitted changes")
	}
	state = State{Head: status.Head, Branch: status.Branch}
	if state.Work, err = commit(working, Set(files)); err == nil && len(staged) > 0 {
		state.Staged, err = commit(staged, nil)
	}
	return state, err
}

// epoch dates the commits of a snapshot.
var epoch = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

// EditTree returns the tree of commit, which may be "", with the entries set and
// then the files read from the work tree. index is a scratch file.
func (r Repo) EditTree(ctx context.Context, index, commit string, set Entries, files []string) (string, error) {
	r = r.scratch(index)
	if _, err := r.Output(ctx, "read-tree", cmp.Or(commit, "--empty")); err != nil {
		return "", err
	}
	var records []string
	for _, path := range slices.Sorted(maps.Keys(set)) {
		records = append(records, fmt.Sprintf("%o %040s\t%s", set[path].Mode, set[path].ID, path))
	}
	if len(records) > 0 {
		if _, err := r.Feed(ctx, terminated(records, "\x00"), "update-index", "--replace", "-z", "--index-info"); err != nil {
			return "", err
		}
	}
	if err := r.add(ctx, files); err != nil {
		return "", err
	}
	return r.Output(ctx, "write-tree")
}

func (r Repo) scratch(index string) Repo {
	return r.WithEnv("GIT_INDEX_FILE="+index).WithConfig("core.sparseCheckout=false", "core.safecrlf=false")
}

func (r Repo) add(ctx context.Context, paths []string, options ...string) error {
	if len(paths) == 0 {
		return nil
	}
	// --remove covers a file that has gone since it was listed.
	_, err := r.Feed(ctx, terminated(paths, "\x00"), slices.Concat([]string{"update-index", "--add", "--remove", "--replace"}, options, []string{"-z", "--stdin"})...)
	return err
}
