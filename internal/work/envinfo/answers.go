package envinfo

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/fleet/keyring"
	"github.com/hangar/hangar/internal/fleet/sandbox"
	"github.com/hangar/hangar/internal/link"
	"github.com/hangar/hangar/internal/spec"
	"github.com/hangar/hangar/internal/work/request"
)

const (
	// guestPatience bounds a question back to the sandbox.
	guestPatience = time.Minute
	maxDiagnosis  = 1 << 20
)

// answers has what both the command line and the MCP server offer. Each
// takes the context of a request to the gateways, and the sandbox that made it.
type answers struct {
	keys     *keyring.Keyring
	requests *request.Desk
}

type statusQuery struct {
	Tools bool `json:"tool_versions,omitempty" jsonschema:"Also ask compilers, runtimes and package managers for their versions, which takes a moment"`
}

// status has the processes as they are now.
func (a answers) status(ctx context.Context, d sandbox.Dossier, query statusQuery) (link.EnvStatus, error) {
	ctx, cancel := context.WithTimeout(ctx, guestPatience)
	defer cancel()
	s, conn := status(d), link.From(ctx)
	units, err := link.Units.Do(ctx, conn, link.None{})
	s.Processes = link.Health(units)
	if err == nil && query.Tools {
		s.Tools, err = toolVersions(ctx, conn)
	}
	redactor := a.keys.Redactor(ctx, d)
	for i, process := range s.Processes {
		s.Processes[i].Reason = redactor.String(process.Reason)
	}
	return s, err
}

func toolVersions(ctx context.Context, conn *link.Conn) (map[string]string, error) {
	var found link.EnvStatus
	output, _, err := conn.Output(ctx, link.Command{Args: []string{link.AgentPath, "env", "doctor", "--json"}}, maxDiagnosis)
	if err == nil {
		err = json.Unmarshal(output, &found)
	}
	if err != nil {
		return nil, fmt.Errorf("asking for the tools' versions: %w", err)
	}
	return found.Tools, nil
}

type hostQuery struct {
	Host string `json:"host" jsonschema:"HOST, for port 443, or HOST:PORT"`
}

func (a answers) checkHost(ctx context.Context, d sandbox.Dossier, query hostQuery) (link.HostVerdict, error) {
	// A destination is written as the rule that would allow it.
	to, err := spec.ParseRule(query.Host)
	if err != nil || to.Wildcard() || to.Target.IsValid() {
		return link.HostVerdict{}, fault.Invalid.Errorf("that is not one host").Hint("Write HOST, for port 443, or HOST:PORT. An address needs its port.")
	}
	v := verdict(d, to.Host, to.Port)
	if !v.Allowed {
		v.Hint = a.requests.Advise(ctx, d, to.String())
	}
	return v, nil
}

func (a answers) ask(ctx context.Context, d sandbox.Dossier, ask link.Ask) (link.Request, error) {
	made, err := a.requests.Ask(ctx, d, ask)
	return shown(made), err
}

func (a answers) listRequests(ctx context.Context, d sandbox.Dossier, _ link.None) ([]link.Request, error) {
	all, err := a.requests.List(ctx, d.Person, d.ID, true)
	requests := make([]link.Request, len(all))
	for i, one := range all {
		requests[i] = shown(one)
	}
	return requests, err
}

// shown leaves out who decided, and with which credential.
func shown(r client.Request) link.Request {
	return link.Request{ID: r.ID, Ask: link.Ask{Kind: string(r.Kind), Target: r.Target, Why: r.Why}, State: string(r.State), CreatedAt: r.CreatedAt}
}

// question is a method of answers.
type question[In, Out any] func(context.Context, sandbox.Dossier, In) (Out, error)

// put asks it for the caller. An error may quote what the sandbox said, and so is masked.
func (q question[In, Out]) put(ctx context.Context, keys *keyring.Keyring, in In) (out Out, _ error) {
	d, err := keys.Caller(ctx)
	if err != nil {
		return out, fault.Blocked.Errorf("this is nobody's sandbox yet").Hint("A build or a shared snapshot has no owner to ask.")
	}
	if out, err = q(ctx, d, in); err != nil {
		mask := keys.Redactor(ctx, d).String
		err = fault.KindOf(err).Errorf("%s", mask(err.Error())).Hint("%s", mask(fault.HintOf(err)))
	}
	return out, err
}
