package main

import "github.com/hangar/hangar/internal/standin"

// gvisorRows time the same scripts in a sandbox on local and in a container under runc.
func gvisorRows(r *rig) (rows []row) {
	sandbox := once(r.environment("workbench", standin.Workbench), r.hangar("sb", "create", "workbench", "--wait", "--name", "worker"))
	container := r.idleContainer("worker", standin.Workbench)
	for _, job := range []struct{ name, title, script string }{
		{"compile", "Compile Go's `encoding/json` and all that it imports", `GOCACHE=$PWD go build encoding/json`},
		{"files", "Copy, search and delete Go's source tree", `cp -r "$(go env GOROOT)/src/." copy; grep -rl TODO copy | wc -l; rm -r copy`},
		{"processes", "Start 1,000 processes", `for _ in {1..1000}; do /bin/true; done`},
	} {
		// In the home folder, since /tmp may be memory on one side only.
		command := []string{"bash", "-eo", "pipefail", "-c", `cd "$(mktemp -dp ~)"; ` + job.script}
		rows = append(rows, row{
			name:   job.name,
			ours:   timed(job.title, trial{prepare: sandbox, work: r.hangar(append([]string{"sb", "exec", "worker", "--"}, command...)...)}),
			theirs: peer(timed("The same under runc", trial{prepare: container, work: r.docker(append([]string{"exec", "worker"}, command...)...)})),
		})
	}
	return rows
}
