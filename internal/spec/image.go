package spec

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/hangar/hangar/internal/fault"
)

// Tools are installed into an image by root. A repo's file has no Script.
type Tools struct {
	Apt    []string          `json:"apt,omitzero" spec:"is=package" doc:"Debian or Ubuntu packages."`
	Mise   map[string]string `json:"mise,omitzero" spec:"key=package,is=package" doc:"Toolchains by mise's name, each with its version."`
	Script Opt[string]       `json:"script,omitzero" doc:"Shell script that root runs when the image is built."`
}

// Empty says that there is nothing to install.
func (t Tools) Empty() bool { return len(t.Apt) == 0 && len(t.Mise) == 0 && t.Script.Value == "" }

// Dependencies are installed into an image by the sandbox's user.
type Dependencies struct {
	Pip    []string    `json:"pip,omitzero" spec:"is=requirement" doc:"Python programs, each installed with uv tool install."`
	Npm    []string    `json:"npm,omitzero" spec:"is=requirement" doc:"Node programs, installed with npm."`
	Script Opt[string] `json:"script,omitzero" doc:"Shell script that the sandbox's user runs when the image is built."`
}

// Empty says that there is nothing to install.
func (d Dependencies) Empty() bool { return len(d.Pip) == 0 && len(d.Npm) == 0 && d.Script.Value == "" }

// Repo is an environment's own repo.
type Repo struct {
	URL    string      `json:"url,omitzero" spec:"is=remote" doc:"Where to clone it from."`
	Branch string      `json:"branch,omitzero" spec:"is=ref" doc:"The branch to check out."`
	Setup  Opt[string] `json:"setup,omitzero" doc:"Shell script that runs in the checkout after the clone."`
	Bake   Opt[bool]   `json:"bake,omitzero" doc:"With true, the clone and setup happen in the build." see:"builds.md"`
}

// checkFile admits a file's path in an image: /x, or ~/x or x in the user's home.
func checkFile(text string) error {
	parts := strings.Split(text, "/")
	switch last := parts[len(parts)-1]; {
	case last == "" || last == "." || text == "~":
		return fault.Invalid.Errorf("%s is a folder", quote(text)).Hint("Add the file's name.")
	case slices.Contains(parts, "..") || strings.HasPrefix(text, "~") && parts[0] != "~":
		return fault.Invalid.Errorf("%s is not a plain path", quote(text)).Hint("Write /etc/x, or ~/x for the user's home, with no .. in it.")
	}
	return checkLine(text)
}

// canonicalFile is the same for every spelling of a path that checkFile admits.
func canonicalFile(text string) string {
	if path.IsAbs(text) {
		return path.Clean(text)
	}
	return path.Join("~", strings.TrimPrefix(text, "~/"))
}

func checkFiles(at place, files map[string]string) {
	if name, other := clashingFiles(files); name != "" {
		at.in(name).reportf("Keep one of them.", "clashes with %s", quote(other))
	}
}

// clashingFiles finds a path that is another one, or that lies under another one.
func clashingFiles(files map[string]string) (name, other string) {
	type file struct{ name, asFolder string }
	var sorted []file
	for name := range files {
		sorted = append(sorted, file{name, canonicalFile(name) + "/"})
	}
	// All that lies under a path then comes right after it. A walk up each path would cost the square of its length.
	slices.SortFunc(sorted, func(a, b file) int { return cmp.Or(cmp.Compare(a.asFolder, b.asFolder), cmp.Compare(a.name, b.name)) })
	for i := 1; i < len(sorted); i++ {
		if strings.HasPrefix(sorted[i].asFolder, sorted[i-1].asFolder) {
			return sorted[i].name, sorted[i-1].name
		}
	}
	return "", ""
}
