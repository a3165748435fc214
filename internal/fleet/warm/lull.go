package warm

import (
	"context"
	"errors"
	"sync"
	"time"
)

const (
	// afterCaller leaves the machine to a new sandbox's first commands.
	afterCaller = 500 * time.Millisecond
	// patience is how long work gives way. A try that begins after that goes ahead, or a busy server would never have a pool.
	patience = 15 * time.Second
)

var errInterrupted = errors.New("someone is waiting for a sandbox")

// lull runs background work while nobody waits for a sandbox.
type lull struct {
	slots chan struct{}

	mu      sync.Mutex
	callers int
	begun   chan struct{}   // closed while there are no callers
	quiet   context.Context // of the latest lull, which the next caller ends
	end     context.CancelFunc
}

func newLull(slots int) *lull {
	l := &lull{slots: make(chan struct{}, slots), begun: make(chan struct{})}
	l.begin()
	return l
}

func (l *lull) begin() {
	l.quiet, l.end = context.WithCancel(context.Background())
	close(l.begun)
}

// interrupt ends the lull until a little after done, which can be repeated.
func (l *lull) interrupt() (done func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.callers++; l.callers == 1 {
		l.end()
		l.begun = make(chan struct{})
	}
	return sync.OnceFunc(func() {
		time.AfterFunc(afterCaller, func() {
			l.mu.Lock()
			defer l.mu.Unlock()
			if l.callers--; l.callers == 0 {
				l.begin()
			}
		})
	})
}

// run calls work in a lull. If a caller comes meanwhile, work is cancelled, and called again in the next.
func (l *lull) run(ctx context.Context, work func(context.Context) error) error {
	select {
	case l.slots <- struct{}{}:
		defer func() { <-l.slots }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	polite, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		attempt, interrupt := context.WithCancelCause(ctx)
		quiet := l.await(polite)
		if polite.Err() != nil {
			quiet = context.Background()
		}
		stop := context.AfterFunc(quiet, func() { interrupt(errInterrupted) })
		err := work(attempt)
		interrupted := errors.Is(context.Cause(attempt), errInterrupted)
		stop()
		interrupt(nil)
		if err == nil || !interrupted {
			return err
		}
	}
}

// await returns the lull's context once there is a lull, or when ctx ends.
func (l *lull) await(ctx context.Context) context.Context {
	for {
		l.mu.Lock()
		begun, quiet := l.begun, l.quiet
		l.mu.Unlock()
		if quiet.Err() == nil || ctx.Err() != nil {
			return quiet
		}
		select {
		case <-begun:
		case <-ctx.Done():
		}
	}
}
