package gitgate_test

import (
	"strings"
	"testing"

	"github.com/hangar/hangar/internal/fleet/checkout"
	"github.com/hangar/hangar/internal/git"
)

const (
	pushes = "POST /shop/git-receive-pack"
	// large is too much for one buffer of git's, or of the gateway's.
	large = "head -c 3000000 /dev/urandom > large; git add large; git commit -qm large; "
)

func TestOnlyHangarBranchesOfTheRepoItselfArePushedTo(t *testing.T) {
	r := newRig(t)
	r.addToken(r.ann, "host", r.site, token)
	r.repo("lib", "commit inner")
	url := r.repo("shop", "commit a; git submodule -q add ../lib lib; git commit -qm lib; git branch side; git config receive.advertisePushOptions true")
	b := r.sandbox(r.ann, url)
	b.sh(large + "git tag v1; git tag hangar/tag; git submodule -q update --init")
	b.refused("git push", "[remote rejected] trunk -> trunk (a sandbox may push only to hangar/* branches, and not to refs/heads/trunk)", "remote: hangar: Nothing was pushed")
	for _, what := range []string{"v1", "hangar/tag", ":side", "+HEAD~2:side", "HEAD:hangar/x HEAD:side", "HEAD:refs/heads/hangar", "HEAD:refs/heads/hangar-x", "HEAD:refs/for/trunk"} {
		b.refused("git push origin "+what, "may push only to hangar/* branches")
	}
	b.refused("git push -o merge origin HEAD:hangar/x", "push options are not passed on")
	b.refused("git push origin $(seq -f HEAD:hangar/%g 65)", "at most 64 refs")
	b.refused("git -C lib push origin HEAD:refs/heads/hangar/x", "a submodule may only be fetched")
	r.sandbox(r.ann, url, func(a *checkout.Access) { a.Push = false }).refused("git push origin HEAD:hangar/x", "may only fetch")
	equal(t, r.host.Calls(pushes), 0)
	contains(t, strings.Join(r.audited("git.refused"), "\n"), "ann "+url+": a sandbox may push only to hangar/* branches, and not to refs/heads/trunk")

	head := b.sh("git push -q origin HEAD:hangar/x HEAD~:refs/heads/hangar/a/b; git rev-parse HEAD")
	equal(t, r.onHost("shop", "git rev-parse hangar/x; git fsck --no-dangling"), head)
	contains(t, strings.Join(r.audited("git.push"), "\n"), "ann "+url+": refs/heads/hangar/x 000000000000.."+head[:12])

	r.onHost("shop", "git checkout -qb hangar/default")
	r.sandbox(r.ann, url).refused("commit b; git push", "not to refs/heads/hangar/default")
}

func TestASandboxRewritesOnlyWhatIsAllItsOwn(t *testing.T) {
	r := newRig(t)
	r.addToken(r.ann, "host", r.site, token)
	url := r.repo("shop", "commit a")
	b, other := r.sandbox(r.ann, url), r.sandbox(r.ann, url)
	b.sh(`git checkout -qb hangar/x; commit b; git push -qu origin HEAD; git commit -q --amend -m amended; git push -qf
		git push -q origin HEAD:hangar/spare; git push -q origin :hangar/spare`)
	equal(t, r.onHost("shop", "git log -1 --format=%s hangar/x; git branch --list 'hangar/s*'"), "amended")

	before := r.host.Calls(pushes)
	other.refused("commit c; git push -f origin HEAD:hangar/x", "hangar/x holds a push from outside this sandbox, and may not be overwritten")
	other.refused("git push origin :hangar/x", "may not be deleted")
	// To say that it makes the branch does not make it its own.
	making := git.Push{Moves: []git.Move{{Ref: "refs/heads/hangar/x", Old: git.NoCommit, New: b.sh("git rev-parse HEAD")}}, Capabilities: []string{"report-status"}}
	contains(t, other.says("POST", "/shop/git-receive-pack", making.String()), "has just changed")
	other.refused("git push -f origin HEAD:hangar/x", "may not be overwritten")
	equal(t, r.host.Calls(pushes), before)

	other.sh("git fetch -q; git checkout -q hangar/x; " + large + "git push -q")
	b.refused("git push -f", "may not be overwritten")
	b.sh("git pull -q; commit d; git push -q")
	b.refused("git push -f origin HEAD~2:hangar/x", "may not be overwritten")
	equal(t, r.onHost("shop", "git log --format=%s hangar/x"), "d\nlarge\namended\na")
}

func TestTheHostsOwnRefusalIsShown(t *testing.T) {
	r := newRig(t)
	url := r.repo("shop", `commit a; mkdir -p .git/hooks; printf '#!/bin/sh\necho not today; exit 1' > .git/hooks/pre-receive; chmod +x .git/hooks/pre-receive`)
	b := r.sandbox(r.ann, strings.Replace(url, "://", "://ann:"+token+"@", 1))
	b.refused("commit b; git push origin HEAD:hangar/x", "remote: not today", "pre-receive hook declined")
}
