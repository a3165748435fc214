package spec

import (
	"slices"
	"strings"

	"github.com/hangar/hangar/internal/fault"
)

// presets holds each registry's domains with the hosts that it redirects to. All but
// github make up the preset "packages".
var presets = []struct{ name, hosts string }{
	{"debian", "*.debian.org"},
	{"ubuntu", "archive.ubuntu.com *.archive.ubuntu.com security.ubuntu.com ports.ubuntu.com"},
	{"alpine", "dl-cdn.alpinelinux.org"},
	{"npm", "*.npmjs.org *.yarnpkg.com"},
	{"pypi", "pypi.org pypi.python.org files.pythonhosted.org"},
	{"go", "*.golang.org storage.googleapis.com"},
	{"crates", "crates.io index.crates.io static.crates.io"},
	{"maven", "repo.maven.apache.org repo1.maven.org plugins.gradle.org plugins-artifacts.gradle.org services.gradle.org"},
	{"rubygems", "rubygems.org index.rubygems.org"},
	{"conda", "*.anaconda.org repo.anaconda.com binstar-cio-packages-prod.s3.amazonaws.com"},
	{"mise", `mise.run mise.jdx.dev mise-versions.jdx.dev mise-java.jdx.dev nodejs.org go.dev dl.google.com
		www.python.org static.rust-lang.org sh.rustup.rs cache.ruby-lang.org`},
	{"github", `github.com api.github.com codeload.github.com raw.githubusercontent.com objects.githubusercontent.com
		release-assets.githubusercontent.com media.githubusercontent.com lfs.github.com github-cloud.githubusercontent.com`},
}

// PresetRules returns the rules of a preset, or nil if there is none of that name.
func PresetRules(name string) []Rule {
	var rules []Rule
	for _, preset := range presets {
		if preset.name == name || name == "packages" && preset.name != "github" {
			for host := range strings.FieldsSeq(preset.hosts) {
				rules = append(rules, Rule{Host: host})
			}
		}
	}
	return rules
}

func presetNames() []string {
	names := []string{"packages"}
	for _, preset := range presets {
		names = append(names, preset.name)
	}
	return names
}

func checkPreset(name string) error {
	if names := presetNames(); !slices.Contains(names, name) {
		return fault.Invalid.Errorf("unknown preset %s", quote(name)).Hint("%s", didYouMean(name, names))
	}
	return nil
}

// SharedStorage says whether the rule admits a storage service in which anyone
// can own a bucket, so that a sandbox could upload to a stranger's.
func (r Rule) SharedStorage() bool {
	// A wildcard must be able to match the made-up owner, which no exact rule does.
	return slices.ContainsFunc([]string{
		"storage.googleapis.com", "anyone.storage.googleapis.com", "s3.amazonaws.com", "anyone.s3.amazonaws.com",
		"anyone.blob.core.windows.net", "anyone.r2.cloudflarestorage.com",
	}, r.MatchesHost)
}
