package instance

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/ident"
	"github.com/hangar/hangar/internal/link"
	"github.com/hangar/hangar/internal/netpolicy"
	"github.com/hangar/hangar/internal/provider"
)

const (
	maxRefusals = 10
	// postMortem is how long a provider gets to say why an instance has ended.
	postMortem = 2 * time.Second
)

// Borrow runs work in an instance that belongs to nobody and ends with it. Its
// holder in the ledger is no sandbox, so after a crash the next server undoes it.
// If work fails, the error also names the hosts that egress refused.
func (l *Launcher) Borrow(ctx context.Context, order Order, egress netpolicy.Policy, config link.Config, work func(*link.Conn) error) (err error) {
	id := ident.New()
	defer func() { err = errors.Join(err, l.Destroy(context.WithoutCancel(ctx), id, order.Provider)) }()
	if err := l.Create(ctx, id, id, order); err != nil {
		return err
	}
	var refused refusals
	connect := func(ctx context.Context) (*link.Conn, error) {
		return l.Connect(ctx, order.Provider, id, func() netpolicy.Policy { return egress }, refused.add)
	}
	conn, err := connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	if _, err = link.Configure.Do(ctx, conn, config); err == nil {
		err = work(conn)
	}
	if errors.Is(err, link.ErrDropped) {
		ctx, cancel := context.WithTimeout(ctx, postMortem)
		defer cancel()
		if again, why := connect(ctx); errors.Is(why, provider.ErrGone) {
			return why
		} else if why == nil {
			_ = again.Close()
		}
	}
	return refused.explain(err)
}

// refusals keeps the first few destinations.
type refusals struct {
	mu           sync.Mutex
	destinations []string
}

func (r *refusals) add(refusal netpolicy.Refusal) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if to := refusal.Destination(); len(r.destinations) < maxRefusals && !slices.Contains(r.destinations, to) {
		r.destinations = append(r.destinations, to)
	}
}

func (r *refusals) explain(err error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err == nil || len(r.destinations) == 0 {
		return err
	}
	refused := fmt.Errorf("%w (refused hosts: %s)", err, strings.Join(r.destinations, ", "))
	return fault.KindOf(err).Errorf("%w", refused).Hint("%s", strings.TrimSpace(fault.HintOf(err)+" If it needs a refused host, add that to the environment's egress.allow."))
}
