// Package spec reads the two files that describe a sandbox: an environment
// spec, which describes a machine, and a repo's own .hangar/environment.yaml.
// It does no I/O beyond the file systems that it is handed.
//
// The Go structs are the only description of the formats. The decoder and the
// JSON Schemas both follow their tags, so a new field is one line; shape.go
// lists what a tag can say, and merge.go how extends treats each field. The structs
// also make a round trip through encoding/json, under the files' own field names.
package spec

import (
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// MaxFileSize is the most bytes that a file of either kind may have.
const MaxFileSize = 64 << 10

// HasExtension says whether a file's name ends as a spec's does.
func HasExtension(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, path.Ext(name))
}

// Kind is one of the two kinds of file.
type Kind string

// The kinds, as a sentence would name them.
const (
	KindRepoFile    Kind = "repo file"
	KindEnvironment Kind = "environment spec"
)

// Checked is a valid file. Of RepoFile and Environment, the one that Kind names is set.
type Checked struct {
	Kind        Kind
	Fields      []string
	RepoFile    *RepoFile
	Environment *Environment
}

// Check parses a file of either kind. It is a repo's file if it is named as one
// or lies under .hangar, and otherwise an environment spec if it has a name.
// Kind is set even when there is an error, which is always [Problems].
func Check(filename string, data []byte) (Checked, error) {
	checked := Checked{Kind: kindOf(filename, data)}
	var err error
	if checked.Kind == KindEnvironment {
		if checked.Environment, err = ParseEnvironment(filename, data); err == nil {
			checked.Fields = checked.Environment.Fields()
		}
	} else if checked.RepoFile, err = ParseRepoFile(filename, data); err == nil {
		checked.Fields = checked.RepoFile.Fields()
	}
	return checked, err
}

func kindOf(filename string, data []byte) Kind {
	folder, name := path.Split(filepath.ToSlash(filepath.Clean(filename)))
	if name == path.Base(RepoFilePath) || name == path.Base(RepoFileAltPath) ||
		slices.Contains(strings.Split(folder, "/"), path.Dir(RepoFilePath)) {
		return KindRepoFile
	}
	if root, _ := load(data); root != nil && child(root, "name") != nil {
		return KindEnvironment
	}
	return KindRepoFile
}
