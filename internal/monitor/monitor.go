// Package monitor has a mutex that tells of changes to what it guards. Unlike a wait on sync.Cond, a wait on it can be given up.
package monitor

import (
	"context"
	"sync"
)

// Mutex is ready to use as it is.
type Mutex struct {
	sync.Mutex
	changed chan struct{} // nil while nobody waits
}

// Changed returns a channel that the next Notify closes. The caller holds the lock.
func (m *Mutex) Changed() <-chan struct{} {
	if m.changed == nil {
		m.changed = make(chan struct{})
	}
	return m.changed
}

// Notify wakes all who wait. The caller holds the lock.
func (m *Mutex) Notify() {
	if m.changed != nil {
		close(m.changed)
		m.changed = nil
	}
}

// Change calls edit under the lock, and then wakes all who wait.
func (m *Mutex) Change(edit func()) {
	m.Lock()
	defer m.Unlock()
	edit()
	m.Notify()
}

// Until reports whether a condition, which it tests under the lock, came true before ctx ended.
func (m *Mutex) Until(ctx context.Context, condition func() bool) bool {
	for {
		m.Lock()
		met, changed := condition(), m.Changed()
		m.Unlock()
		if met {
			return true
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return false
		}
	}
}
