package build

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/fleet/intake"
	"github.com/hangar/hangar/internal/plain"
	"github.com/hangar/hangar/internal/store"
)

// lockfiles are the files, in any folder, that say what an install fetches.
var lockfiles = strings.Fields(`
	package.json package-lock.json npm-shrinkwrap.json yarn.lock pnpm-lock.yaml pnpm-workspace.yaml bun.lock bun.lockb
	deno.json deno.lock .npmrc .yarnrc .yarnrc.yml
	pyproject.toml uv.lock poetry.lock pdm.lock Pipfile Pipfile.lock setup.py setup.cfg pixi.toml pixi.lock
	go.mod go.sum go.work go.work.sum Cargo.toml Cargo.lock rust-toolchain rust-toolchain.toml
	Gemfile Gemfile.lock composer.json composer.lock mix.exs mix.lock pubspec.yaml pubspec.lock Package.swift Package.resolved
	pom.xml build.gradle build.gradle.kts settings.gradle settings.gradle.kts gradle.lockfile libs.versions.toml gradle-wrapper.properties
	packages.lock.json Directory.Packages.props
	.gitmodules .tool-versions mise.toml .mise.toml .nvmrc .node-version .python-version .ruby-version`)

var lockfilePatterns = []string{"requirements*.txt", "*-requirements.txt", "constraints*.txt", "*.gemspec", "*.csproj"}

func isLockfile(name string, globs []string) bool {
	matches := func(name string) func(string) bool {
		return func(glob string) bool { return doublestar.MatchUnvalidated(glob, name) }
	}
	// A glob that names a folder takes all that is in it.
	listed := func(glob string) bool { return matches(name)(path.Clean(glob)) || matches(name)(path.Join(glob, "**")) }
	base := path.Base(name)
	return slices.Contains(lockfiles, base) || slices.ContainsFunc(lockfilePatterns, matches(base)) ||
		path.Base(path.Dir(name)) == "requirements" && path.Ext(name) == ".txt" || slices.ContainsFunc(globs, listed)
}

// need is a ticket with its place among builds.
type need struct {
	intake.Ticket
	line   store.Line
	config client.BuildConfig
	key    string
}

func (b *Builder) need(ctx context.Context, t intake.Ticket) (need, error) {
	n := need{Ticket: t, line: store.Line{Repo: t.Repo, Environment: t.Plan.Environment, Provider: t.Plan.Provider}}
	// An environment's name can pass from a member to an admin, who must not inherit what the member built.
	if t.Source.Uploaded || t.Plan.OneOff || !t.Plan.Trusted {
		n.line.OwnerID = t.Owner.ID
	}
	if !t.Source.Uploaded && !t.Source.Partial {
		b.readers.Store(reader{t.Owner.ID, t.Repo}, true)
	}
	runtime := t.Plan.Runtime
	entries, err := b.Checkouts.Entries(ctx, t.ID, func(name string) bool { return isLockfile(name, runtime.Lockfiles) })
	n.config = client.BuildConfig{
		Install: runtime.Install.Value, Env: runtime.Env, Lockfiles: map[string]string{},
		BuildSecrets: slices.Sorted(maps.Keys(t.Plan.BuildSecrets)),
	}
	for name, entry := range entries {
		n.config.Lockfiles[name] = entry.ID
	}
	n.key = digest(n.config, t.Plan.BuildSecrets, t.Source.Dir)
	return n, err
}

// buildable reports whether the checkout may enter its line.
func (n need) buildable() bool { return (n.Source.Default || n.Source.Uploaded) && !n.Source.Partial }

func digest(values ...any) string {
	sum := sha256.New()
	_ = json.NewEncoder(sum).Encode(values) // all are plain data
	return hex.EncodeToString(sum.Sum(nil)[:16])
}

// changeFrom says, for a person, what has moved the key since an earlier build.
func (n need) changeFrom(old *record, image string) string {
	var changed []string
	for what, differs := range map[string]bool{
		"the image":         image != "" && old.Image != image,
		"install":           old.Config.Install != n.config.Install,
		"env":               !maps.Equal(old.Config.Env, n.config.Env),
		"the build secrets": !slices.Equal(old.Config.BuildSecrets, n.config.BuildSecrets),
	} {
		if differs {
			changed = append(changed, what)
		}
	}
	for _, files := range []map[string]string{old.Config.Lockfiles, n.config.Lockfiles} {
		for name := range files {
			if old.Config.Lockfiles[name] != n.config.Lockfiles[name] {
				changed = append(changed, plain.Line(name))
			}
		}
	}
	slices.Sort(changed)
	switch changed = slices.Compact(changed); {
	case len(changed) == 0:
		return "the build's settings changed"
	case len(changed) > 3:
		return strings.Join(changed[:3], ", ") + " and more changed"
	}
	return strings.Join(changed, ", ") + " changed"
}
