package instance

import (
	"context"
	"errors"
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/hangar/hangar/internal/link"
	"github.com/hangar/hangar/internal/metrics"
	"github.com/hangar/hangar/internal/netpolicy"
)

const (
	handshakePatience = 30 * time.Second
	maxGatewayConns   = 256
	maxGatewayRate    = 500 // requests a second
)

// Gate answers the calls that come out of an instance.
type Gate interface {
	Handle(mux link.Mux, policy func() netpolicy.Policy, refused func(netpolicy.Refusal))
}

// Keeper answers for an instance.
type Keeper interface {
	Tenant() Tenant
	// Policy is what the instance may reach at the time.
	Policy() netpolicy.Policy
	Refused(netpolicy.Refusal)
	// Review answers [link.Review].
	Review(repoFile []byte) []string
}

// Link is a link whose instance can change hands without losing it.
type Link struct {
	*link.Conn
	keeper atomic.Pointer[Keeper]
}

// HandTo makes keeper answer the instance's later calls.
func (l *Link) HandTo(keeper Keeper) { l.keeper.Store(&keeper) }

func (l *Link) kept() Keeper { return *l.keeper.Load() }

// Connect opens a link. The error wraps provider.ErrGone if the instance has ended.
func (l *Launcher) Connect(ctx context.Context, provider, id string, keeper Keeper) (*Link, error) {
	p, err := l.provider(provider)
	if err != nil {
		return nil, err
	}
	raw, err := p.Connect(ctx, id)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, handshakePatience)
	defer cancel()
	made, mux := &Link{}, link.Mux{}
	made.HandTo(keeper)
	l.Gate.Handle(mux, func() netpolicy.Policy { return made.kept().Policy() }, func(r netpolicy.Refusal) {
		l.Meter.Refused(metrics.Egress)
		made.kept().Refused(r)
	})
	link.Review.Handle(mux, func(_ context.Context, file link.RepoFile) ([]string, error) {
		return made.kept().Review(file.Content), nil
	})
	connections, pace := make(chan struct{}, maxGatewayConns), rate.NewLimiter(maxGatewayRate, maxGatewayRate)
	link.Gateway.HandleStream(mux, func(ctx context.Context, _ link.None, accept func(link.None) *link.Stream) error {
		select {
		case connections <- struct{}{}:
			defer func() { <-connections }()
		default:
			return errors.New("this sandbox has too many connections to the gateways")
		}
		link.ServeHTTP(ctx, accept(link.None{}), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			time.Sleep(pace.Reserve().Delay()) // which the limit on connections keeps short
			l.Gateways.ServeHTTP(w, r.WithContext(WithTenant(r.Context(), made.kept().Tenant())))
		}))
		return nil
	})
	if made.Conn, err = link.Connect(ctx, raw, l.Key, mux); err != nil {
		return nil, err
	}
	if err := made.Greet(ctx, l.Lease); err != nil {
		_ = made.Close()
		return nil, err
	}
	return made, nil
}
