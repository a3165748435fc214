package e2e

import (
	"net/http/httptest"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/hangar/hangar/internal/git/gittest"
)

// git is sh with gittest's `commit FILE [TEXT]`.
func (u *user) git(script string) {
	u.t.Helper()
	u.sh(gittest.Prelude + script)
}

// gitInside is inside with gittest's `commit FILE [TEXT]`.
func (u *user) gitInside(sandbox, script string) string {
	u.t.Helper()
	return u.inside(sandbox, gittest.Prelude+script)
}

// allButObjects lists a checksum of each file of a repo that a pull must leave alone.
const allButObjects = `find . -type f ! -path './.git/objects/*' ! -path '*/refs/heads/hangar/*' -exec cksum {} + | sort`

func TestALocalRepoArrivesAsItIs(t *testing.T) {
	u := newUser(t).repo("café au lait", "")
	u.git(`git branch -m trunk; git tag -am first v1; git branch other
		for f in staged both edited deleted mode; do commit $f; done; commit .gitignore '*.log'
		git remote add origin https://me:made-up@git.test/a.git; git update-ref refs/remotes/origin/trunk HEAD~
		echo 1 > staged; echo 1 > both; echo 1 > forced.log; git add -f staged both forced.log
		echo 2 > both; echo 2 > edited; rm deleted; chmod +x mode; echo 2 > 'é new'; ln -s README link; echo 2 > ignored.log`)
	const everything = "find . -type f -exec cksum {} + | sort"
	const describe = "git status -s; git diff; git diff --cached; git log --format='%H %s'; git describe; git branch; git rev-parse origin/trunk"
	want, before := u.sh(describe), u.sh(everything)

	sandbox := u.up("--name", "app")
	equal(t, sandbox.Branch, "trunk")
	equal(t, u.inside("app", describe), want)
	equal(t, u.inside("app", "pwd; ls *.log; git config remote.origin.url; git fsck --no-dangling"), "/workspace/café-au-lait\nforced.log\nhttps://git.test/a.git")
	equal(t, u.run("sb", "diff", "app"), "")
	contains(t, u.run("sb", "pull", "app"), "Nothing to pull")

	other := u.up("file://"+u.dir, "--branch", "other")
	equal(t, u.inside(other.ID, "git status -sb; ls"), "## other\nREADME")
	contains(t, strings.Join(other.Info.Warnings, "\n"), "Uncommitted changes were left out")
	equal(t, u.sh(everything), before)

	u.sh("git checkout -q --detach")
	equal(t, u.inside(u.up().ID, "git status -sb"), u.sh("git status -sb"))
}

func TestPullBringsWorkBackAndTouchesNothingElse(t *testing.T) {
	u := newUser(t).repo("shop", "install: echo built > artefact; echo built >> README")
	u.sh("echo made-up > .env; echo mine > staged; git add staged")
	u.up("--name", "app", "--copy", ".env")
	equal(t, u.inside("app", "cat .env"), "made-up")
	equal(t, u.run("sb", "diff", "app"), "")
	before := u.sh(allButObjects)

	u.gitInside("app", "git reset -q; commit feature; echo draft > draft")
	contains(t, u.run("sb", "pull", "app"), "1 commit and the uncommitted changes to hangar/app")
	equal(t, u.sh("git log --format='%an %s' main..hangar/app; git diff --name-only main hangar/app"),
		"Test User Uncommitted changes from the sandbox\nTest User feature\ndraft\nfeature\nstaged")
	contains(t, u.run("sb", "pull", "app"), "Nothing new")

	u.gitInside("app", "commit draft final; rm staged")
	u.in(u.home).run("sb", "pull", "app")
	equal(t, u.sh("git log --format=%s main..hangar/app"), "draft\nfeature")
	equal(t, u.sh(allButObjects), before)

	u.gitInside("app", "commit last")
	u.run("sb", "rm", "app")
	u.run("down")
	u.run("sb", "pull", "app")
	equal(t, u.sh("git show hangar/app:last; git fsck --no-dangling"), "last")
	equal(t, u.sh("find "+u.data+"/repos -name copies.json"), "")
}

