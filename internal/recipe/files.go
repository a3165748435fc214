package recipe

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/link"
	"github.com/hangar/hangar/internal/spec"
)

// skillFolders are where the harnesses look.
var skillFolders = []string{link.Home + "/.claude/skills", link.Home + "/.codex/skills"}

// covered is where a sandbox would not show an image's file.
var covered = []string{"/dev", "/proc", "/sys", "/etc/hosts", "/etc/hostname", "/etc/resolv.conf", link.AgentPath, link.Workspace}

// File is a regular file. In the user's home it is the user's, with any folder made for it, and elsewhere root's.
type File struct {
	Path    string `json:"path"` // absolute and clean
	Mode    uint32 `json:"mode"`
	Content []byte `json:"content"`
}

// InHome says whether the file is the user's.
func (f File) InHome() bool { return within(f.Path, link.Home) }

// GitSkill is a skill or a plugin that is still to be fetched.
type GitSkill struct {
	Name   string `json:"name"`
	URL    string `json:"url"`
	Folder string `json:"folder,omitempty"` // "" for the top of the repo
	Ref    string `json:"ref,omitempty"`    // "" for the default branch
	Plugin bool   `json:"plugin,omitempty"`
}

func (s GitSkill) String() string {
	if s.Plugin {
		return "the plugin " + s.Name
	}
	return "the skill " + s.Name
}

// folders are where its files go.
func (s GitSkill) folders() (folders []string) {
	if s.Plugin {
		return []string{PluginFolder(s.Name)}
	}
	for _, folder := range skillFolders {
		folders = append(folders, path.Join(folder, s.Name))
	}
	return folders
}

// PluginFolder is where a sandbox has a plugin.
func PluginFolder(name string) string { return path.Join("/opt/hangar/plugins", name) }

// Place puts its files where each harness finds them.
func (s GitSkill) Place(files []spec.SkillFile) (placed []File) {
	for _, folder := range s.folders() {
		for _, file := range files {
			placed = append(placed, File{Path: path.Join(folder, file.Path), Mode: file.Mode, Content: file.Content})
		}
	}
	return placed
}

// filesStep returns the one step for skills, plugins and files, or none.
func filesStep(env *spec.Environment) ([]Step, error) {
	step := Step{Name: "skills and files"}
	for _, skill := range env.Skills {
		if skill.Git == "" {
			step.Files = append(step.Files, GitSkill{Name: skill.EffectiveName()}.Place(skill.Files)...)
			continue
		}
		url, folder, ref := skill.GitParts()
		step.Skills = append(step.Skills, GitSkill{Name: skill.EffectiveName(), URL: url, Folder: folder, Ref: ref})
	}
	for _, plugin := range env.Plugins {
		source := GitSkill{Name: plugin.Name, URL: plugin.Git, Ref: plugin.Ref, Plugin: true}
		if step.Files = append(step.Files, source.Place(plugin.Files)...); plugin.Git != "" {
			step.Skills = append(step.Skills, source)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(env.Files)) {
		file := File{Path: path.Clean(name), Mode: 0o644, Content: []byte(env.Files[name])}
		if !path.IsAbs(name) {
			file.Path = path.Join(link.Home, strings.TrimPrefix(name, "~/"))
		}
		if strings.HasPrefix(env.Files[name], "#!") {
			file.Mode = 0o755
		}
		if err := checkPlace(file.Path, env.Base == spec.HostBase); err != nil {
			return nil, err
		}
		step.Files = append(step.Files, file)
	}
	if step.Files == nil && step.Skills == nil {
		return nil, nil
	}
	return []Step{step}, nil
}

func checkPlace(name string, onHost bool) error {
	places := covered
	if onHost {
		places = append([]string{"/usr", "/bin", "/sbin", "/lib", "/lib64"}, covered...)
	}
	for _, place := range places {
		if within(name, place) {
			return fault.Invalid.Errorf("files: %q would be lost, since a sandbox has its own %s", name, place).
				Hint("Put it elsewhere, such as in the user's home or under /opt.")
		}
	}
	return nil
}

func within(name, folder string) bool { return strings.HasPrefix(name+"/", folder+"/") }
