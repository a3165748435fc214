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
	// readFolder returns the files of one of layer's folders.
	readFolder func(spec.Folder, *spec.SkillBudget) ([]spec.SkillFile, error)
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
	files, err := c.readFolders(resolved.Folders())
	if err != nil {
		return nil, err
	}
	for _, folder := range resolved.Folders() {
		*folder.Files = files[folder.Key()]
	}
	return resolved, nil
}

// skillFiles is the files of a spec's folders, by their keys.
type skillFiles map[string][]spec.SkillFile

// readFolders takes each from the last spec that lists it, so that a path
// only ever means something beside the spec that has it.
func (c chain) readFolders(folders []spec.Folder) (skillFiles, error) {
	files, budget := skillFiles{}, &spec.SkillBudget{}
	for _, folder := range folders {
		for _, link := range slices.Backward(c) {
			if !slices.ContainsFunc(link.layer.Folders(), func(listed spec.Folder) bool { return listed.Key() == folder.Key() }) {
				continue
			}
			var err error
			if files[folder.Key()], err = link.readFolder(folder, budget); err != nil {
				return nil, fmt.Errorf("%s of the environment %s: %w", folder, link.name, err)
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
