package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/hangar/hangar/client"
)

// site serves a git remote with one branch, named after the host that was asked
// for, and redirects mod.test to blob.test.
func site(t *testing.T) (address string) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Host == "mod.test":
			http.Redirect(w, r, "http://blob.test"+r.URL.RequestURI(), http.StatusFound)
		case strings.HasSuffix(r.URL.Path, "/HEAD"):
			http.NotFound(w, r)
		default:
			fmt.Fprintf(w, "%s\trefs/heads/%s\n", strings.Repeat("1", 40), r.Host)
		}
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func TestOnlyListedHostsAreReached(t *testing.T) {
	to := ":80=" + site(t)
	u := newUser(t).repo("app", "install: git ls-remote http://mod.test/big")

	u.fails(1, args("up", "--allow", "MOD.test"+to), "Failed at install", "Refused hosts", "blob.test:80", "hangar sb allow app")
	contains(t, u.inside("app", "cat ~/.hangar/egress-refusals.log"), "blob.test")
	contains(t, u.sh("cat "+u.data+"/server.log"), `"host":"blob.test"`)
	equal(t, u.try("sb", "egress", "app", "blob.test:80").status, 3)

	u.run("sb", "allow", "app", "blob.test"+to)
	contains(t, u.run("sb", "egress", "app", "blob.test:80"), "allowed by blob.test"+to)
	sandbox := report[client.Sandbox](u, "sb", "retry", "app")
	equal(t, len(sandbox.Info.EgressRefusals), 0)
	contains(t, u.run("sb", "egress", "app"), "preset github", "shared storage")

	// bash knows nothing of proxies.
	const direct = `exec 3<>/dev/tcp/%s/80; printf 'GET / HTTP/1.0\r\nHost: %s\r\n\r\n' >&3; cat <&3`
	contains(t, u.inside("app", fmt.Sprintf(direct, "blob.test", "blob.test")), "refs/heads/blob.test")
	contains(t, u.inside("app", fmt.Sprintf(direct, "blob.test", "other.test")), "403")
	u.fails(1, args("sb", "exec", "app", "--", "bash", "-ec", fmt.Sprintf(direct, "unlisted.test", "blob.test")))
	contains(t, u.run("sb", "get", "app"), "unlisted.test")

	own := strings.TrimPrefix(report[client.Status](u, "status").URL, "http://")
	u.run("sb", "allow", "app", "self.test:80="+own)
	u.fails(128, args("sb", "exec", "app", "--", "git", "ls-remote", "http://self.test/"), "403")

	u.kill()
	contains(t, u.inside("app", "git ls-remote http://mod.test/big"), "refs/heads/blob.test")
}

func TestTheModeNoneTakesNoRules(t *testing.T) {
	u := newUser(t)
	u.run("sb", "create", u.write("closed.yaml", "name: closed\nbase: host\negress: none\n"), "--wait")
	u.fails(3, args("sb", "allow", "closed", "a.test"), "mode is none")
	equal(t, u.try("sb", "egress", "closed", "github.com").status, 3)
}
