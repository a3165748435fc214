//go:build e2e

package e2e

import "testing"

func TestLFSFilesGoInAndComeBack(t *testing.T) {
	u := newUser(t).repo("media", "")
	u.sh(`git lfs install; git lfs track '*.bin'; head -c 300000 /dev/urandom > committed.bin; cp committed.bin twin.bin
		git add -A; git commit -qm media; head -c 300000 /dev/urandom > untracked.bin; git status`)
	const everything = "find . -type f -exec cksum {} + | sort"
	before := u.sh(everything)
	u.up()
	equal(t, u.sh(everything), before)
	equal(t, u.inside("media", "touch *.bin; cksum *.bin; git status -s; git lfs fsck"), u.sh("cksum *.bin; git status -s; git lfs fsck"))
	equal(t, u.run("sb", "diff", "media"), "")

	u.sh("rm untracked.bin; echo later > later.bin; git add later.bin; git commit -qm later")
	u.run("sb", "sync", "media")
	want := u.inside("media", `git merge -q host/main; head -c 300000 /dev/urandom > committed.bin; git commit -qam edit
		head -c 300000 /dev/urandom > draft.bin; cksum *.bin`)
	u.run("sb", "rm", "media")
	u.run("sb", "pull", "media")
	equal(t, u.sh("git switch -q hangar/media; cksum *.bin"), want)
	contains(t, u.sh("git show HEAD:draft.bin"), "oid sha256:")

	u.sh("GIT_LFS_SKIP_SMUDGE=1 git clone -q . ../thin; git -C ../thin remote remove origin; rm -rf ../thin/.git/lfs")
	u.fails(1, args("up", "../thin"), "draft.bin", "git lfs pull")
}
