package limit

import (
	"context"
	"maps"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

const (
	// saved is how much of a quiet time a holder may make up for at once.
	saved = 5 * time.Second
	// longestWait is how long one that comes too fast is held back, before more are refused.
	longestWait = time.Second
)

// Pace keeps each holder to a rate. It is safe for concurrent use.
type Pace struct {
	PerSecond int
	TooFast   error

	mu      sync.Mutex
	holders map[string]*rate.Limiter
	tidied  time.Time
}

// Wait returns at holder's next turn, or fails at once if that is far off. So a loop is
// only slowed, and it takes a flood to be refused. A refusal uses no turn.
func (p *Pace) Wait(ctx context.Context, holder string) error {
	wait, ok := p.reserve(holder)
	if !ok {
		return p.TooFast
	} else if wait == 0 {
		return nil
	}
	select {
	case <-time.After(wait):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (p *Pace) reserve(holder string) (wait time.Duration, ok bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	if p.holders == nil {
		p.holders = map[string]*rate.Limiter{}
	}
	if now.Sub(p.tidied) > saved {
		maps.DeleteFunc(p.holders, func(_ string, turns *rate.Limiter) bool { return turns.TokensAt(now) >= float64(turns.Burst()) })
		p.tidied = now
	}
	if p.holders[holder] == nil {
		p.holders[holder] = rate.NewLimiter(rate.Limit(p.PerSecond), p.PerSecond*int(saved/time.Second))
	}
	turn := p.holders[holder].ReserveN(now, 1)
	if wait = turn.DelayFrom(now); wait > longestWait {
		turn.CancelAt(now)
	}
	return wait, wait <= longestWait
}
