package e2e

import (
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/git/gittest"
)

func (u *user) builds(repo string) []client.Build {
	u.t.Helper()
	return report[[]client.Build](u, "env", "builds", repo)
}

// history is a repo's builds in short, newest first: "2 failed, 1 succeeded active".
func (u *user) history(repo string) string {
	u.t.Helper()
	var all []string
	for _, b := range u.builds(repo) {
		all = append(all, fmt.Sprint(b.Version, " ", b.State, map[bool]string{true: " active"}[b.Active], map[bool]string{true: " pinned"}[b.Pinned]))
	}
	return strings.Join(all, ", ")
}

func (u *user) awaitHistory(repo, want string) {
	u.t.Helper()
	u.eventually("the builds are "+want, func() bool { return u.history(repo) == want })
}

func (u *user) commit(repoFile, script string) {
	u.t.Helper()
	if repoFile != "" {
		u.write(".hangar/environment.yaml", repoFile)
	}
	u.sh(script + "\ngit add -A; git commit -qm change")
}

// origin says where a sandbox came from, and whether it ran install itself.
func origin(s client.Sandbox) string {
	text := s.StartedFrom
	if s.EnvBuild != nil && s.EnvBuild.ID != "" {
		text += fmt.Sprint(" ", s.EnvBuild.Version)
	}
	for _, step := range s.Steps {
		if step.Name == "install" {
			text += " and install"
		}
	}
	return text
}

// served returns the URL at which the repo in the user's folder can be fetched.
func (u *user) served() string {
	server := httptest.NewServer(gittest.Handler(u.t, filepath.Dir(u.dir)))
	u.t.Cleanup(server.Close)
	return server.URL + "/" + filepath.Base(u.dir)
}

// work returns a sandbox's diff. It first runs a command, as one in which nothing has run is not looked at.
func (u *user) work(sandbox string) string {
	u.t.Helper()
	u.inside(sandbox, "true")
	return u.run("sb", "diff", sandbox)
}

func TestOnlyAMovedKeyRebuilds(t *testing.T) {
	const install = "install: echo $RANDOM$RANDOM > ~/run; cp web/package-lock.json seen\nlockfiles: ['*.deps']\n"
	u := newUser(t, "HANGAR_ENV_BUILDS_KEEP=2").repo("app", install)
	u.commit("", "mkdir web; echo 1 > web/package-lock.json")
	equal(t, origin(u.up("--name", "first")), "build 1")
	equal(t, origin(u.up("--name", "second")), "build 1")
	equal(t, u.inside("second", "cat ~/run"), u.inside("first", "cat ~/run"))
	equal(t, u.work("second"), "")

	u.commit("# a comment\n"+install+devServer, "echo more >> README")
	equal(t, origin(u.up("--name", "third")), "build 1")
	equal(t, u.work("third"), "")

	u.sh("echo 2 > web/package-lock.json")
	equal(t, origin(u.up("--name", "fourth")), "build 2")
	equal(t, u.inside("fourth", "cat seen"), "2")
	equal(t, u.builds(".")[0].Cause, "web/package-lock.json changed")

	u.sh("git checkout -q web")
	equal(t, origin(u.up()), "build 1")
	equal(t, u.history("."), "2 succeeded, 1 succeeded active")

	u.sh("touch own.deps")
	equal(t, origin(u.up()), "build 3")
	equal(t, u.history("."), "3 succeeded active, 2 succeeded")
	u.run("gc")
	equal(t, u.inside("first", "cat seen"), "1")
}

func TestABuildKeepsHomeAndDropsWhatGitWouldRun(t *testing.T) {
	u := newUser(t).repo("app", `
install: |
  mkdir -p ~/.local/bin && cp /bin/true ~/.local/bin/t && ln -s t ~/.local/bin/s && ln ~/.local/bin/t ~/h
  chmod 750 ~/h; touch -d '2020-01-02 03:04:05.5 UTC' ~/h; mkdir -m 555 ~/closed
  echo 'export FROM_PROFILE=yes' >> ~/.profile
  printf '#!/bin/sh\ntouch /tmp/hooked' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit
  git config core.hooksPath .git/hooks; git config --global alias.planted '!true'; git branch planted
  git clone -q . ~/tool; git -C ~/tool config core.fsmonitor 'touch /tmp/hooked'
  touch /var/tmp/scratch /tmp/scratch
`)
	u.write(".env", "mine")
	u.sh("echo .env > .gitignore")
	sandbox := u.up("--copy", ".env")
	equal(t, len(sandbox.Info.Warnings), 0)
	u.run("sb", "exec", "app", "--", "s")
	equal(t, u.inside("app", `echo $(TZ=UTC stat -c '%U %a %h %y' ~/h) $(readlink ~/.local/bin/s) $(stat -c %a ~/closed) $FROM_PROFILE $(cat .env)`),
		"agent 750 2 2020-01-02 03:04:05.500000000 +0000 t 555 yes mine")
	equal(t, u.inside("app", "cd ~/tool; git status --short; git remote; git config core.fsmonitor || true"), "origin")
	equal(t, u.inside("app", `git commit -qm x --allow-empty; git config -l | grep -i -e planted -e hook || true; git branch; ls .git/hooks; test ! -e /tmp/hooked`), "* main")
	u.up("--name", "other")
	u.inside("other", "test ! -e .env")
}

