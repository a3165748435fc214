package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/spec"
)

func (u *user) environmentNamed(name string) client.Environment {
	u.t.Helper()
	for _, e := range report[[]client.Environment](u, "env", "list") {
		if e.Name == name {
			return e
		}
	}
	return client.Environment{}
}

func TestSavingShowingAndRemovingEnvironments(t *testing.T) {
	u := newUser(t)
	sample, err := os.ReadFile("../internal/spec/testdata/my-service.yaml")
	u.must(err)
	service := u.write("specs/my-service.yaml", string(sample))
	merged := report[spec.Environment](u, "env", "show", service)
	equal(t, merged.Base, "ubuntu:24.04")
	equal(t, merged.Model.For("codex"), "balanced")

	contains(t, u.run("env", "show", u.write("s.yaml", "name: s\ninstall: a && b > c"), "--json"), "a && b > c")

	// What show prints is a spec too.
	flat := u.write("flat.yaml", u.run("env", "show", service))
	equal(t, u.run("env", "show", flat, "--json"), u.run("env", "show", service, "--json"))

	team := u.write("specs/team.yaml", "name: team\nextends: python\nskills: [skills/conventions, {git: 'org/skills#review'}]")
	u.fails(2, args("env", "push", team), "the skill conventions", "starts from the spec's own")
	u.write("specs/skills/conventions/SKILL.md", "Be kind.")
	u.write("specs/skills/conventions/empty", "")
	contains(t, u.run("env", "push", team), "Saved team")
	u.fails(2, args("env", "push", u.write("lean.yaml", "name: lean\nextends: team\nskills_remove: [convention]")), "conventions, review")
	u.run("env", "push", u.write("lean.yaml", "name: lean\nextends: team\nskills_remove: [review]"))
	u.run("env", "clone", "lean", "copy")

	u.run("down")
	equal(t, u.environmentNamed("copy").Extends, "team")
	skills := report[spec.Environment](u, "env", "show", "copy").Skills
	equal(t, len(skills), 1)
	equal(t, len(skills[0].Files), 0)
	contains(t, u.run("env", "list"), "polyglot", "saved by admin")

	u.fails(2, args("env", "rm", "team"), "extended by copy, lean")
	u.fails(2, args("env", "rm", "python"), "ships with hangar")
	u.fails(2, args("env", "show", ".."), "not a name")
	for _, name := range []string{"copy", "lean", "team"} {
		u.run("env", "rm", name)
	}
	u.fails(2, args("env", "show", "team"), "the known ones are: bare")
}

func TestASandboxGetsWhatItsEnvironmentInherits(t *testing.T) {
	dir := t.TempDir()
	u := newUser(t, "HANGAR_ENV_DIRS="+dir)
	u.in(dir).write("team.yaml", "name: team\nextends: host\nenv: {A: team, B: team, C: team}")
	u.in(dir).write("bad.yaml", "name: bad\nextends: nobody")
	u.run("env", "push", u.write("saved.yaml", "name: saved\nextends: team\nenv: {B: saved}"))
	u.run("sb", "create", u.write("once.yaml", "name: once\nextends: saved\nenv: {C: null}"), "--name", "box", "--wait")
	equal(t, u.inside("box", `echo "$A $B ${C-unset}"`), "team saved unset")

	contains(t, u.run("env", "list"), "bad is broken", "extends nobody")
	contains(t, u.try("doctor", "--json").stdout, "extends nobody")
	u.fails(2, args("sb", "create", "bad"), "bad extends nobody, which does not exist")
}

func TestPathsInASpecStartFromItsFolder(t *testing.T) {
	u := newUser(t)
	u.run("env", "push", u.write("specs/a.yaml", "name: a\nbase: oci:images/a"))
	equal(t, report[spec.Environment](u, "env", "show", "a").Base, "oci:"+filepath.Join(u.home, "specs/images/a"))

	u.write("private/key", "secret")
	u.write("shared/SKILL.md", "x")
	u.write("specs/leaky/SKILL.md", "x")
	u.sh("ln -s ../private specs/linked; ln -s ../../private/key specs/leaky/key")
	for path, want := range map[string]string{"../private": "no SKILL.md", "linked": "no SKILL.md", ".": "no SKILL.md", "leaky": "no link that leads out"} {
		u.fails(2, args("env", "push", u.write("specs/b.yaml", "name: b\nskills: [{name: s, path: "+path+"}]")), want)
	}
	u.run("env", "push", u.write("specs/b.yaml", "name: b\nskills: [../shared]"))

	u.write("shared/big", strings.Repeat("x", spec.MaxSkillBytes-1))
	u.run("env", "push", "specs/b.yaml")
	u.write("shared/more", "x")
	u.fails(2, args("env", "push", "specs/b.yaml"), "8 MiB")
}

func TestAMembersEnvironments(t *testing.T) {
	admin := newUser(t)
	ann, bob := admin.member("ann"), admin.member("bob")
	ann.run("env", "push", ann.write("a.yaml", "name: anns\nextends: python\ntools: {apt: [jq]}"))
	ann.fails(3, args("env", "push", ann.write("a.yaml", "name: anns\nextends: python\negress: null\nsudo: false")), "only an admin may set egress, sudo")
	ann.fails(3, args("env", "push", ann.write("a.yaml", "name: python")), "the server's own")
	ann.fails(3, args("env", "migrate-merge", "--dry-run"), "for admins")

	bob.fails(3, args("env", "rm", "anns"), "is ann's")
	bob.run("env", "clone", "anns", "bobs")
	equal(t, admin.environmentNamed("bobs").Owner, "bob")
	admin.run("env", "rm", "anns")
}

func TestMigrateMergeKeepsAppendedLists(t *testing.T) {
	u := newUser(t)
	u.run("env", "push", u.write("a.yaml", "name: a\nlockfiles: [a.lock]"))
	u.run("env", "push", u.write("b.yaml", "name: b\nextends: a\nlockfiles: [b.lock]"))
	lockfiles := func() string { return strings.Join(report[spec.Environment](u, "env", "show", "b").Lockfiles, " ") }

	contains(t, u.run("env", "migrate-merge", "--dry-run"), "b would keep", `["a.lock","b.lock"]`)
	equal(t, lockfiles(), "b.lock")
	equal(t, report[[]client.MergeMigration](u, "env", "migrate-merge")[0].Name, "b")
	equal(t, lockfiles(), "a.lock b.lock")
	equal(t, u.run("env", "migrate-merge", "--json"), "[]")
}