func TestPullNeverDropsACommitMadeOnTheHost(t *testing.T) {
	u := newUser(t).repo("shop", "")
	u.up("--name", "app")
	pull := args("sb", "pull", "app")
	u.gitInside("app", "commit one")
	u.run(pull...)

	u.sh("git switch -q hangar/app")
	u.gitInside("app", "commit two")
	u.fails(2, pull, "is checked out")
	u.git("commit review; git switch -q main")
	u.fails(2, pull, "commits that are not the sandbox's", "hangar sb sync app")

	contains(t, u.run("sb", "sync", "app"), "host/hangar/app")
	u.inside("app", "git merge -q --no-edit host/hangar/app")
	u.run(pull...)
	u.gitInside("app", "git reset -q --hard HEAD~; commit three")
	u.fails(2, pull, "commits that are not the sandbox's")
	equal(t, u.sh("git ls-tree --name-only hangar/app"), "README\none\nreview\ntwo")

	u.in(u.home).repo("unrelated", "").fails(2, append(pull, "--repo", "."), "is not a clone of")
	u.fails(2, args("sb", "sync", "app", "--repo", "../unrelated"), "is not the repo")
}

func TestOnlyWhatTheServerLacksIsUploaded(t *testing.T) {
	u := newUser(t).repo("shop", "")
	uploaded := func() (kilobytes int) {
		u.up()
		size, err := strconv.Atoi(u.sh("cat " + u.data + "/repos/caches/*/objects/pack/*.pack | wc -c"))
		u.must(err)
		return size / 1000
	}
	u.git("for f in committed untracked; do head -c 1000000 /dev/urandom > $f; done; git add committed; git commit -qm big")
	first := uploaded()
	u.git("commit small; echo edit > README")
	if second := uploaded(); first < 2000 || second > first+10 {
		t.Errorf("the server had %d kB, and then %d kB", first, second)
	}
}

func TestSubmodulesComeFromALinkedWorktree(t *testing.T) {
	u := newUser(t)
	u.repo("deep", "")
	u.repo("lib", "").sh("git submodule -q add ../deep deep; git commit -qm deep")
	shop := u.repo("shop", "verify: test -f vendor/lib/README && test -f vendor/lib/deep/README && git status")
	shop.sh("git submodule -q add ../lib vendor/lib; git commit -qm lib; git worktree add -q ../wt")
	u.up("wt", "--name", "linked")
	u.run("sb", "verify", "linked")
	equal(t, u.inside("linked", "git status -s; git submodule status --recursive | cut -c1 | tr ' ' .; ! grep -rl "+u.home+" ."), ".\n.")

	shop.sh("echo host > vendor/lib/README")
	shop.up("--name", "app")
	u.gitInside("app", "cd vendor/lib; grep -q host README; commit patch; echo draft > draft")
	shop.run("sb", "pull", "app")
	equal(t, shop.sh("git rev-parse hangar/app:vendor/lib"), shop.sh("git -C vendor/lib rev-parse hangar/app~"))
	equal(t, shop.sh("git -C vendor/lib show hangar/app:draft"), "draft")

	u.sh("rm -rf deep")
	u.fails(1, args("up", "wt"), "vendor/lib/deep")
}

func TestAFolderOfAShallowCloneComesAsARepoAndGoesBackIntoIt(t *testing.T) {
	u := newUser(t)
	u.repo("origin", "").git("commit .gitignore '*.log'; commit apps/demo/.hangar/environment.yaml 'start: touch started'; commit apps/demo/main")
	u.sh("git clone -q --depth 1 file://$PWD/origin clone")
	clone := u.in(filepath.Join(u.home, "clone"))
	clone.sh("echo no > apps/demo/ignored.log")
	clone.up("apps/demo")
	equal(t, u.inside("demo", "pwd; ls"), "/workspace/demo\nmain\nstarted")

	u.gitInside("demo", "commit feature; echo edit > main")
	clone.run("sb", "pull", "demo")
	equal(t, clone.sh("git rev-parse hangar/demo~2; git diff --name-only HEAD hangar/demo; git fsck --no-dangling"), clone.sh("git rev-parse HEAD")+"\napps/demo/feature\napps/demo/main")
	contains(t, clone.run("sb", "pull", "demo"), "Nothing new")

	clone.sh("echo later > apps/demo/later")
	clone.run("sb", "sync", "demo")
	equal(t, u.inside("demo", "git merge -q --no-edit host/main; cat later"), "later")
	clone.run("sb", "pull", "demo")
	equal(t, clone.sh("git show hangar/demo:apps/demo/later; rm apps/demo/later"), "later")
	clone.sh(u.bin + "/hangar sb diff demo | git apply; git add -A; git diff --quiet --cached hangar/demo")

	clone.up("--name", "whole")
	u.gitInside("whole", "git fsck --no-dangling; commit top")
	clone.run("sb", "pull", "whole")
	equal(t, clone.sh("git rev-list --count hangar/whole"), "2")
}

