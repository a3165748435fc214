package checkout

import (
	"context"
	"sync"
)

// locks is a mutex for each folder. A sandbox's is taken before a cache's.
type locks struct {
	mu   sync.Mutex
	held map[string]chan struct{} // closed on release
}

func (l *locks) lock(ctx context.Context, dir string) (unlock func(), err error) {
	for {
		unlock, released := l.try(dir)
		if unlock != nil {
			return unlock, nil
		}
		select {
		case <-released:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// try takes the lock, or returns a channel that is closed when its holder is done.
func (l *locks) try(dir string) (unlock func(), released <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if done, taken := l.held[dir]; taken {
		return nil, done
	}
	if l.held == nil {
		l.held = map[string]chan struct{}{}
	}
	done := make(chan struct{})
	l.held[dir] = done
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.held, dir)
		close(done)
	}, nil
}
