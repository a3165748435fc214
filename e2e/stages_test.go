package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hangar/hangar/client"
)

// seededOnce is a repo's file whose start fails on a database that it has seen before.
const seededOnce = `
services: {db: {image: echo}}
install: echo built > output
start: |
  ./ask db:8080 /file/data/rows | grep -q 'no such file'
  ./ask db:8080 /file/data/rows "$(cat README)"
  echo $RANDOM$RANDOM > started
  git config core.hooksPath .githooks
` + devServer

// rows is what the database of [seededOnce] holds.
func (u *user) rows(sandbox string) string {
	u.t.Helper()
	return u.inside(sandbox, "./ask db:8080 /file/data/rows")
}

// warm waits until nothing is being prepared, and says what there is: "ready services, 1 pooled".
func (u *user) warm() string {
	u.t.Helper()
	var all []client.Warmth
	u.eventually("nothing is being prepared", func() bool {
		all = report[client.Status](u, "status").Warmth
		return !slices.ContainsFunc(all, func(w client.Warmth) bool { return w.Busy })
	})
	var lines []string
	for _, w := range all {
		lines = append(lines, fmt.Sprintf("%s, %d pooled%s", strings.Join(w.Snapshots, " "), w.Pooled, w.Error))
	}
	return strings.Join(lines, "; ")
}

// shortcut is what a sandbox started from, and any warnings: "snapshot ready".
func shortcut(s client.Sandbox) string {
	return strings.TrimSpace(strings.Join(append([]string{s.StartedFrom, s.Stage}, s.Info.Warnings...), " "))
}

// pooled returns the path of an environment like base, with a pool.
func (u *user) pooled(base string, size int) string {
	return u.in(u.home).write("pooled.yaml", fmt.Sprintf("name: pooled\nbase: %s\nwarm_pool: %d", base, size))
}

// snapshotFiles lists the files of a stage's snapshots that match a pattern.
func (u *user) snapshotFiles(stage, pattern string) (files []string) {
	u.t.Helper()
	rows, err := u.database().Snapshots(u.t.Context())
	u.must(err)
	for _, row := range rows {
		if row.Stage == stage {
			found, _ := filepath.Glob(filepath.Join(u.data, "snapshots", row.ID, pattern))
			files = append(files, found...)
		}
	}
	if len(files) == 0 {
		u.t.Fatalf("no %s snapshot has %s", stage, pattern)
	}
	return files
}

func TestStartRunsOnceWhicheverStageASandboxComesFrom(t *testing.T) {
	u := withEchoes(t, seededOnce)
	check := func(name, from, rows string, flags ...string) {
		t.Helper()
		sandbox := u.up(append(flags, "--name", name)...)
		equal(t, shortcut(sandbox), from)
		equal(t, u.rows(name), rows)
		equal(t, u.inside(name, "echo $(hostname) $HANGAR_SANDBOX $HANGAR_SANDBOX_ID $(cat output) $(git branch --show-current) $(git rev-parse HEAD)"),
			strings.Join([]string{name, name, sandbox.ID, "built", u.sh("git branch --show-current"), u.sh("git rev-parse HEAD")}, " "))
		equal(t, u.inside(name, "git config core.hooksPath"), ".githooks")
		u.run("sb", "verify", name)
		equal(t, u.work(name), "") // what install and start left is not work
		u.inside(name, "./ask db:8080 /file/data/rows "+name)
	}
	check("cold", "build", "hello")
	equal(t, u.warm(), "ready services, 0 pooled")
	check("first", "snapshot ready", "hello")
	check("second", "snapshot ready", "hello")
	equal(t, u.rows("first"), "first")
	equal(t, u.inside("first", "cat started"), u.inside("second", "cat started"))

	u.sh("git checkout -qb other; git commit -q --allow-empty -m 'The same tree'")
	check("same-tree", "snapshot ready", "hello")
	u.commit("", "echo newer > README")
	check("new-commit", "snapshot services", "newer")
	equal(t, u.warm(), "ready services, 0 pooled")
	check("again", "snapshot ready", "newer")
	u.sh("git checkout -q main")
	check("back", "snapshot ready", "hello")
	equal(t, u.inside("back", "git for-each-ref --contains other --format='%(refname)' refs/heads/main 2>/dev/null; git status --short"), "?? output\n?? started")

	environment := u.pooled("host", 1)
	check("before-the-pool", "build", "hello", "--env", environment)
	contains(t, u.warm(), "ready services, 1 pooled")
	check("claimed", "pool ready", "hello", "--env", environment)
	contains(t, u.run("status"), "ready snapshot, services snapshot")
}