func TestAFolderNeedsNoRepo(t *testing.T) {
	u := newUser(t)
	u.write("notes/.hangar/environment.yaml", "start: test -f .env")
	u.write("notes/.env", "made-up")
	u.up("notes", "--copy", ".env")
	u.write("notes/later", "later")
	contains(t, u.run("sb", "sync", "notes"), "host/main")
	contains(t, u.run("sb", "sync", "notes"), "already")
	equal(t, u.inside("notes", "git merge -q host/main; git ls-files"), ".hangar/environment.yaml\nlater")

	u.fails(2, args("sb", "pull", "notes"), "is not a git repo", "git init")
	u.sh("git init -q notes")
	u.run("sb", "pull", "notes")
	equal(t, u.sh("git -C notes show hangar/notes:later"), "later")
}

func TestWorkOnAURLIsPulledIntoAnyClone(t *testing.T) {
	u := newUser(t)
	origin := u.repo("shop", "")
	origin.git("git branch -m develop; commit second")
	server := httptest.NewServer(gittest.Handler(t, u.home))
	defer server.Close()
	equal(t, u.up(server.URL+"/shop").Branch, "develop")
	u.sh("git clone -q shop clone")

	origin.git("commit upstream")
	u.run("sb", "sync", "shop")
	u.gitInside("shop", "git merge -q host/develop; commit work")
	u.fails(2, args("sb", "pull", "shop"), "is not a clone of")
	u.run("sb", "pull", "shop", "--repo", "clone")
	equal(t, u.sh("git -C clone log --format=%s develop..hangar/shop"), "work\nupstream")
}

func TestUnusualAndBadRepos(t *testing.T) {
	u := newUser(t)
	u.repo("shop", "").git("git config uploadpack.allowFilter true; commit README changed")
	u.sh(`mkdir plain; git init -q empty; git init -q unborn; echo new > unborn/file
		git clone -q --bare shop bare.git; git clone -q --filter=blob:none file://$PWD/shop partial`)
	u.fails(2, args("up", "./absent"), "there is no folder")
	u.fails(2, args("up", "shop/README"), "is a file")
	u.fails(2, args("up", "plain"), "not in a git repo", "git init")
	u.fails(2, args("up", "empty"), "is empty")
	u.fails(2, args("up", "shop", "--branch", "absent"), `no branch or tag "absent"`, "main")
	u.fails(2, args("up", "shop", "--copy", "absent"), "--copy absent")
	u.fails(2, args("up", "shop", "--copy", u.write("a/.env", "A=1"), "--copy", u.write("b/.env", "B=1")), "both", "a/.env", "b/.env")
	u.repo("outer", "").sh("git submodule -q add ../shop app/lib; git commit -qm lib; git submodule -q deinit --all; mkdir app/.hangar")
	u.fails(2, args("up", "outer/app"), "the submodule lib", "git submodule update")
	equal(t, u.run("sb", "ls", "--json"), "[]")

	for repo, want := range map[string]string{"unborn": "new", "bare.git": "changed", "partial": "changed"} {
		u.up(repo, "--name", "app")
		equal(t, u.gitInside("app", "git fsck --no-dangling; git status -s; cat *; commit work"), want)
		u.run("sb", "pull", "app")
		equal(t, u.sh("git -C "+repo+" show hangar/app:work"), "work")
		u.run("sb", "rm", "app")
	}
}