func TestAnyCheckoutLiesRightOverABuild(t *testing.T) {
	u := newUser(t).repo("app", "install: mkdir -p out gone/cache; touch out/x gone/cache/x; echo edited >> README")
	u.commit("", `mkdir gone folder; touch gone/a folder/a file same 'é*'; echo 1 > edited; ln -s same link; printf 'out\ncache\n' > .gitignore`)
	u.up("--name", "first")
	u.commit("", `git checkout -qb side; git rm -qr gone folder file; mkdir file; touch file/a folder; echo 2 > edited; echo 3 > 'é*'; ln -sf edited link; chmod +x same`)
	u.sh("git tag v1; echo staged > new; git add new; echo loose > other")

	equal(t, origin(u.up("--name", "second")), "build 1")
	const survey = `git rev-parse HEAD v1; git branch --show-current; git status --short | grep -v README; git ls-files | grep -v README | xargs stat -c '%A %s %N'; cat edited é*`
	equal(t, u.inside("second", "export LC_ALL=C; git config core.quotePath false;"+survey), u.sh("export LC_ALL=C; git config core.quotePath false;"+survey))
	equal(t, u.inside("second", "git fsck --no-dangling; ls gone out; cat README"), "gone:\ncache\n\nout:\nx\nhello\nedited")
	equal(t, u.work("second"), "")
}

func TestWorkComesBackOverABuildAfterAReboot(t *testing.T) {
	u := newUser(t).repo("app", "install: mkdir deps; (cd deps; touch {1..1100}); echo built >> README")
	u.sh("git init -q ../lib; touch ../lib/a; git -C ../lib add a; git -C ../lib commit -qm a; git submodule -q add ../lib lib; git commit -qm lib")
	u.sh("echo mine >> README")
	u.up("--name", "first")
	u.sh("git commit -qam mine")
	equal(t, origin(u.up()), "build 1")
	equal(t, u.work("app"), "")

	u.inside("app", "echo new > file; git add file; git commit -qm file; echo loose > lib/a")
	before := u.work("app")
	u.reboot()
	equal(t, u.inside("app", "git log -1 --format=%s; cat lib/a README; ls deps | wc -l"), "file\nloose\nhello\nmine\nbuilt\n1100")
	equal(t, origin(u.get("app")), "build 1")
	equal(t, u.work("app"), before)
}

func TestARestartTakesNoSharedBuildOfLaterCommits(t *testing.T) {
	u := newUser(t).repo("app", "install: ls > ~/seen")
	url := u.served()
	u.up(url)
	u.commit("", "touch later")
	u.run("env", "build-repo", url, "--wait")
	u.reboot()
	equal(t, u.inside("app", "cat ~/seen"), "README")
}

func TestAnOlderBuildNeverBringsItsOwnSettings(t *testing.T) {
	const file = "install: cp deps.lock seen\nlockfiles: [deps.lock]\nstart: echo %s > /tmp/started\n"
	u := newUser(t).repo("app", "")
	u.commit(fmt.Sprintf(file, "v1"), "echo 1 > deps.lock")
	u.run("env", "build-repo", ".", "--wait")
	u.commit(fmt.Sprintf(file, "v2"), "echo 2 > deps.lock")

	sandbox := report[client.Sandbox](u, "sb", "create", "host", "--repo", ".", "--wait")
	equal(t, origin(sandbox), "build 1 and install")
	equal(t, sandbox.EnvBuild.Stale, true)
	contains(t, u.inside("app", "cmp deps.lock seen; cat /tmp/started; echo $HANGAR_BUILD_NOTE"), "v2", "deps.lock changed since build 1")
	u.awaitHistory(".", "2 succeeded active, 1 succeeded")
}

func TestABrokenInstallLeavesTheLastGoodBuildActive(t *testing.T) {
	u := newUser(t).repo("app", "install: touch ~/good")
	u.up("--name", "good")
	u.commit("install: echo no such package; exit 3", "")
	u.fails(1, args("up"), "build 2 failed (install exited with status 3", "hangar env build-show", "Failed at install", "| no such package")
	sandbox := u.get("app")
	equal(t, origin(sandbox), "build 1 and install")
	equal(t, sandbox.EnvBuild.Fallback, true)
	u.inside("app", "test -e ~/good")

	u.fails(1, args("up"), "build 2 failed")
	equal(t, u.history("."), "2 failed, 1 succeeded active")
	failed := u.builds(".")[0].ID
	contains(t, u.run("env", "build-show", failed), "no such package", "status 3")
	u.fails(2, args("env", "rollback", failed), "failed")
	u.fails(1, args("env", "build-repo", ".", "--wait"), "no such package", "status 3")
	equal(t, u.history("."), "3 failed, 2 failed, 1 succeeded active")
}

