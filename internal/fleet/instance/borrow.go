package instance

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/hangar/hangar/internal/ident"
	"github.com/hangar/hangar/internal/link"
	"github.com/hangar/hangar/internal/provider"
)

// postMortem is how long a provider gets to say why an instance has ended.
const postMortem = 2 * time.Second

// Configure sets up an instance that is nobody's sandbox.
func (l *Launcher) Configure(ctx context.Context, conn *Link, config link.Config) error {
	if l.GitVariables != nil {
		config.Env = slices.Concat(config.Env, l.GitVariables(conn.kept().Tenant().Git))
	}
	_, err := link.Configure.Do(ctx, conn.Conn, config)
	return err
}

// Borrow runs work in an instance that belongs to nobody and ends with it. Its
// holder in the ledger is no sandbox, so after a crash the next server undoes it.
// If work fails, the error also names the hosts that egress refused.
func (l *Launcher) Borrow(ctx context.Context, order Order, keeper *Caretaker, config link.Config, work func(*link.Conn) error) (err error) {
	id := ident.New()
	defer func() { err = errors.Join(err, l.Destroy(context.WithoutCancel(ctx), id, order.Provider)) }()
	if err := l.Create(ctx, id, id, order); err != nil {
		return err
	}
	conn, err := l.Connect(ctx, order.Provider, id, keeper)
	if err != nil {
		return err
	}
	defer conn.Close()
	if err = l.Configure(ctx, conn, config); err == nil {
		err = work(conn.Conn)
	}
	if errors.Is(err, link.ErrDropped) {
		ctx, cancel := context.WithTimeout(ctx, postMortem)
		defer cancel()
		if again, why := l.Connect(ctx, order.Provider, id, keeper); errors.Is(why, provider.ErrGone) {
			return why
		} else if why == nil {
			_ = again.Close()
		}
	}
	return keeper.Explain(err)
}
