package catalog_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/spec"
)

func TestTheShippedEnvironments(t *testing.T) {
	r := newRig(t)
	var names []string
	for _, e := range must(r.List(t.Context())) {
		equal(t, [2]string{e.Source, e.Error}, [2]string{client.SourceShipped, ""})
		names = append(names, e.Name)
		resolved := r.resolve(e.Name)
		if len(resolved.Dependencies.Pip) > 0 && resolved.Tools.Mise["uv"] == "" || len(resolved.Dependencies.Npm) > 0 && resolved.Tools.Mise["node"] == "" {
			t.Errorf("%s lacks an installer", e.Name)
		}
	}
	equal(t, names, []string{"bare", "go", "host", "node", "polyglot", "python"})
	equal(t, r.resolve("host").Root(), spec.HostBase)

	polyglot := r.resolve("polyglot")
	for _, name := range []string{"python", "node", "go"} {
		part := r.resolve(name)
		equal(t, polyglot.Tools.With(part.Tools), polyglot.Tools)
		for _, wanted := range slices.Concat(part.Dependencies.Pip, part.Dependencies.Npm) {
			equal(t, slices.Contains(slices.Concat(polyglot.Dependencies.Pip, polyglot.Dependencies.Npm), wanted), true)
		}
	}
}

func TestAServiceThatExtendsPython(t *testing.T) {
	r := newRig(t)
	r.write("my-service.yaml", string(must(os.ReadFile("../../spec/testdata/my-service.yaml"))))
	r.write("skills/repo-conventions/SKILL.md", "Be kind.")
	e, python := r.resolve("my-service"), r.resolve("python")

	equal(t, []string{e.Name, e.Extends, e.Base, e.DefaultHarness, e.ModelGateway}, []string{"my-service", "", "ubuntu:24.04", "claude-code", "record"})
	equal(t, e.Tools.Apt, append(python.Tools.Apt, "postgresql-client"))
	equal(t, e.Tools.Mise, map[string]string{"python": "3.12", "uv": python.Tools.Mise["uv"], "go": "1.23"})
	equal(t, e.Dependencies, spec.Dependencies{Pip: []string{"ruff", "pytest"}, Npm: []string{"pnpm"}, Script: spec.Some("curl -fsSL https://example.com/install.sh | bash\n")})
	equal(t, r.skills("my-service"), []string{"repo-conventions: Be kind.", "review"})
	equal(t, []string{e.Model.For("claude-code"), e.Model.For("codex")}, []string{"frontier", "balanced"})
	equal(t, e.AgentConfig.Files, map[string]string{".config/foo/config.toml": "key = 1"})
	equal(t, e.Repo, spec.Repo{URL: "https://github.com/me/my-service.git", Branch: "main", Setup: spec.Some("uv sync"), Bake: spec.Some(false)})
	equal(t, e.MCP["sentry"].Headers["Authorization"], "Bearer ${SENTRY_TOKEN}")
	equal(t, []any{e.Resources.CPUs, e.Resources.MemoryGB, e.WarmPool.Value}, []any{4.0, 8.0, 2})
	equal(t, e.Members, nil)
}

func TestDroppingOneInheritedSkill(t *testing.T) {
	r := newRig(t)
	r.push(r.admin, "name: claude-python\nextends: python\nskills: [skills/repo-conventions, skills/review]", "skills/repo-conventions", "skills/review")
	r.write("a.yaml", `name: python-no-conventions
extends: claude-python
skills_remove: [repo-conventions] # by the skill's name (its `+"`name`"+`, else its directory's)
`)
	equal(t, r.skills("python-no-conventions"), []string{"review: sent skills/review"})
	equal(t, r.resolve("python-no-conventions").SkillsRemove, nil)
}

func TestALaterFolderWinsAndABrokenFileSpoilsOnlyItsName(t *testing.T) {
	r := newRig(t)
	for name, text := range map[string]string{"a.yaml": "name: a\nbase: old", "b.yml": "name: b", "c.yaml": "name: c", "README.md": "[", ".#a.yaml": "[", "kid.yaml": "name: kid\nextends: b"} {
		r.write(name, text)
	}
	for name, text := range map[string]string{"x.json": `{"name": "a", "base": "new"}`, "y.yaml": "name: b\nbse: x", "host.yaml": "[", "d1.yaml": "name: d", "d2.yaml": "name: d"} {
		r.write(filepath.Join(r.Dirs[1], name), text)
	}
	ok(t, syscall.Mkfifo(filepath.Join(r.Dirs[1], "pipe.yaml"), 0o600))
	gone := filepath.Join(t.TempDir(), "gone")
	r.Dirs = append(r.Dirs, gone)

	equal(t, r.resolve("a").Base, "new")
	equal(t, r.resolve("c").Name, "c")
	broken := map[string]string{"b": "y.yaml:2:1", "kid": "extends b, which is broken", "host": "host.yaml", "d": "d1.yaml is also named d", "pipe": "not a regular file"}
	for name, want := range broken {
		fails(t, r.tryResolve(name), fault.Invalid, want)
	}
	fails(t, r.tryResolve("z"), fault.NotFound, "a, b, bare, c, d, go, host")
	fails(t, r.tryResolve("z"), fault.NotFound, gone+" could not be read")

	broken[gone] = "HANGAR_ENV_DIRS"
	for _, e := range must(r.List(t.Context())) {
		if want := broken[e.Name]; (want == "") != (e.Error == "") || !strings.Contains(e.Error, want) {
			t.Errorf("%+v", e)
		}
		delete(broken, e.Name)
	}
	equal(t, len(broken), 0)
}

