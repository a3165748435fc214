package supervisor

import (
	"context"
	"slices"

	"github.com/hangar/hangar/internal/link"
)

// run is a unit's life from a start to the next stop.
type run struct {
	cancel context.CancelFunc
	gone   chan struct{} // closed once no process of it is left
}

// Launch answers [link.Launch]. A unit other than a service stays pending until
// each earlier step that is under way, or is launched with it, has succeeded.
func (s *Supervisor) Launch(launching link.Launching) error {
	return s.with(launching.Names, func(units []*unit) {
		if launching.Restart {
			s.halt(units, link.Restarting)
		} else {
			units = slices.DeleteFunc(units, func(u *unit) bool { return u.touched })
		}
		for _, u := range units {
			s.begin(u, slices.DeleteFunc(s.stepsBefore(u), func(step *unit) bool {
				return !slices.Contains(units, step) && !s.active(step)
			}))
		}
	})
}

// Start starts those of the units that are not running, without waiting for any step.
func (s *Supervisor) Start(names []string) error {
	return s.with(names, func(units []*unit) {
		s.restart(slices.DeleteFunc(units, func(u *unit) bool { return s.state(u) == link.Running }))
	})
}

// Restart starts the units anew, once all their old processes are gone.
func (s *Supervisor) Restart(names []string) error { return s.with(names, s.restart) }

// Stop returns once all the units' processes are gone.
func (s *Supervisor) Stop(names []string) error {
	return s.with(names, func(units []*unit) { s.halt(units, link.Stopped) })
}

// Close stops every unit.
func (s *Supervisor) Close() {
	s.control.Lock()
	defer s.control.Unlock()
	s.halt(s.units, link.Stopped)
}

// with takes control, and acts on the named units in their declared order.
func (s *Supervisor) with(names []string, act func([]*unit)) error {
	s.control.Lock()
	defer s.control.Unlock()
	for _, name := range names {
		if _, err := s.find(name); err != nil {
			return err
		}
	}
	act(slices.DeleteFunc(slices.Clone(s.units), func(u *unit) bool { return !slices.Contains(names, u.status.Name) }))
	return nil
}

func (s *Supervisor) state(u *unit) link.UnitState {
	s.mu.Lock()
	defer s.mu.Unlock()
	return u.status.State
}

// active reports whether u has been started and has not come to an end.
func (s *Supervisor) active(u *unit) bool {
	return u.run != nil && !slices.Contains([]link.UnitState{link.Exited, link.Failed}, s.state(u))
}

func (s *Supervisor) restart(units []*unit) {
	s.halt(units, link.Restarting)
	for _, u := range units {
		s.begin(u, nil)
	}
}

// halt ends the units' runs, side by side. next is Stopped, or Restarting if
// begin is to follow: those who wait for a unit then go on waiting.
func (s *Supervisor) halt(units []*unit, next link.UnitState) {
	s.mu.Change(func() {
		for _, u := range units {
			if u.run == nil {
				continue
			}
			u.run.cancel()
			if next == link.Restarting && u.status.State != link.Pending {
				u.status.State = next
				u.status.Restarts++
			}
			u.status.Ready, u.status.Reason = false, "is being stopped"
		}
	})
	for _, u := range units {
		if u.run != nil {
			<-u.run.gone
			if u.status.Kind == link.Step && next == link.Restarting {
				u.note("running again")
			}
		}
		u.run, u.touched = nil, true
		s.mu.Change(func() { u.status.State, u.status.PID, u.status.Reason = next, 0, "was stopped" })
	}
}

// begin gives u, which has none, a run that starts once the steps are ready.
func (s *Supervisor) begin(u *unit, steps []*unit) {
	ctx, cancel := context.WithCancel(context.Background())
	r := &run{cancel: cancel, gone: make(chan struct{})}
	u.run, u.touched = r, true
	s.mu.Change(func() {
		u.status.State, u.status.Reason = link.Running, "is starting"
		if len(steps) > 0 {
			u.status.State = link.Pending
		}
	})
	go func() {
		defer close(r.gone)
		unblocked := s.mu.Until(ctx, func() bool {
			return !slices.ContainsFunc(steps, func(step *unit) bool { return !step.status.Ready })
		})
		switch {
		case !unblocked:
		case u.status.Kind == link.Step:
			s.newWorker(u).runStep(ctx)
		default:
			s.keepRunning(ctx, u)
		}
	}()
}
