package spec

import (
	"cmp"
	"path"
	"path/filepath"
	"strings"

	"github.com/hangar/hangar/internal/fault"
)

// Skill is a folder of instructions for an agent. It has a Path or a Git.
type Skill struct {
	Name string `json:"name,omitzero" spec:"is=name" doc:"Its name. The default is its folder's."`
	Path string `json:"path,omitzero" spec:"short,is=line" doc:"A folder, relative to the spec's file."`
	Git  string `json:"git,omitzero" spec:"is=source" doc:"A folder in a repo, as URL#folder@ref. The folder and the ref are optional."`
	// Files is what Path holds, in order of path, once the spec is resolved. Nothing
	// may open Path itself, which can be a member's word.
	Files []SkillFile `json:"files,omitzero" spec:"-"`
}

// SkillFile is a regular file of a skill.
type SkillFile struct {
	Path    string `json:"path"` // in the skill's folder, as fs.ValidPath has it
	Mode    uint32 `json:"mode"` // 0o644 or 0o755
	Content []byte `json:"content"`
}

// EffectiveName is the skill's name, or else its folder's, or else its repo's.
func (s Skill) EffectiveName() string {
	if s.Git == "" {
		return cmp.Or(s.Name, path.Base(path.Clean(s.Path)))
	}
	url, folder, _ := s.GitParts()
	if folder != "" {
		return cmp.Or(s.Name, path.Base(folder))
	}
	url = strings.TrimRight(url, "/")
	return cmp.Or(s.Name, strings.TrimSuffix(url[strings.LastIndexAny(url, "/:")+1:], ".git"))
}

// GitParts splits URL#folder@ref. The folder is "" for the top of the repo, and
// the ref is "" for its default branch.
func (s Skill) GitParts() (url, folder, ref string) {
	url, folder, hasFolder := strings.Cut(s.Git, "#")
	if hasFolder {
		folder, ref, _ = strings.Cut(folder, "@")
	} else if host := hostEnd(url); strings.Contains(url[host:], "@") {
		at := host + strings.Index(url[host:], "@")
		url, ref = url[:at], url[at+1:]
	}
	if folder = path.Clean(strings.Trim(folder, "/")); folder == "." {
		folder = ""
	}
	return url, folder, ref
}

// hostEnd is where an address's path starts, past the @ of any user@host.
func hostEnd(url string) int {
	if scheme := strings.Index(url, "://"); scheme >= 0 {
		start := scheme + len("://")
		return start + max(strings.Index(url[start:], "/"), 0)
	}
	return max(strings.IndexAny(url, ":/"), 0)
}

func checkSource(text string) error {
	url, folder, ref := Skill{Git: text}.GitParts()
	if err := cmp.Or(checkRemote(text), checkRemote(url)); err != nil {
		return err
	}
	if folder != "" && !filepath.IsLocal(folder) {
		return fault.Invalid.Errorf("%s is not inside the repo", quote(folder)).Hint("Write it as in https://github.com/org/skills#review@main.")
	}
	if ref != "" {
		return checkRef(ref)
	}
	return nil
}

func (s Skill) check(at place) {
	switch {
	case at.has("path") && at.has("git"):
		at.in("git").reportf("Keep one of them.", "cannot be set beside path")
	case s.Path == "" && !at.has("git"):
		at.reportf("Add a line such as path: skills/review.", "needs path or git")
	}
}

func checkSkills(at place, skills []Skill) {
	lines := map[string]int{}
	for i, skill := range skills {
		here, name := at.in(i), skill.EffectiveName()
		switch first, taken := lines[name]; {
		case skill.Path == "" && skill.Git == "": // already reported
		case formats["name"](name) != nil:
			here.reportf("Add a name of letters, digits, dots, - and _.", "%s cannot be a skill's name", quote(name))
		case taken:
			here.reportf("Give each skill its own name.", "the skill on line %d is also named %q", first, name)
		default:
			lines[name] = here.node.Line
		}
	}
}
