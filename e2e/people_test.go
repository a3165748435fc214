package e2e

import (
	"bufio"
	"context"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/hangar/hangar/client"
)

// logIn runs `hangar login` with input on its standard input.
func (u *user) logIn(url, input string) result {
	u.t.Helper()
	command := u.hangar("login", url)
	command.Stdin = strings.NewReader(input)
	return u.finish(command)
}

func (u *user) whoami() string { return report[client.Person](u, "whoami").Name }

func TestPeople(t *testing.T) {
	owner := newUser(t, "HANGAR_MEMBER_HOST=true", "HANGAR_PERSON_MAX_SANDBOXES=2")
	server := report[client.Status](owner, "status").URL

	t.Run("a token on standard input logs in, and goes to no other server", func(t *testing.T) {
		admin, laptop := owner.during(t), anotherUser(t)
		admin.run("person", "add", "ann")
		token := report[client.Token](admin, "token", "create", "laptop", "--person", "ann")
		for input, status := range map[string]int{"hgr_wrong\n": 3, "\n": 2, "two words": 2} {
			equal(t, laptop.logIn(server, input).status, status)
		}
		contains(t, laptop.logIn(server+"/", token.Token+"\r\n").stdout, "Logged in to "+server+" as ann")
		equal(t, laptop.sh("stat -c %a .hangar/login.json"), "600")
		equal(t, laptop.whoami(), "ann")
		equal(t, laptop.with("HANGAR_URL="+server).whoami(), "ann")
		equal(t, laptop.with("HANGAR_TOKEN="+admin.sh("cat .hangar/bootstrap-token")).whoami(), "admin")
		laptop.fails(0, args("down"), "own server")
		laptop.fails(3, args("audit"), "for admins")

		var shown atomic.Value
		other := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { shown.Store(r.Header.Get("Authorization")) }))
		defer other.Close()
		laptop.with("HANGAR_URL=" + other.URL).try("whoami")
		equal(t, shown.Load(), "Bearer")

		admin.notInDataFolder(token.Token)
		admin.fails(2, args("token", "revoke", token.Token), "not its id")
		admin.run("token", "revoke", token.ID)
		laptop.fails(3, args("sb", "ls"), "hangar login")
		contains(t, laptop.run("logout"), "Logged out")
		admin.audited("admin person.add ann", "admin token.create ann", "admin token.revoke ann", " refused GET /api/sandboxes", "ann refused GET /api/audit")
	})

	t.Run("a new person gets in by a link, and logs in by a code", func(t *testing.T) {
		admin, laptop := owner.during(t), anotherUser(t)
		admin.run("person", "add", "bea")
		admin.fails(2, args("ui", "--person", ""), "--person is empty")
		admin.fails(2, args("token", "create", "hers", "--person", ""), "--person is empty")
		link, err := url.Parse(admin.run("ui", "--person", "bea"))
		admin.must(err)
		jar, _ := cookiejar.New(nil)
		browser := &http.Client{Jar: jar, Transport: &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) {
			return net.Dial("tcp", strings.TrimPrefix(server, "http://")) // only browsers resolve names under localhost
		}}}
		click := func(page string) {
			target, err := link.Parse(page)
			admin.must(err)
			response, err := browser.PostForm(target.String(), target.Query())
			admin.must(err)
			admin.must(response.Body.Close())
		}
		click(link.String())

		login := laptop.hangar("login", server)
		pipe, err := login.StderrPipe()
		admin.must(err)
		admin.must(login.Start())
		click(regexp.MustCompile(`/signin/\S+`).FindString(laptop.await(bufio.NewReader(pipe), "--with-token")))
		admin.must(login.Wait())
		equal(t, laptop.whoami(), "bea")
		contains(t, admin.run("token", "ls"), "bea")
		laptop.run("logout")
		equal(t, strings.Contains(admin.run("token", "ls"), "bea"), false)
	})

	t.Run("caps hold against a race, and for forks", func(t *testing.T) {
		admin := owner.during(t)
		cy := admin.member("cy")
		var made atomic.Int32
		var all sync.WaitGroup
		for range 6 {
			all.Go(func() {
				if r := cy.try("sb", "create", "host"); r.status == 0 {
					made.Add(1)
				} else {
					contains(t, r.String(), "status 3", "cy would have 3 sandboxes, and their cap is 2")
				}
			})
		}
		all.Wait()
		equal(t, made.Load(), 2)
		cy.fails(3, args("sb", "fork", "host"), "their cap is 2")
		admin.run("person", "set", "cy", "--max-sandboxes", "9", "--max-cpus", "5")
		cy.fails(3, args("sb", "create", "host"), "6 CPUs", "--max-cpus")
		admin.run("person", "set", "cy", "--max-cpus", "0", "--max-memory-gb", "8")
		cy.fails(3, args("sb", "create", "host"), "12 GiB")
		cy.run("sb", "rm", "host", "host-2")
		cy.run("sb", "create", "host")
	})

	t.Run("a member uses only the repos on their list", func(t *testing.T) {
		admin := owner.during(t)
		host := httptest.NewTLSServer(http.NotFoundHandler())
		defer host.Close()
		address := host.Listener.Addr().String()
		acme, rival := "https://"+address+"/acme/", "https://"+address+"/rival/app"
		dee := admin.member("dee").repo("app", "")
		dee.sh("git remote add origin " + rival)
		admin.fails(2, args("person", "set", "dee"), "at least one")
		admin.fails(2, args("person", "set", "dee", "--repo", ""), "names no repos")
		contains(t, admin.run("person", "set", "dee", "--repo", acme+"*"), acme+"*")
		for _, command := range []string{"up", "env build-repo"} {
			for _, repo := range []string{".", rival, acme + "../rival/app"} {
				dee.fails(3, append(strings.Fields(command), repo), "dee may not use")
			}
		}
		dee.fails(3, args("up", acme+"app"), "leads to a loopback") // past the list, to the address check
		dee.fails(3, args("sb", "create", dee.in(dee.home).write("spy.yaml", "name: spy\nextends: host\nskills: [{git: '"+rival+"'}]\n")), "dee may not use")

		admin.run("person", "set", "dee", "--repo", "uploads")
		dee.up()
		dee.refusedInside("app", "git ls-remote http://127.0.0.1:14129/git/"+address+"/rival/app", "neither this sandbox's repo")
		admin.run("person", "set", "dee", "--repo", "acme/shop")
		dee.fails(3, args("sb", "fork", "app"), "dee may not use uploads")
		admin.run("person", "set", "dee", "--repo", "any")
		equal(t, len(report[client.Person](dee, "whoami").Repos), 0)
	})

	t.Run("HANGAR_TOKEN holds on one's own server too", func(t *testing.T) {
		admin := owner.during(t)
		token := report[client.Token](admin, "token", "create", "agent", "--scope", "user")
		agent := admin.with("HANGAR_TOKEN=" + token.Token)
		equal(t, report[client.Person](agent, "whoami").TokenID, token.ID)
		agent.fails(3, args("audit"), "for admins")

		agent.run("ssh-config")
		admin.run("token", "revoke", token.ID)
		admin.fails(3, args("ssh-proxy", "--data-dir", admin.data, "app.hangar"), "not valid")
		contains(t, admin.run("ssh-config", "--undo"), "ssh/token")
	})

	t.Run("removing a person keeps their work", func(t *testing.T) {
		admin := owner.during(t)
		eve := admin.member("eve").repo("work", "")
		admin.storeCred("npm", "the team's", "--kind", "generic", "--team")
		admin.run("cred", "grant", "npm", "eve")
		eve.storeCred("hers", "her own", "--kind", "generic")
		contains(t, eve.run("whoami"), "npm")
		box := eve.up()
		eve.inside("work", "echo unsaved > notes")

		admin.repo("own", "").up()
		admin.fails(2, args("person", "rm", "admin"), "always an admin")
		admin.run("sb", "rm", "own")
		admin.fails(2, args("person", "rm", "eve"), "still has sandboxes", "--force")
		contains(t, admin.run("person", "rm", "eve", "--force"), "sb pull "+box.ID)
		eve.fails(3, args("sb", "ls"), "not valid")
		contains(t, admin.run("sb", "diff", box.ID), "+unsaved")
		admin.audited("eve sandbox.create "+box.ID, "admin person.remove eve")

		again := admin.member("eve")
		equal(t, again.creds(), "")
		again.fails(2, args("sb", "diff", box.ID), "there is no sandbox")
	})

	t.Run("the audit log's table is only text", func(t *testing.T) {
		admin := owner.during(t)
		admin.member("fay").try("person", "rm", "x\x1b]0;title\a\ny\t"+strings.Repeat("z", 5000))
		table := admin.run("audit", "--actor", "fay")
		contains(t, table, "127.0.0.1", "refused", "DELETE /api/people/x y z")
		if strings.Count(table, "\n") != 1 || strings.Contains(table, "title") || len(table) > 500 {
			t.Errorf("%q", table)
		}
	})

	t.Run("ui opens a browser", func(t *testing.T) {
		admin := owner.during(t)
		opener, opened := admin.write("opener", "#!/bin/sh\necho \"$1\" > \"$0.url\"\n"), filepath.Join(admin.home, "opener.url")
		admin.must(os.Chmod(opener, 0o755))
		equal(t, admin.with("BROWSER="+opener).run("ui"), "")
		admin.eventually("the browser has the link", func() bool {
			link, _ := os.ReadFile(opened)
			return strings.Contains(string(link), "/signin/link?pass=")
		})
	})
}

func TestAForeignHostAndACrossSitePostAreAudited(t *testing.T) {
	u := newUser(t)
	server := report[client.Status](u, "status").URL
	dashboard, _, _ := strings.Cut(strings.TrimPrefix(u.run("ui", "--print"), "http://"), "/")
	for host, status := range map[string]int{"stranger.test": http.StatusMisdirectedRequest, dashboard: http.StatusForbidden} {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, server+"/sandboxes", nil)
		u.must(err)
		request.Host = host
		request.Header.Set("Sec-Fetch-Site", "cross-site")
		response, err := http.DefaultClient.Do(request)
		u.must(err)
		u.must(response.Body.Close())
		equal(t, response.StatusCode, status)
	}
	contains(t, u.run("audit", "--action", "refused"), "127.0.0.1", `"stranger.test"`, "another site's page")
}