func TestASnapshotThatIsOfNoUseFallsBackAStageWithAWarning(t *testing.T) {
	u := withEchoes(t, seededOnce)
	u.bin = u.ownPrograms()
	check := func(words ...string) {
		t.Helper()
		contains(t, shortcut(u.up()), words...)
		equal(t, u.rows("app"), "hello")
		u.run("sb", "rm", "app")
		equal(t, u.warm(), "ready services, 0 pooled")
	}
	check("build")

	for _, path := range u.snapshotFiles("ready", "memory/checkpoint/pages.img") {
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		u.must(err)
		_, err = file.WriteAt([]byte("one bad sector"), 1<<20)
		u.must(err)
		u.must(file.Close())
	}
	check("snapshot services", "the ready snapshot could not be used", "damaged")

	u.must(os.RemoveAll(filepath.Join(u.data, "snapshots")))
	check("build", "the ready snapshot could not be used", "the services snapshot could not be used", "deleted")

	u.upgrade("hangar-runsc")
	check("build", "runsc has changed")
	u.upgrade("hangar-agent")
	check("build", "agent or its certificates have changed")
	equal(t, shortcut(u.up()), "snapshot ready")
}

// ownPrograms returns a copy of the programs, for a test that changes one.
func (u *user) ownPrograms() string {
	dir := u.t.TempDir()
	u.sh(fmt.Sprintf("cp %s/hangar* %s", u.bin, dir))
	return dir
}

// upgrade stops the server, and replaces one of [user.ownPrograms] with another that works the same.
func (u *user) upgrade(program string) {
	u.t.Helper()
	u.run("down")
	u.in(u.bin).sh(fmt.Sprintf("cp %s new; echo newer >> new; mv new %[1]s", program))
}

func TestWhatOnlyASandboxGetsIsInNoSnapshot(t *testing.T) {
	const secret = "tangerine-7f3a9c"
	u := withEchoes(t, seededOnce)
	u.commit("", "echo .env > .gitignore")
	u.write(".env", secret)
	first := u.up("--copy", ".env", "--name", "quince")
	equal(t, u.warm(), "services, 0 pooled")
	equal(t, shortcut(u.up("--copy", ".env", "--name", "second")), "snapshot services")
	equal(t, u.inside("second", "cat .env"), secret)

	equal(t, shortcut(u.up("--name", "bare")), "snapshot services")
	u.inside("bare", "test ! -e .env")
	equal(t, u.warm(), "ready services, 0 pooled")
	equal(t, u.sh(fmt.Sprintf("grep -rlaF -e %s -e %s -e HANGAR_SANDBOX=quince -e $(cat %[3]s/bootstrap-token) %[3]s/snapshots || true", secret, first.ID, u.data)), "")
	equal(t, shortcut(u.up("--copy", ".env", "--name", "third")), "snapshot services")
}

func TestWithSnapshotFalseStartAlwaysRunsAfresh(t *testing.T) {
	u := withEchoes(t, seededOnce+"snapshot: false")
	u.up("--name", "first")
	equal(t, u.warm(), "services, 0 pooled")
	equal(t, shortcut(u.up("--name", "second")), "snapshot services")
	if u.inside("first", "cat started") == u.inside("second", "cat started") {
		t.Error("start did not run again")
	}
}

func TestSnapshotsAndPoolsAreOnePersons(t *testing.T) {
	admin := newUser(t, "HANGAR_MEMBER_HOST=true")
	admin.write("envs/pooled.yaml", "name: pooled\nbase: host\nwarm_pool: 1")
	admin = admin.with("HANGAR_ENV_DIRS=" + filepath.Join(admin.home, "envs"))
	ann := admin.member("ann")
	create := func(u *user) string { return shortcut(report[client.Sandbox](u, "sb", "create", "pooled", "--wait")) }
	equal(t, create(admin), "image")
	equal(t, admin.warm(), ", 1 pooled")
	equal(t, ann.warm(), "")
	equal(t, create(ann), "image")
	equal(t, create(admin), "pool ready")
}

