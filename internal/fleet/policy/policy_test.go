package policy

import (
	"strings"
	"testing"

	"github.com/hangar/hangar/internal/fault"
)

func TestEachRepoHasOneName(t *testing.T) {
	for name, spellings := range map[string][]string{
		"https://github.com/acme/shop": {
			"acme/shop", "Acme/Shop.git", "github.com/acme/shop", "https://ann:pw@GitHub.com:443/Acme/Shop.git/",
			"git@github.com:acme/shop.git", "org-1@github.com:acme/shop", "ssh://git@github.com:22/acme/shop", "git+ssh://github.com/acme/shop/",
		},
		"http://github.com/acme/shop":    {"http://github.com:80/acme/shop.git"},
		"http://git.test:443/team/app":   nil,
		"https://git.test/team/app":      {"git@GIT.test:team/app.git", "git.test:team/app", "ssh://ann@git.test/team/app", "https://git.test/team/app/.git"},
		"https://git.test/Team/App":      {"git@git.test:Team/App"},
		"https://git.test:2222/team/app": nil,
		"ssh://git.test:2222/team/app":   {"ssh://git@git.test:2222/team/app.git"},
		"ann@git.test:app":               {"ann@git.test:app.git/"},
		"ssh://ann@git.test/~/app":       {"ssh://ann@git.test:22/~/app.git"},
		"https://git.test/app.git.git":   nil,
		"https://git.test/a/../team/app": nil,
		"https://git.test/my%20app":      {"git@git.test:my app"},
		"https://[2001:db8::1]/team/app": {"git@[2001:db8::1]:team/app"},
		"/home/Ann/my shop.git":          nil,
	} {
		for _, spelling := range append(spellings, name) {
			if got, err := Identify(spelling); got != name || err != nil {
				t.Errorf("%s is %q, %v; want %s", spelling, got, err, name)
			}
		}
	}
}

func TestWhatIsNoRepoIsRefusedWithoutBeingRepeated(t *testing.T) {
	for _, text := range []string{"", "shop", "./shop", "https://git.test", "https://ann:hunter2@git.test/app?x", "ftp://ann:hunter2@git.test/app"} {
		if _, err := Identify(text); fault.KindOf(err) != fault.Invalid || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestMayExtend(t *testing.T) {
	some, all := Policy{AllowExtends: []string{"node"}}, Policy{AllowExtends: []string{AnyEnvironment}}
	if (Policy{}).MayExtend("node") || some.MayExtend("go") || !some.MayExtend("node") || !all.MayExtend("go") {
		t.Error("the wrong environments are allowed")
	}
}
