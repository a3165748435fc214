package spec

import (
	"maps"
	"reflect"
	"slices"
)

// appendRules is the older way to merge, in which every list but four was appended
// to its parent's. An entry that both have counts once, so that a spec which already
// states its whole list resolves the same either way.
func appendRules() rules {
	appended := maps.Clone(mergeRules)
	for _, path := range listPaths(reflect.TypeFor[Environment](), "") {
		if !slices.Contains([]string{"harnesses", "credentials", "terminals", "ports", "skills_remove"}, path) {
			appended[path] = union
		}
	}
	return appended
}

func listPaths(t reflect.Type, prefix string) []string {
	var paths []string
	for _, f := range structFields(t) {
		if path := prefix + f.name; mergeRules[path] == byField {
			paths = append(paths, listPaths(f.typ, path+".")...)
		} else if f.typ.Kind() == reflect.Slice {
			paths = append(paths, path)
		}
	}
	return paths
}

// Difference is a list that would come out otherwise if lists were appended.
type Difference struct {
	Field    string
	Now      any
	Appended any
}

// KeepAppended returns the last spec of chain with the lists written out that it would
// have if lists were appended, and says which those are. That is for laying over
// parents, which are the rest of chain, as they are or as KeepAppended rewrote them.
// With no differences the spec is returned as it is.
func KeepAppended(chain, parents []*Layer) (*Layer, []Difference, error) {
	appending, last := appendRules(), chain[len(chain)-1]
	if _, err := appending.fold(chain); err != nil {
		return nil, nil, err
	}
	// Both stop short of the spec's own skills_remove, which it keeps.
	appended, err := appending.fold(chain[:len(chain)-1])
	if err != nil {
		return nil, nil, err
	}
	now, err := mergeRules.fold(parents)
	if err != nil {
		// It takes appended skills to resolve a parent, so none can be relied on.
		now = &Environment{}
	}
	appending.lay(appended, last)
	mergeRules.lay(now, last)

	rewritten := *last
	var differences []Difference
	for _, path := range listPaths(reflect.TypeFor[Environment](), "") {
		_, is := now.at(path)
		_, was := appended.at(path)
		// With mode none, presets have no effect and cannot be written.
		if mergeRules[path] == union || reflect.DeepEqual(is.Interface(), was.Interface()) || path == "egress.presets" && appended.Egress.Mode == None {
			continue
		}
		_, own := rewritten.at(path)
		own.Set(was)
		differences = append(differences, Difference{path, is.Interface(), was.Interface()})
	}
	return &rewritten, differences, nil
}
