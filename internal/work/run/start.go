package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/access"
	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/fleet/keyring"
	"github.com/hangar/hangar/internal/fleet/sandbox"
	"github.com/hangar/hangar/internal/ident"
	"github.com/hangar/hangar/internal/link"
	"github.com/hangar/hangar/internal/plain"
	"github.com/hangar/hangar/internal/store"
	"github.com/hangar/hangar/internal/work/outfit"
)

// maxKeptPrompt is how many characters of a prompt are stored.
const maxKeptPrompt = 1000

// Start waits for a sandbox's set-up, makes its harness ready and begins a run, which from then on does
// not depend on ctx. What it waits for is reported as progress. sandboxRef is an id or a name.
func (r *Runs) Start(ctx context.Context, caller access.Person, sandboxRef string, request client.StartRun) (*client.AgentRun, error) {
	if err := check(request); err != nil {
		return nil, err
	}
	ctx, leave := context.WithCancel(ctx)
	defer leave()
	id, conn, err := r.Sandboxes.Enter(ctx, caller, sandboxRef)
	if err != nil {
		return nil, err
	}
	yield, err := r.takeTurn(ctx, id)
	if err != nil {
		return nil, err
	}
	defer yield()
	if run, err := r.existing(ctx, id, request); run != nil || err != nil {
		return run, err
	}
	agent, err := r.Outfit.Ready(ctx, id, conn, outfit.Choice{Harness: request.Harness, Model: request.Model, Capped: request.MaxCostUSD > 0})
	if err != nil {
		return nil, err
	}
	first, notices, err := r.draft(ctx, id, conn, agent, request)
	if err = cmp.Or(err, context.Cause(ctx)); err != nil {
		return nil, err
	}
	first.StartedBy = caller.Name
	l := r.newLive(first)
	if err := l.update(ctx, func(*record) []client.AgentEvent { return notices }); err != nil {
		return nil, err
	}
	r.People.Audit(ctx, caller, "run.start", first.ID, fmt.Sprintf("%s in %s", first.Harness, id))
	first = l.now()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.live[id] = l
	r.tend(l, &order{agent, request})
	return &first.AgentRun, nil
}

func check(request client.StartRun) error {
	switch interactive := request.Interactive != nil; {
	case interactive && request.Prompt != "":
		return fault.Invalid.Errorf("an interactive run takes no prompt").Hint("Type it in the harness's interface.")
	case !interactive && strings.TrimSpace(request.Prompt) == "":
		return fault.Invalid.Errorf("the prompt is empty").Hint("Say what the agent should do.")
	case len(request.Prompt) > client.MaxPrompt:
		return fault.Invalid.Errorf("the prompt is over %d MiB", client.MaxPrompt>>20).Hint("Copy the text in with `hangar sb cp`, and name that file in the prompt.")
	}
	return nil
}

