package catalog

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/spec"
	"github.com/hangar/hangar/internal/store"
)

// link is one spec and where it came from. Either layer or broken is set, and layer
// may be shared, so it never changes.
type link struct {
	name   string
	layer  *spec.Layer
	broken error

	source string // "" for a file that a caller sent
	file   string // of a folder's spec
	row    store.Environment
	member string // the author's id, unless they are an admin
	// readSkill returns the files of one of layer's path skills.
	readSkill func(spec.Skill, *spec.SkillBudget) ([]spec.SkillFile, error)
}

func (l *link) describe() client.Environment {
	described := client.Environment{Name: l.name, Source: l.source, File: l.file, Owner: l.row.Owner}
	if l.layer != nil {
		described.Description, described.Extends = l.layer.Description, l.layer.Extends
	}
	return described
}

// chain is a spec and its ancestors, starting with the one that extends nothing. None is broken.
type chain []*link

func (c chain) layers() []*spec.Layer {
	layers := make([]*spec.Layer, len(c))
	for i, link := range c {
		layers[i] = link.layer
	}
	return layers
}

func (c chain) resolve() (*Resolved, error) {
	merged, err := spec.Merge(c.layers()...)
	if err != nil {
		return nil, err
	}
	resolved := &Resolved{Environment: *merged}
	for _, link := range c {
		if link.member != "" && !slices.Contains(resolved.Members, link.member) {
			resolved.Members = append(resolved.Members, link.member)
		}
	}
	files, err := c.readSkills(resolved.Skills)
	if err != nil {
		return nil, err
	}
	for i, skill := range resolved.Skills {
		resolved.Skills[i].Files = files[skill.EffectiveName()]
	}
	return resolved, nil
}

// skillFiles is the files of path skills, by the skill's name.
type skillFiles map[string][]spec.SkillFile

// readSkills takes each path skill from the last spec that lists it, so that a path
// only ever means something beside the spec that has it.
func (c chain) readSkills(skills []spec.Skill) (skillFiles, error) {
	files, budget := skillFiles{}, &spec.SkillBudget{}
	for _, skill := range skills {
		if skill.Path == "" {
			continue
		}
		name := skill.EffectiveName()
		for _, link := range slices.Backward(c) {
			if !slices.ContainsFunc(link.layer.Skills, func(listed spec.Skill) bool { return listed.EffectiveName() == name }) {
				continue
			}
			var err error
			if files[name], err = link.readSkill(skill, budget); err != nil {
				return nil, fmt.Errorf("the skill %s of the environment %s: %w", name, link.name, err)
			}
			break
		}
	}
	return files, nil
}

// withHint puts an error and what to do about it in one text.
func withHint(err error) string {
	if hint := fault.HintOf(err); hint != "" {
		return fmt.Sprintf("%s. %s", strings.TrimSuffix(err.Error(), "."), hint)
	}
	return err.Error()
}
