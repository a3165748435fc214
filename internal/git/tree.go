package git

import (
	"context"
	"slices"
	"strconv"
	"strings"
)

// Modes of tree entries.
const (
	ModeTree    = 0o040000
	ModeSymlink = 0o120000
	ModeGitlink = 0o160000
)

// EmptyTree is the tree with nothing in it, which every repository has.
const EmptyTree = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"

// Entry is what a tree holds at one path. The zero Entry is nothing.
type Entry struct {
	Mode uint32 `json:"mode,omitempty"`
	ID   string `json:"id,omitempty"`
}

// Entries is a set of entries by path.
type Entries map[string]Entry

// Tree lists a commit's tree. The options are those of git ls-tree.
func (r Repo) Tree(ctx context.Context, commit string, options ...string) (Entries, error) {
	if commit == "" {
		return Entries{}, nil
	}
	args := slices.Concat([]string{"ls-tree", "-z", "--full-tree"}, options, []string{commit})
	out, err := r.Memo.recall(commit, strings.Join(args, " "), func() (string, error) { return r.Output(ctx, args...) })
	if err != nil {
		return nil, err
	}
	return parseEntries(out, 2)
}

// SmallBlob returns a blob's content, or a fault.Invalid if that is more than limit bytes.
func (r Repo) SmallBlob(ctx context.Context, id string, limit int64) (string, error) {
	return r.Memo.recall(id, "blob up to "+strconv.FormatInt(limit, 10), func() (string, error) {
		var content strings.Builder
		err := r.Run(ctx, Command{Args: []string{"cat-file", "blob", id}, Stdout: LimitWriter(&content, limit, "a file")})
		return content.String(), err
	})
}

// parseEntries reads records of three fields, a tab and a path. The mode is first.
func parseEntries(out string, idField int) (Entries, error) {
	entries := Entries{}
	for _, record := range records(out, 0) {
		head, path, _ := strings.Cut(record, "\t")
		fields := strings.SplitN(head, " ", 4)
		if len(fields) != 3 || !ValidPath(path) {
			return nil, unexpected("ls-tree or ls-files")
		}
		entries[path] = entry(fields[0], fields[idField])
	}
	return entries, nil
}

func entry(mode, id string) Entry {
	bits, err := strconv.ParseUint(mode, 8, 32)
	if err != nil || bits == 0 {
		return Entry{}
	}
	return Entry{Mode: uint32(bits), ID: id}
}

// Submodule is a commit of another repository that a tree refers to.
type Submodule struct {
	Path, Commit string
	Name, URL    string // from .gitmodules; "" if it is not listed there
	Unwanted     bool   // .gitmodules says that a clone should leave it empty
}

// Submodules lists a commit's own submodules, by path.
func (r Repo) Submodules(ctx context.Context, commit string) ([]Submodule, error) {
	folders, err := r.Tree(ctx, commit, "-r", "-d")
	var paths []string
	for path, e := range folders {
		if e.Mode == ModeGitlink {
			paths = append(paths, path)
		}
	}
	if len(paths) == 0 {
		return nil, err
	}
	settings, err := r.Settings(ctx, "--no-includes", "--blob", commit+":.gitmodules")
	if err != nil && !Said(err, "unable to resolve config blob") {
		return nil, err
	}
	names := map[string]string{}
	for key, path := range settings {
		if name, ok := strings.CutSuffix(key, ".path"); ok {
			names[path] = strings.TrimPrefix(name, "submodule.")
		}
	}
	var submodules []Submodule
	for _, path := range Set(paths) {
		section := "submodule." + names[path]
		submodules = append(submodules, Submodule{
			Path: path, Commit: folders[path].ID,
			Name: names[path], URL: settings[section+".url"], Unwanted: settings[section+".update"] == "none",
		})
	}
	return submodules, nil
}
