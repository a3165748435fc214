package checkout_test

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/git/gittest"
)

// noGit leaves a sandbox's commands no program to find.
const noGit = "PATH=/nowhere"

func TestSavedWorkIsRestoredInANewSandbox(t *testing.T) {
	r := newRig(t)
	r.repo("lib", "commit README")
	b := r.resolve(r.repo("shop", "commit a; commit b; commit .gitignore '*.log'; git submodule -q add ../lib lib; git commit -qm lib")).place()
	if b.save() {
		t.Error("an untouched checkout counts as changed")
	}
	b.run(`git checkout -qb side; commit side; git tag -am tag v1; git checkout -q trunk; commit c
		for n in 1 2; do echo $n > a; git stash -qm "stash $n"; done
		echo staged > a; git add a; echo unstaged >> a; rm b; echo new > 'é new'; echo forced > kept.log; git add -f kept.log
		(cd lib; commit inner; echo dirty > README)
		git init -q /tmp/added; (cd /tmp/added; git -c user.name=a -c user.email=a@b commit -q --allow-empty -m first)
		git -c protocol.file.allow=always submodule -q add /tmp/added added`)
	const describe = "git status -sb; git for-each-ref; git stash list; git diff; git diff --cached; git fsck --no-dangling; git -C added log --oneline"
	before := b.run(describe)
	if !b.save() || b.save() {
		t.Error("the first save should find a change, and the second none")
	}
	b.want(describe, before)

	r.restart()
	b.place().want(describe, before)
	if b.save() {
		t.Error("a restored checkout counts as changed")
	}
	work, err := r.Work(t.Context(), b.id, "")
	r.check(err)
	if top := work.Repos[0]; top.Commits != 1 || !top.Uncommitted || !slices.Equal(work.Others, []string{"side", "stash@{0}", "stash@{1}"}) {
		t.Errorf("work: %+v", work)
	}
	_, err = r.Work(t.Context(), b.id, "absent")
	wantFault(t, err, fault.Invalid, "It has: side, ")
}

func TestWhatInstallLeftIsNotWork(t *testing.T) {
	for name, env := range map[string][]string{"with git": nil, "without": {noGit}} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			b := r.resolve(r.repo("shop", "commit lock; commit stale; commit a")).place(env...)
			for _, install := range []string{"echo first > lock; echo x > made", "echo second > lock; rm stale; mkdir deps; cd deps; touch $(seq 1001)"} {
				b.run(install)
				r.check(r.MarkBaseline(t.Context(), b.id, b.conn))
				b.wantWork("")
			}
			b.run("echo edit > a; echo edit > deps/1")
			b.wantWork("a")
			b.run("echo mine > lock; echo mine > made")
			b.wantWork("a lock made")
		})
	}
}

func TestCopiesAreNeverWorkAndGoWithTheSandbox(t *testing.T) {
	r := newRig(t)
	request := r.repo("shop", "commit tracked")
	request.Copies = []client.File{{Path: "config/[a] .env", Content: []byte("made-up")}, {Path: "tracked", Mode: 0o640, Content: []byte("made-up")}}
	b := r.resolve(request).place()
	r.check(r.PlaceCopies(t.Context(), b.id, b.conn))
	b.want("stat -c %a config/* tracked; git add -A; git status -s", "600\n640\nM  tracked")
	if b.save() {
		t.Error("the copies were saved")
	}
	const holders = "grep -rl bWFkZS11cA . | grep -c . || true" // in base64
	before := gittest.Sh(t, r.dir, holders)
	r.check(r.DropCopies(b.id))
	if after := gittest.Sh(t, r.dir, holders); before != "1" || after != "0" {
		t.Errorf("%s files held them, and %s still do", before, after)
	}
	_, err := r.Work(t.Context(), b.id, "")
	r.check(err)

	request.Copies = []client.File{{Path: ".git/config"}}
	_, err = r.Resolve(t.Context(), "other", request)
	wantFault(t, err, fault.Invalid, "not a path in the checkout")
}

func TestASandboxWithNoGitStillHasItsFilesSaved(t *testing.T) {
	r := newRig(t)
	request := r.lfsRepo(map[string]string{"big": r.public + "/content/big"})
	r.repo("lib", "commit README")
	r.repo("media", "commit a; commit b; commit .gitignore ignored; git submodule -q add ../lib lib; git commit -qm lib")
	b := r.resolve(request).place(noGit)
	b.wantWork("")
	b.run("chmod +x a; rm b; ln -s /nowhere link; echo no > ignored; echo new > new; ln new hard; echo edit > lib/README")
	b.wantWork("a b hard link new lib/README")
	_, err := r.Sync(t.Context(), b.id, b.conn, nil)
	wantFault(t, err, fault.Blocked, "no git")
	b.place(noGit).want("cat big.bin hard lib/README; readlink link; test -x a; test ! -e b", "bignew\nedit\n/nowhere")
}

func TestASandboxWithNoGitIsSavedWithoutItsIgnoredFolders(t *testing.T) {
	r := newRig(t)
	b := r.resolve(r.repo("shop", "commit .gitignore cache")).place(noGit)
	b.run("mkdir -p cache new/cache; touch cache/a new/cache/a")
	r.check(r.MarkBaseline(t.Context(), b.id, b.conn))
	// A copy of either folder would fail on these.
	b.run("chmod 0 cache/a new/cache/a; echo x > new/file")
	b.wantWork("new/file")
}

func TestNothingOfARepoRunsOnTheServer(t *testing.T) {
	r := newRig(t)
	mark := filepath.Join(t.TempDir(), "ran")
	// The server's own user has a filter that the repo asks for.
	settings := "[filter \"trap\"]\nclean = touch " + mark + "\nsmudge = touch " + mark + "\n[diff \"trap\"]\ntextconv = touch " + mark + "\n[core]\nfsmonitor = touch " + mark + "\n"
	home := t.TempDir()
	r.check(os.WriteFile(filepath.Join(home, ".gitconfig"), []byte(settings), 0o600))
	request := r.repo("shop", "commit a; commit .gitconfig '"+settings+"'; commit .gitattributes '* filter=trap diff=trap'")
	b := r.resolve(request)
	t.Setenv("GIT_CONFIG_GLOBAL", filepath.Join(home, ".gitconfig"))
	b.place(noGit).run("cat .gitconfig >> .git/config; mkdir -p nested; cp -r .git nested/; echo edit > a; echo new > nested/new")
	b.wantWork("a nested/new")
	if _, err := os.Stat(mark); err == nil {
		t.Error("the repo's filter ran")
	}
}

func TestManySavesDoNotPileUp(t *testing.T) {
	r := newRig(t)
	b := r.resolve(r.repo("shop", "commit a")).place()
	b.run("commit kept")
	for n := range 33 {
		b.run("echo " + strconv.Itoa(n) + " > a")
		b.save()
	}
	if packs, _ := filepath.Glob(r.dir + "/sandboxes/*/repos/*/objects/pack/*.pack"); len(packs) != 2 {
		t.Errorf("%d packs are kept, want 2", len(packs))
	}
	b.place().want("git fsck --no-dangling; git show HEAD:kept; cat a", "kept\n32")
}

func TestAFailedSaveKeepsTheLastOne(t *testing.T) {
	r := newRig(t)
	b := r.resolve(r.repo("shop", "commit a")).place()
	b.run("commit kept")
	b.save()
	b.run("commit lost; rm -rf .git/objects/??")
	_, err := r.Save(t.Context(), b.id, b.conn)
	wantFault(t, err, fault.Failed, "the last save can be pulled")
	b.place().want("ls", "a\nkept")
}