func TestAnEditIsSeenAtOnceAndAResultIsTheCallers(t *testing.T) {
	r := newRig(t)
	r.write("a.yaml", "name: a\nenv: {A: 1}\nbase: oci:images/a")
	r.resolve("a").Env["A"] = "changed"
	equal(t, r.resolve("a").Env["A"], "1")
	equal(t, r.resolve("a").Base, "oci:"+filepath.Join(r.Dirs[0], "images/a"))
	r.write("a.yaml", "name: a\nenv: {A: 2}")
	equal(t, r.resolve("a").Env["A"], "2")
}

func TestCyclesAndMissingParentsAreNamed(t *testing.T) {
	r := newRig(t)
	for name, parent := range map[string]string{"a": "b", "b": "c", "c": "b", "self": "self", "orphan": "pyton", "below": "orphan", "n0": "bare"} {
		r.write(name+".yaml", fmt.Sprintf("name: %s\nextends: %s", name, parent))
	}
	for i := range 40 {
		r.write(fmt.Sprintf("n%d.yaml", i+1), fmt.Sprintf("name: n%d\nextends: n%d", i+1, i))
	}
	fails(t, r.tryResolve("a"), fault.Invalid, "cycle: a -> b -> c -> b")
	fails(t, r.tryResolve("self"), fault.Invalid, "cycle: self -> self")
	fails(t, r.tryResolve("below"), fault.Invalid, "orphan extends pyton, which does not exist")
	fails(t, r.tryResolve("n40"), fault.Invalid, "more than 32")
	equal(t, r.resolve("n30").Base, "ubuntu:24.04")

	equal(t, must(r.ResolveFile(t.Context(), r.admin, file("name: python\nextends: python"))).Base, "ubuntu:24.04")
	fails(t, r.tryPush(r.admin, "name: bare\nextends: python"), fault.Invalid, "cycle: bare -> python -> bare")
}

func TestAFoldersSkillStaysInTheFolder(t *testing.T) {
	r := newRig(t)
	outside := filepath.Dir(r.write(filepath.Join(t.TempDir(), "SKILL.md"), "private"))
	r.write("leaky/SKILL.md", "x")
	r.write("good/SKILL.md", "x")
	ok(t, os.Symlink(outside, filepath.Join(r.Dirs[0], "linked")))
	ok(t, os.Symlink(filepath.Join(outside, "SKILL.md"), filepath.Join(r.Dirs[0], "leaky/more.md")))
	ok(t, os.Symlink("SKILL.md", filepath.Join(r.Dirs[0], "good/README.md")))

	for _, path := range []string{outside, must(filepath.Rel(r.Dirs[0], outside)), "linked", "leaky", "missing", "good/SKILL.md"} {
		r.write("a.yaml", fmt.Sprintf("name: a\nskills: [{name: s, path: %q}]", path))
		fails(t, r.tryResolve("a"), fault.Invalid, "the skill s of the environment a")
		equal(t, must(r.Show(t.Context(), "a")).Skills, []spec.Skill{{Name: "s", Path: path}})
	}
	r.write("a.yaml", "name: a\nskills: [good/]")
	equal(t, r.skills("a"), []string{"good: x: x"})
}

func TestASentSpecNeverMakesTheServerOpenAFile(t *testing.T) {
	r := newRig(t)
	private := filepath.Dir(r.write("skills/s/SKILL.md", "the server's"))
	r.write("team.yaml", "name: team\nskills: [skills/s]")

	for _, path := range []string{private, "skills/s"} {
		text := fmt.Sprintf("name: mine\nextends: team\nskills: [%q]", path)
		fails(t, errorOf(r.ResolveFile(t.Context(), r.ann, file(text))), fault.Invalid, "was not sent")
		fails(t, r.tryPush(r.ann, text), fault.Invalid, "was not sent")
		r.push(r.ann, text, path)
		equal(t, r.skills("mine"), []string{"s: sent " + path})
	}
	for _, url := range []string{private, "file://" + private, "./s", "http://a.test/s", "git://a.test/s", "ext::s"} {
		fails(t, r.tryPush(r.ann, fmt.Sprintf("name: mine\nskills: [{name: s, git: %q}]", url)), fault.Blocked, "https or ssh")
	}
	fails(t, r.tryPush(r.ann, "name: mine\nbase: oci:"+private), fault.Blocked, "only an admin may set base")
	fails(t, r.tryPush(r.admin, "name: mine\nbase: oci:images/a"), fault.Invalid, "relative path")
}

func BenchmarkResolve(b *testing.B) {
	r := newRig(b)
	for b.Loop() {
		r.resolve("polyglot")
	}
}