// takeTurn keeps others from starting a run in the sandbox until yield is called.
func (r *Runs) takeTurn(ctx context.Context, sandboxID string) (yield func(), _ error) {
	for own := make(chan struct{}); ; {
		r.mu.Lock()
		other, taken := r.starting[sandboxID]
		if !taken {
			r.starting[sandboxID] = own
		}
		r.mu.Unlock()
		if !taken {
			return func() {
				r.mu.Lock()
				defer r.mu.Unlock()
				delete(r.starting, sandboxID)
				close(own)
			}, nil
		}
		select {
		case <-other:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// existing returns the run that already answers a request, or an error if another is in the way.
func (r *Runs) existing(ctx context.Context, sandboxID string, request client.StartRun) (*client.AgentRun, error) {
	if request.IdempotencyKey != "" {
		if row, err := r.Store.RunWithKey(ctx, sandboxID, request.IdempotencyKey); err == nil {
			return r.view(ctx, row)
		} else if !errors.Is(err, store.ErrNotFound) {
			return nil, err
		}
	}
	l := r.liveIn(sandboxID)
	if l == nil {
		return nil, nil
	}
	run := l.now().AgentRun
	d, err := r.Sandboxes.Dossier(sandboxID)
	switch {
	case err != nil:
		return nil, err
	case run.State != client.RunRunning || l.stopping.Err() != nil || d.Attempt != l.attempt:
		return nil, l.wait(ctx) // it is about to make way
	case !run.Interactive:
		return nil, fault.Conflict.Errorf("%s is already at work in %s", run.Harness, run.Sandbox).
			Hint("Wait for it with `hangar sb follow %s`, end it with `hangar sb cancel %[1]s`, or work beside it in `hangar sb fork %[1]s`.", run.Sandbox)
	case request.Interactive == nil || request.NewConversation || cmp.Or(request.Harness, run.Harness) != run.Harness || cmp.Or(request.Model, run.Model) != run.Model:
		return nil, fault.Conflict.Errorf("the interface of %s is open in %s", run.Harness, run.Sandbox).
			Hint("Return to it with `hangar sb attach %s`, or close it with `hangar sb cancel %[1]s`.", run.Sandbox)
	}
	return &run, nil
}

// draft makes a run's record, and what is to be said before it begins.
func (r *Runs) draft(ctx context.Context, sandboxID string, conn *link.Conn, agent outfit.Agent, request client.StartRun) (_ record, notices []client.AgentEvent, _ error) {
	d, err := r.Sandboxes.Dossier(sandboxID)
	if err != nil {
		return record{}, nil, err
	}
	id, about := ident.New(), agent.About()
	first := record{Attempt: d.Attempt, Session: id, AgentRun: client.AgentRun{
		ID: id, State: client.RunRunning, Sandbox: d.Name, SandboxID: d.ID, IdempotencyKey: request.IdempotencyKey, StartedAt: time.Now().UTC(),
		Interactive: request.Interactive != nil, Harness: about.Name, Model: agent.Turn.Model,
		Prompt:  plain.Cut(r.Keyring.Redactor(ctx, d).String(plain.Text(request.Prompt)), maxKeptPrompt),
		Metered: agent.Route != keyring.Direct, MaxCostUSD: request.MaxCostUSD,
	}}
	if first.Trusted, err = trustedServers(ctx, conn, d.Plan.Agent, about); err != nil {
		return record{}, nil, err
	}
	if failures := d.Info.SetupFailures; len(failures) > 0 {
		notices = append(notices, notice("set-up failed at %s; `hangar sb get %s` says why", failures[0].Step, d.Name))
	}
	last, err := r.lastConversation(ctx, d, about.Name)
	if request.NewConversation || last.Conversation == "" || err != nil {
		return first, notices, err
	}
	present, err := hasConversation(ctx, conn, about, last.Conversation)
	if !present {
		return first, append(notices, notice("the last conversation is no longer in the sandbox, so this is a new one")), err
	}
	first.Conversation, first.Resumed, first.Earlier, first.Total = last.Conversation, true, last.Total, last.Total
	return first, notices, nil
}

// lastConversation returns the run to go on from, or an empty one. A fork begins with its parent's.
func (r *Runs) lastConversation(ctx context.Context, d sandbox.Dossier, harness string) (record, error) {
	row, err := r.Store.LastConversation(ctx, d.ID, harness, time.Time{})
	for errors.Is(err, store.ErrNotFound) && d.ForkOf != "" {
		row, err = r.Store.LastConversation(ctx, d.ForkOf, harness, d.CreatedAt)
		d, _ = r.Sandboxes.Dossier(d.ForkOf) // one that has been removed ends the line
	}
	if errors.Is(err, store.ErrNotFound) {
		return record{}, nil
	} else if err != nil {
		return record{}, err
	}
	return decode(row)
}

// order is what it takes to begin a run's process. It is never stored.
type order struct {
	agent   outfit.Agent
	request client.StartRun
}

func (o *order) session(stored record) link.Session {
	turn, session := o.agent.Turn, link.Session{ID: stored.Session}
	if turn.Prompt = o.request.Prompt; stored.Resumed {
		turn.Conversation = stored.Conversation
	}
	if terminal := o.request.Interactive; terminal == nil {
		session.Command, session.Stdin = o.agent.Harness.Turn(turn)
	} else {
		session.Command = o.agent.Interface(turn)
		if session.Command.TTY = (*link.Window)(&terminal.Window); terminal.Type != "" {
			session.Command.Env = append(session.Command.Env, "TERM="+terminal.Type)
		}
	}
	if seconds := o.request.TimeoutSeconds; seconds > 0 {
		session.Command.Timeout = max(time.Duration(seconds*float64(time.Second))-time.Since(stored.StartedAt), time.Nanosecond)
	}
	return session
}
