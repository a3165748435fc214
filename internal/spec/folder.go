package spec

// Folder is a skill or a plugin that a spec gives by its path.
type Folder struct {
	Kind, Name, Path string
	// Marker is what every folder of its kind has.
	Marker string
	// Files is where its skill or plugin has them.
	Files *[]SkillFile
}

// Key tells it from the spec's other folders. Keys are stored.
func (f Folder) Key() string {
	if f.Kind == "skill" {
		return f.Name
	}
	return f.Kind + "/" + f.Name
}

func (f Folder) String() string { return "the " + f.Kind + " " + f.Name }

// Folders lists all whose files have to be read beside the spec.
func (e *Environment) Folders() (folders []Folder) {
	for i, skill := range e.Skills {
		if skill.Path != "" {
			folders = append(folders, Folder{"skill", skill.EffectiveName(), skill.Path, "SKILL.md", &e.Skills[i].Files})
		}
	}
	for i, plugin := range e.Plugins {
		if plugin.Path != "" {
			folders = append(folders, Folder{"plugin", plugin.Name, plugin.Path, ".claude-plugin", &e.Plugins[i].Files})
		}
	}
	return folders
}
