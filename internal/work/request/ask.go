package request

import (
	"context"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/fleet/sandbox"
	"github.com/hangar/hangar/internal/ident"
	"github.com/hangar/hangar/internal/link"
	"github.com/hangar/hangar/internal/plain"
	"github.com/hangar/hangar/internal/store"
)

const (
	maxPerTurn = 5
	maxWaiting = 5  // of one sandbox
	maxPerHour = 30 // to one owner
	// looseTurn is how far back a turn reaches when no run marks it, as in a shell or a harness's own interface.
	looseTurn = 10 * time.Minute

	maxWhy    = 500 // characters
	maxTarget = 300 // bytes
)

const goOn = "Go on with what you can, and say in your answer what you lack."

// Ask takes a request from the sandbox d. One that already waits is returned as it is. A refusal changes nothing.
func (k *Desk) Ask(ctx context.Context, d sandbox.Dossier, ask link.Ask) (client.Request, error) {
	row, err := k.draft(ctx, d, ask)
	if err != nil {
		return client.Request{}, err
	}
	k.asking.Lock()
	defer k.asking.Unlock()
	earlier, err := k.Store.Requests(ctx, "", d.ID, true)
	if err != nil {
		return client.Request{}, err
	}
	if waiting, err := precedent(row, earlier); err != nil {
		return client.Request{}, err
	} else if waiting != nil {
		return view(*waiting), nil
	}
	if err := k.checkLimits(ctx, row, earlier); err != nil {
		return client.Request{}, err
	}
	if err := k.Store.AddRequest(ctx, row); err != nil {
		return client.Request{}, err
	}
	k.Log.Info("a request waits", "request", row.ID, "sandbox", d.ID, "name", d.Name, "kind", row.Kind, "target", row.Target)
	return view(row), nil
}

// Advise says what a sandbox can do about a host that it may not reach.
func (k *Desk) Advise(ctx context.Context, d sandbox.Dossier, host string) string {
	row, err := k.draft(ctx, d, link.Ask{Kind: string(client.RequestEgress), Target: host, Why: "-"})
	var waiting *store.Request
	if err == nil {
		earlier, _ := k.Store.Requests(ctx, "", d.ID, true) // it is only advice
		waiting, err = precedent(row, earlier)
	}
	switch {
	case err != nil:
		return fmt.Sprintf("It can't be asked for: %v.", err)
	case waiting != nil:
		return fmt.Sprintf("Request %s asks for it, and waits for the sandbox's owner.", waiting.ID)
	}
	return fmt.Sprintf("Ask the sandbox's owner with `hangar-agent env request egress %s --why TEXT`.", row.Target)
}

// draft checks what an Ask says, and returns it as it would be stored.
func (k *Desk) draft(ctx context.Context, d sandbox.Dossier, ask link.Ask) (row store.Request, err error) {
	if len(ask.Target) > maxTarget || utf8.RuneCountInString(ask.Why) > maxWhy {
		return row, fault.Invalid.Errorf("the request is too long").Hint("Give one name or host, and a reason of at most %d characters.", maxWhy)
	}
	redactor := k.Keyring.Redactor(ctx, d)
	// Before, for a secret of several lines, and after, for one that an escape sequence split.
	why := redactor.String(strings.Join(strings.Fields(plain.Text(redactor.String(ask.Why))), " "))
	row = store.Request{
		ID: ident.New(), SandboxID: d.ID, Sandbox: d.Name, OwnerID: d.Person.ID, Owner: d.Owner, RunID: k.TurnOf(d.ID),
		Kind: ask.Kind, Why: why, State: string(client.RequestPending), CreatedAt: time.Now().UTC().Truncate(time.Millisecond),
	}
	if ask.Kind == string(client.RequestEgress) {
		ask.Target = strings.ToLower(ask.Target)
	}
	// Only a long secret counts here: a short one is part of many an honest name.
	switch holdsSecret, _ := redactor.Found(strings.NewReader(ask.Target)); {
	case holdsSecret:
		err = errValue
	case why == "":
		err = fault.Invalid.Errorf("the request has no reason").Hint("Say what it is for, with --why TEXT.")
	case ask.Kind == string(client.RequestSecret):
		row.Target, err = ask.Target, k.checkVariable(ctx, d, ask.Target)
	case ask.Kind == string(client.RequestEgress):
		row.Target, err = checkHost(d, ask.Target)
	default:
		err = fault.Invalid.Errorf("a request's kind is secret or egress").Hint("Write `request secret NAME` or `request egress HOST`.")
	}
	return row, err
}

// precedent refuses what has been denied, and returns the same request if that waits.
func precedent(row store.Request, earlier []store.Request) (waiting *store.Request, _ error) {
	for _, old := range earlier {
		switch state := client.RequestState(old.State); {
		case old.Kind != row.Kind:
		case state == client.RequestDenied && subject(old) == subject(row):
			return nil, fault.Blocked.Errorf("%s has been denied to this sandbox", old.Target).Hint("Don't ask again. " + goOn)
		case state == client.RequestPending && old.Target == row.Target:
			waiting = &old
		}
	}
	return waiting, nil
}

func (k *Desk) checkLimits(ctx context.Context, row store.Request, earlier []store.Request) error {
	var inTurn, waiting int
	for _, old := range earlier {
		if old.RunID == row.RunID && (row.RunID != "" || row.CreatedAt.Sub(old.CreatedAt) < looseTurn) {
			inTurn++
		}
		if old.State == string(client.RequestPending) {
			waiting++
		}
	}
	inHour, err := k.Store.CountRequests(ctx, row.OwnerID, row.CreatedAt.Add(-time.Hour))
	var reached string
	switch {
	case err != nil:
		return err
	case waiting >= maxWaiting:
		reached = fmt.Sprintf("%d requests of this sandbox wait already", maxWaiting)
	case inTurn >= maxPerTurn && row.RunID != "":
		reached = fmt.Sprintf("this turn has made %d requests", maxPerTurn)
	case inTurn >= maxPerTurn:
		reached = fmt.Sprintf("this sandbox has made %d requests in %.0f minutes", maxPerTurn, looseTurn.Minutes())
	case inHour >= maxPerHour:
		reached = fmt.Sprintf("the sandbox's owner has had %d requests in an hour", maxPerHour)
	default:
		return nil
	}
	return fault.Blocked.Errorf("%s, which is the limit", reached).Hint(goOn)
}