func TestSnapshotsStayWithinTheirBounds(t *testing.T) {
	u := newUser(t).repo("app", "start: 'true'")
	for n := range 5 {
		u.commit("", fmt.Sprintf("echo %d > README", n))
		u.up()
		u.run("sb", "rm", "app")
		u.warm()
	}
	equal(t, u.sh("ls "+u.data+"/snapshots | wc -l"), "3")

	u.run("down")
	u = u.with("HANGAR_SNAPSHOTS_MAX_GB=0.0001")
	u.run("gc")
	equal(t, u.sh("ls "+u.data+"/snapshots"), "")
	u.up()
	contains(t, u.warm(), "more than HANGAR_SNAPSHOTS_MAX_GB allows")
	contains(t, shortcut(u.up()), "image", "could not be done ahead of time")
	equal(t, u.sh("ls "+u.data+"/snapshots"), "")

	environment := u.pooled("host", 1)
	u.up("--env", environment)
	contains(t, u.warm(), "1 pooled")
	equal(t, u.up("--env", environment).StartedFrom, "pool")
}

func TestAPool(t *testing.T) {
	u := withEchoes(t, seededOnce, "HANGAR_WARM_POOL_MAX=2")
	u.checkPool(u.pooled("host", 3), "ready services")
	u.run("down", "--all")
	u.leavesNothing()
}

// checkPool holds on every provider, for [seededOnce] and a pool that is held to two.
func (u *user) checkPool(environment, snapshots string) {
	t := u.t
	u.up("--env", environment, "--name", "first")
	equal(t, u.warm(), snapshots+", 2 pooled")

	sandboxes := make([]client.Sandbox, 4)
	var all sync.WaitGroup
	for i := range sandboxes {
		all.Go(func() {
			sandboxes[i] = u.up("--env", environment)
			equal(t, u.rows(sandboxes[i].ID), "hello")
			u.inside(sandboxes[i].ID, "./ask db:8080 /file/data/rows $HANGAR_SANDBOX_ID")
		})
	}
	all.Wait()
	claimed := 0
	for _, s := range sandboxes {
		equal(t, u.rows(s.ID), s.ID)
		if u.run("sb", "rm", s.ID); s.StartedFrom == "pool" {
			claimed++
		}
	}
	if claimed < 2 {
		t.Errorf("%d came from a pool of two", claimed)
	}
	equal(t, u.warm(), snapshots+", 2 pooled")

	u.commit("", "echo newer > README")
	equal(t, u.up("--env", environment, "--name", "moved").StartedFrom == "pool", false)
	equal(t, u.warm(), snapshots+", 2 pooled")
	equal(t, shortcut(u.up("--env", environment, "--name", "refilled")), "pool ready")
	equal(t, u.rows("moved")+" "+u.rows("refilled"), "newer newer")

	// A claimed one is a sandbox like any other, and the rest are nobody's.
	u.warm()
	u.kill()
	equal(t, u.rows("refilled"), "newer")
	equal(t, u.instances(), 3)
}

// instances counts those in the ledger.
func (u *user) instances() (count int) {
	u.t.Helper()
	effects, err := u.database().Effects(u.t.Context())
	u.must(err)
	for _, effect := range effects {
		if strings.HasPrefix(effect.Kind, "instance/") {
			count++
		}
	}
	return count
}

func TestAPooledSandboxThatHasDiedIsNotHandedOut(t *testing.T) {
	u := newUser(t)
	create := args("sb", "create", u.pooled("host", 1), "--wait", "--name", "box")
	u.run(create...)
	u.run("sb", "rm", "box")
	equal(t, u.warm(), ", 1 pooled")
	u.killSandboxes()
	equal(t, shortcut(report[client.Sandbox](u, create...)), "image")
	u.inside("box", "true")

	u.run("sb", "rm", "box")
	equal(t, u.warm(), ", 1 pooled")
	u.killSandboxes()
	u.eventually("it is missed", func() bool { return u.warm() != ", 1 pooled" })
	u.eventually("another has taken its place", func() bool { return u.warm() == ", 1 pooled" })
}
