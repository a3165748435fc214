package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hangar/hangar/client"
)

// policy runs a `hangar repo` command, and returns the fields of the policy that it prints.
func (u *user) policy(args ...string) string {
	u.t.Helper()
	p := report[client.RepoPolicy](u, append([]string{"repo"}, args...)...)
	return fmt.Sprintf("%q %v %v %q %v %v", p.Environment, p.EgressAllow, p.BuildSecrets, p.Heavy, p.AllowExtends, p.AllowTools)
}

const noPolicy = `"" [] map[] "" [] false`

func TestAPolicyChangesOnlyWhereItIsNamed(t *testing.T) {
	u := newUser(t)
	u.storeCred("npm", "value")
	equal(t, u.policy("get", "acme/shop"), noPolicy)
	equal(t, u.policy("set", "acme/shop", "--env", "host", "--egress-allow", "https://B.test/", "--build-secret", "A=npm", "--allow-tools"),
		`"host" [b.test] map[A:npm] "" [] true`)
	const whole = `"host" [a.test:5432 b.test] map[A:npm B:npm] "allow" [* host] true`
	equal(t, u.policy("set", "git@github.com:Acme/shop.git", "--egress-allow", "a.test:5432", "--egress-allow", "b.test",
		"--build-secret", "B=npm", "--heavy", "allow", "--allow-extends", "*", "--allow-extends", "host"), whole)
	equal(t, u.policy("get", "http://github.com/acme/shop"), noPolicy)
	contains(t, u.run("repo", "list"), "https://github.com/acme/shop", "A=npm, B=npm", "a.test:5432, b.test")

	for flag, words := range map[string]string{
		"--env=nope": "nope", "--env=": "environment", "--allow-extends=nope": "nope", "--heavy=yes": "on, allow or deny",
		"--egress-allow=*": "not a rule", "--build-secret=C=gone": "no credential named gone", "--build-secret=npm": "ID=CRED", "--build-secret=a b=npm": "id",
	} {
		u.fails(2, args("repo", "set", "acme/shop", "--egress-allow", "c.test", flag), words)
	}
	u.fails(2, args("repo", "set", "acme/shop"), "nothing to set")
	u.fails(2, args("repo", "set", "ftp://git.test/app", "--allow-tools"), "ftp")
	u.fails(2, args("repo", "unset", "acme/shop", "env", "colour"), "no field")
	u.fails(2, args("repo", "unset", "acme/shop", "env", "build-secret=C"), `no "C"`)
	u.run("down")
	equal(t, u.policy("get", "https://github.com/acme/shop/"), whole)

	contains(t, u.try("cred", "rm", "npm").stderr, "https://github.com/acme/shop still maps the build secret A", "build-secret=B")
	equal(t, u.policy("unset", "acme/shop", "environment", "egress-allow=B.test", "build-secret=A", "allow-extends=*"),
		`"" [a.test:5432] map[B:npm] "allow" [host] true`)
	equal(t, u.policy("set", "acme/shop", "--allow-tools=false"), `"" [a.test:5432] map[B:npm] "allow" [host] false`)
	equal(t, u.policy("unset", "acme/shop", "build_secrets", "egress-allow", "heavy", "allow-tools"), `"" [] map[] "" [host] false`)
	equal(t, u.policy("unset", "acme/shop"), noPolicy)
	equal(t, u.run("repo", "list", "--json"), "[]")
	u.fails(2, args("repo", "unset", "acme/shop"), "has no policy")
}

func TestAPathIsNamedAsItsUploadIs(t *testing.T) {
	u := newUser(t)
	app := u.repo("my app", "")
	deep := u.in(filepath.Dir(app.write("src/deep/file", "")))
	u.sh(`ln -s "my app" link; mkdir plain`)
	uploaded := report[client.Sandbox](deep, "sb", "create", "host", "--repo", ".").Repo

	equal(t, report[client.RepoPolicy](deep, "repo", "set", ".", "--heavy", "deny").Repo, uploaded)
	const denied = `"" [] map[] "deny" [] false`
	for _, typed := range []string{"my app/", "my app/src", "link", "file://" + strings.ReplaceAll(app.dir, " ", "%20")} {
		equal(t, u.policy("get", typed), denied)
	}
	u.fails(2, args("repo", "set", "plain", "--heavy", "on"), "not in a git repo")
	contains(t, u.try("repo", "set", "typo", "--heavy", "on").stderr, "there is no folder")

	app.sh("rm -rf .git")
	equal(t, u.policy("get", uploaded), denied)
	u.sh(`rm -rf "my app"`)
	equal(t, u.policy("get", "my app"), denied)
	equal(t, u.policy("unset", "my app"), noPolicy)
}

func TestAMemberMayOnlyReadPolicies(t *testing.T) {
	admin := newUser(t)
	admin.storeCred("npm", "the team's", "--team")
	set := admin.policy("set", "acme/shop", "--build-secret", "TOKEN=npm")
	ann := admin.member("ann")

	ann.fails(3, args("repo", "set", "acme/shop", "--allow-tools"), "for admins")
	ann.fails(3, args("repo", "unset", "acme/shop"), "for admins")
	equal(t, ann.policy("get", "acme/shop"), set)
	equal(t, len(report[[]client.RepoPolicy](ann, "repo", "list")), 1)

	ann.storeCred("hers", "ann's")
	admin.fails(2, args("repo", "set", "acme/shop", "--build-secret", "TOKEN=hers"), "no credential named hers")
	ann.storeCred("npm", "ann's")
	equal(t, ann.try("cred", "rm", "npm"), result{stdout: "Removed npm.\n"})
	admin.audited("admin repo.set https://github.com/acme/shop", "ann refused PATCH /api/repo-policy")
}