func TestARollbackPins(t *testing.T) {
	u := newUser(t).repo("app", "install: echo 1 > ~/v")
	u.up()
	u.commit("install: echo 2 >> ~/v", "")
	u.up()
	u.run("env", "rollback", u.builds(".")[1].ID)

	sandbox := u.up("--name", "pinned")
	equal(t, origin(sandbox), "build 1 and install")
	contains(t, sandbox.EnvBuild.Reason, "pinned")
	u.run("env", "build-repo", ".", "--wait")
	equal(t, u.history("."), "3 succeeded, 2 succeeded, 1 succeeded active pinned")

	contains(t, u.run("env", "unpin", "."), "Unpinned build 1")
	equal(t, origin(u.up()), "build 3")
	contains(t, u.run("env", "builds"), u.dir, "3, active")
}

func TestManyCallersShareOneBuild(t *testing.T) {
	u := newUser(t).repo("app", "install: sleep 1")
	var all sync.WaitGroup
	for range 4 {
		all.Go(func() { equal(t, origin(u.up()), "build 1") })
	}
	all.Wait()
	equal(t, u.history("."), "1 succeeded active")
}

func TestAKilledOrDamagedBuildIsNeverTakenForAGoodOne(t *testing.T) {
	u := newUser(t).repo("app", "install: touch ~/half; echo half way; sleep 2; touch ~/whole")
	killed := report[client.Build](u, "env", "build-repo", ".")
	u.eventually("install has begun", func() bool {
		return strings.Contains(u.run("env", "build-show", killed.ID), "half way\n") || len(u.builds(".")) != 1
	})
	u.kill()
	equal(t, u.history("."), "1 failed")
	u.eventually("its sandbox is gone", func() bool { return len(u.processes()) == 0 })
	equal(t, origin(u.up()), "build 2")
	u.inside("app", "test -e ~/whole")

	layer := func() string { return filepath.Join(u.data, "builds", u.builds(".")[0].ID, "layer.tar.gz") }
	u.must(os.Truncate(layer(), 100))
	equal(t, origin(u.up()), "build 3")

	// Damage that only reading shows costs time, and is said.
	u.sh("rm " + u.data + "/local/roots/*; printf XXXX | dd conv=notrunc status=none of=" + layer())
	sandbox := u.up("--name", "last")
	equal(t, origin(sandbox), "image and install")
	contains(t, sandbox.EnvBuild.Reason, "build 3 would not start")
}

func TestACancelledBuildLetsItsSandboxInstallByItself(t *testing.T) {
	u := newUser(t).repo("app", "install: test $(hostname) != build || sleep 6000")
	var up sync.WaitGroup
	up.Go(func() { u.fails(0, args("up")) })
	u.awaitHistory(".", "1 running")
	contains(t, u.run("env", "build-cancel", u.builds(".")[0].ID), "admin cancelled it")
	up.Wait()
	equal(t, origin(u.get("app")), "image and install")
	contains(t, u.get("app").EnvBuild.Reason, "admin cancelled it")
}

func TestARebuildHasOnlyTheLastBuildsCaches(t *testing.T) {
	u := newUser(t).repo("app", "install: mkdir -p ~/.cache/pkgs; ls -A ~ ~/.cache/pkgs > before; touch ~/.cache/pkgs/$RANDOM.fetched ~/other")
	u.up("--name", "first")
	u.inside("first", "touch ~/.cache/pkgs/poison")
	u.sh("touch go.sum")
	u.up("--name", "second")
	before := u.inside("second", "cat before")
	if strings.Count(before, ".fetched") != 1 || strings.Contains(before, "poison") || strings.Contains(before, "other") {
		t.Errorf("the rebuild began with:\n%s", before)
	}
	u.run("env", "build-repo", ".", "--wait", "--no-cache")
	u.up("--name", "third")
	equal(t, u.inside("third", "grep -c fetched before || true"), "0")
}

func TestSudoIsExplained(t *testing.T) {
	newUser(t).repo("app", "install: sudo touch /opt/ready").fails(1, args("up"), "can become root", "tools.script")
}

func TestWithBuildsOffTheReposFileIsIgnored(t *testing.T) {
	u := newUser(t, "HANGAR_ENV_BUILDS=false").repo("app", "install: exit 1")
	sandbox := u.up()
	equal(t, origin(sandbox), "image")
	contains(t, fmt.Sprint(sandbox.Info.Warnings), "HANGAR_ENV_BUILDS")
	u.fails(3, args("env", "build-repo", "."), "HANGAR_ENV_BUILDS")
}

func TestAnEnvironmentsOwnRepoAndSetup(t *testing.T) {
	u := newUser(t).repo("app", "")
	const spec = "name: %s\nbase: host\nrepo: {url: %q, setup: 'hostname > where', bake: %t}"
	for name, where := range map[string]string{"baked": "build", "fresh": "fresh"} {
		file := u.in(u.home).write(name+".yaml", fmt.Sprintf(spec, name, u.served(), name == "baked"))
		u.run("env", "push", file)
		u.run("env", "build-repo", u.dir, "--env", file, "--wait")
		if name == "baked" {
			u.run("env", "build", name)
		}
		u.run("sb", "create", name, "--name", name, "--wait")
		equal(t, u.inside(name, "cat where"), where)
	}
}
