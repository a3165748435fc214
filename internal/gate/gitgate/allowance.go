package gitgate

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// maxAtOnce is how many of an instance's requests are served together. The rest wait.
	maxAtOnce = 16
	// maxRefusals is how many of an instance's refusals the audit log takes in a period.
	maxRefusals = 100
	period      = time.Hour
)

// allowances bounds what each instance costs the server. All start afresh each period, so none has to be removed.
type allowances struct {
	mu    sync.Mutex
	since time.Time
	byID  map[string]*allowance
}

type allowance struct {
	turns    chan struct{}
	refusals atomic.Int64
}

func (a *allowances) of(id string) *allowance {
	a.mu.Lock()
	defer a.mu.Unlock()
	if time.Since(a.since) > period {
		a.since, a.byID = time.Now(), map[string]*allowance{}
	}
	if a.byID[id] == nil {
		a.byID[id] = &allowance{turns: make(chan struct{}, maxAtOnce)}
	}
	return a.byID[id]
}

func (a *allowance) takeTurn(ctx context.Context) (done func(), _ error) {
	select {
	case a.turns <- struct{}{}:
		return func() { <-a.turns }, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (a *allowance) mayAuditRefusal() bool { return a.refusals.Add(1) <= maxRefusals }
