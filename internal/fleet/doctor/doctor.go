// Package doctor says whether sandboxes can start, and what would mend it.
package doctor

import (
	"context"
	"os/exec"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/fleet/plan"
	"github.com/hangar/hangar/internal/provider"
)

// Doctor examines one server.
type Doctor struct {
	Planner   *plan.Planner
	Providers map[string]provider.Provider
	Agent     string // the path of hangar-agent
}

// Examine checks what a sandbox of this request would need. It changes nothing.
func (d *Doctor) Examine(ctx context.Context, request plan.Request) client.Diagnosis {
	found := client.Diagnosis{Blockers: []client.Finding{}, Warnings: []client.Finding{}}
	block := func(message, remedy string) {
		found.Blockers = append(found.Blockers, client.Finding{Message: message, Remedy: remedy})
	}
	warn := func(message, remedy string) {
		found.Warnings = append(found.Warnings, client.Finding{Message: message, Remedy: remedy})
	}

	if _, err := exec.LookPath("git"); err != nil {
		block("git is not on the server's PATH", "Install git, then run `hangar down` so that the server starts anew.")
	}
	if _, err := exec.LookPath(d.Agent); err != nil {
		block("hangar-agent is missing from "+d.Agent, "Install all four programs in one folder, as `make build` does.")
	}
	planned, err := d.Planner.Make(ctx, request, plan.Repo{})
	if err != nil {
		block(err.Error(), fault.HintOf(err))
		planned.Provider = d.Planner.DefaultProvider
	}
	for _, unmet := range planned.Unmet {
		block(unmet.Message, unmet.Hint)
	}
	for _, finding := range d.Providers[planned.Provider].Check(ctx) {
		if finding.Blocker {
			block(finding.Message, finding.Remedy)
		} else {
			warn(finding.Message, finding.Remedy)
		}
	}
	environments, err := d.Planner.Catalog.List(ctx)
	if err != nil {
		warn(err.Error(), fault.HintOf(err))
	}
	for _, environment := range environments {
		if environment.Error != "" {
			warn(environment.Error, "The environment "+environment.Name+" can't be used until that is corrected.")
		}
	}
	found.Ready = len(found.Blockers) == 0
	return found
}
