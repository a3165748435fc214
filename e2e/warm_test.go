//go:build e2e

package e2e

import (
	"testing"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/hangartest"
	"github.com/hangar/hangar/internal/standin"
)

func TestE2EAPoolOnDocker(t *testing.T) {
	u := withEchoes(t, seededOnce, "HANGAR_PROVIDER=docker", "HANGAR_WARM_POOL_MAX=2")
	u.checkPool(onDocker(u, hangartest.DockerHost(t), "warm_pool: 3"), "")
	u.run("down", "--all")
	u.leavesDockerClean()
}

func TestE2EOnDockerAForkHasTheFilesAndNothingIsPaused(t *testing.T) {
	u := withEchoes(t, seededOnce, "HANGAR_PROVIDER=docker")
	parent := u.up("--env", onDocker(u, hangartest.DockerHost(t), ""))
	u.inside("app", "./ask db:8080 /file/data/rows mine")
	u.checkFork(parent)
	equal(t, u.rows("app")+" "+u.rows("app-fork"), "mine hello")

	u.fails(3, args("sb", "pause", "app"), "docker can't pause")
	u.run("sb", "extend", "app", "--ttl", "1s")
	u.eventually("the parent has expired", func() bool { return len(report[[]client.Sandbox](u, "sb", "ls")) == 1 })
	u.run("down", "--all")
	u.leavesDockerClean()
}

// livePostgres keeps one connection open in a terminal, which answers each change of the file ask with a query.
const livePostgres = `
services:
  db: {image: "postgres:17", env: {POSTGRES_PASSWORD: dev}}
env: {PGHOST: db, PGUSER: postgres, PGPASSWORD: dev}
start: |
  psql -v ON_ERROR_STOP=1 -c "create table notes as select '$(cat README)' as note"
  touch ~/ask
terminals:
  - name: watcher
    restart: never
    ready: grep -q . ~/answers
    command: |
      node -e 'console.log("select 0;"); fs.watch(process.env.HOME + "/ask", () => console.log("select string_agg(note, $$ $$), now() from notes;"))' | psql -tA > ~/answers
`

func TestE2EPostgresAndItsClientsComeThroughEveryStage(t *testing.T) {
	u := newUser(t, hangartest.StandInMirror(t, standin.Postgres17)).repo("app", livePostgres)
	web := "oci:" + hangartest.StandInFile(t, standin.Web)
	notes := func(sandbox, want string) {
		t.Helper()
		u.inside(sandbox, `began=$(date +%s); : > ~/answers; echo >> ~/ask
			until grep -qa '|' ~/answers; do sleep 0.05; done
			test $(date +%s -d "$(tail -n1 ~/answers | cut -d'|' -f2)") -ge $began`)
		equal(t, u.inside(sandbox, `tail -n1 ~/answers | tr -d '\0' | cut -d'|' -f1`), want)
	}
	check := func(name, from string, pool int, want string) {
		t.Helper()
		equal(t, shortcut(u.up("--name", name, "--env", u.pooled(web, pool))), from)
		notes(name, want)
		u.inside(name, `psql -c "insert into notes values ('$HANGAR_SANDBOX')"`)
		u.warm()
	}
	check("cold", "image", 0, "hello")
	check("restored", "snapshot ready", 1, "hello")
	check("claimed", "pool ready", 0, "hello")
	u.commit("", "echo newer > README")
	check("moved", "snapshot services", 0, "newer")

	u.fork("restored")
	u.run("sb", "pause", "restored")
	u.reboot()
	notes("restored", "hello restored")
	u.fork("restored", "--name", "again")
	notes("again", "hello restored")
}
