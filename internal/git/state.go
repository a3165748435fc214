package git

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/plain"
)

// Namespaces of refs.
const (
	Heads   = "refs/heads/"
	Tags    = "refs/tags/"
	Remotes = "refs/remotes/"
)

// MaxRefs bounds the branches and tags of one repository.
const MaxRefs = 100_000

// State is all that, with the objects it reaches, makes a checkout again.
type State struct {
	Head   string `json:"head,omitempty"`   // "" on a branch with no commit yet
	Branch string `json:"branch,omitempty"` // "" when HEAD is detached
	// Work is the commit whose tree is the files as they are: Head, or a child
	// of Head that holds the uncommitted changes.
	Work string `json:"work"`
	// Staged is a child of Head whose tree is the index, or "" if that is Head's.
	Staged  string            `json:"staged,omitempty"`
	Refs    map[string]string `json:"refs,omitzero"`     // by full name
	Shallow []string          `json:"shallow,omitempty"` // commits whose parents are absent
}

// Tips returns the objects from which all of s is reached.
func (s State) Tips() []string {
	return Set(slices.Collect(maps.Values(s.Refs)), []string{s.Head, s.Work, s.Staged})
}

// Index returns the commit whose tree is the index, or "" for an empty one.
func (s State) Index() string { return cmp.Or(s.Staged, s.Head) }

// Branches returns the names of the local branches, sorted.
func (s State) Branches() []string {
	var names []string
	for ref := range s.Refs {
		if name, ok := strings.CutPrefix(ref, Heads); ok {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// Check refuses a state whose names or ids git would not have made, after which
// they are safe in arguments and in git's own files.
func (s State) Check() error {
	if len(s.Refs) > MaxRefs || len(s.Shallow) > MaxRefs {
		return fault.Invalid.Errorf("the repo has more than %d branches and tags", MaxRefs).Hint("Use a clone with fewer, such as one made with --single-branch --no-tags.")
	}
	if s.Work == "" || s.Head == "" && s.Branch == "" || s.Branch != "" && !ValidRef(Heads+s.Branch) {
		return fault.Invalid.Errorf("the repo's HEAD is not valid")
	}
	for ref, id := range s.Refs {
		if !ValidRef(ref) || id == "" {
			return fault.Invalid.Errorf("%.200q is not a valid ref", ref)
		}
	}
	for _, id := range Set(s.Tips(), s.Shallow) {
		if !IsID(id) {
			return notAnID(id)
		}
	}
	return nil
}

func notAnID(text string) error {
	return fault.Invalid.Errorf("%.80q is not a SHA-1 object id", text).Hint("hangar does not support SHA-256 repositories.")
}

// Select moves s to a branch or, detached, to a tag, with no uncommitted
// changes. repo holds the objects, and where names it in an error.
func (s *State) Select(ctx context.Context, repo Repo, name, where string) (err error) {
	if id, ok := s.Refs[Heads+name]; ok {
		s.Head, s.Work, s.Branch = id, id, name
		return nil
	}
	if id, ok := s.Refs[Tags+name]; ok {
		s.Head, err = repo.Output(ctx, "rev-parse", "--verify", id+"^{commit}")
		s.Work, s.Branch = s.Head, ""
		return err
	}
	return fault.Invalid.Errorf("%s has no branch or tag %q", where, name).Hint("Choose one with --branch. Its branches are: %s.", List(s.Branches()))
}

// List joins names for a message, shortening a long list.
func List(names []string) string {
	const shown = 20
	switch {
	case len(names) == 0:
		return "none"
	case len(names) > shown:
		return fmt.Sprintf("%s and %d more", List(names[:shown]), len(names)-shown)
	}
	return plain.Line(strings.Join(names, ", "))
}

// Set returns the distinct ids in the lists, sorted, without "".
func Set(lists ...[]string) []string {
	ids := slices.DeleteFunc(slices.Concat(lists...), func(id string) bool { return id == "" })
	slices.Sort(ids)
	return slices.Compact(ids)
}

// IsID reports whether s is a full SHA-1 object id.
func IsID(s string) bool { return isHex(s, 40) }

// AreIDs reports whether each of ids is one.
func AreIDs(ids []string) bool {
	return !slices.ContainsFunc(ids, func(id string) bool { return !IsID(id) })
}

func isHex(s string, length int) bool {
	return len(s) == length && strings.Trim(s, "0123456789abcdef") == ""
}

// ValidRef applies the rules of git check-ref-format to a full name.
func ValidRef(ref string) bool {
	if !strings.HasPrefix(ref, "refs/") || len(ref) > 1024 || strings.HasSuffix(ref, ".") ||
		strings.Contains(ref, "..") || strings.Contains(ref, "@{") ||
		strings.ContainsFunc(ref, func(r rune) bool { return r <= ' ' || strings.ContainsRune("\x7f~^:?*[\\", r) }) {
		return false
	}
	return !slices.ContainsFunc(strings.Split(ref, "/"), func(part string) bool {
		return part == "" || part[0] == '.' || strings.HasSuffix(part, ".lock")
	})
}

// ValidPath reports whether git could track a file at path: it is relative,
// clean and outside any .git.
func ValidPath(path string) bool {
	return len(path) < 4096 && !strings.Contains(path, "\x00") && !slices.ContainsFunc(strings.Split(path, "/"), func(part string) bool {
		return part == "" || part == "." || part == ".." || strings.EqualFold(part, ".git")
	})
}

// Refs lists the refs in the namespaces, less symbolic ones.
func (r Repo) Refs(ctx context.Context, namespaces ...string) (map[string]string, error) {
	out, err := r.Output(ctx, append([]string{"for-each-ref", "--format=%(objectname) %(refname) %(symref)"}, namespaces...)...)
	refs := map[string]string{}
	for _, line := range records(out, '\n') {
		if fields := strings.SplitN(strings.TrimSpace(line), " ", 3); len(fields) == 2 {
			refs[fields[1]] = fields[0]
		}
	}
	return refs, err
}

// Settings reads configuration, from where the arguments of git config say.
// Section and variable names are in lower case, and the last value wins.
func (r Repo) Settings(ctx context.Context, from ...string) (map[string]string, error) {
	out, err := r.Output(ctx, append([]string{"config", "--list", "-z"}, from...)...)
	settings := map[string]string{}
	for _, record := range records(out, 0) {
		name, value, _ := strings.Cut(record, "\n")
		settings[name] = value
	}
	return settings, err
}
