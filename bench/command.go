package main

import (
	"fmt"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/standin"
)

// commandRows time `true` in a sandbox that is already there.
func commandRows(r *rig) []row {
	debian := once(r.environment("debian", standin.Debian))
	idle := func(provider string) step {
		return once(debian, r.hangar("sb", "create", "debian", "--wait", "--provider", provider, "--name", provider))
	}
	api := func(sandbox string) step {
		return func() error {
			result, err := r.client.Exec(r.ctx, sandbox, client.Exec{Command: "true"})
			if err == nil && result.ExitCode != 0 {
				return fmt.Errorf("true exited %d: %s", result.ExitCode, result.Stderr)
			}
			return err
		}
	}
	local := idle("local")
	exec := r.dockerExec()
	return []row{
		{"api", timed("Through the API", trial{prepare: local, work: api("local")}), exec, faster(5)},
		{"api-docker", timed("Through the API, on `docker`", trial{prepare: idle("docker"), work: api("docker")}), exec, faster(10)},
		{"cli", timed("`hangar sb exec`", trial{prepare: local, work: r.hangar("sb", "exec", "local", "--", "true")}), exec, faster(2.5)},
	}
}

// dockerExec is the peer of all that should cost little.
func (r *rig) dockerExec() *measure {
	return peer(timed("`docker exec`", trial{prepare: r.idleContainer("idle", standin.Debian), work: r.docker("exec", "idle", "true")}))
}
