package supervisor

import (
	"context"
	"fmt"
	"sync"

	"github.com/hangar/hangar/internal/guest/logfile"
	"github.com/hangar/hangar/internal/link"
)

// hopelessExits is how often a terminal may exit before it is ready until a wait gives up.
const hopelessExits = 3

// Units lists every unit: the declared ones in order, then the rest.
func (s *Supervisor) Units() []link.UnitStatus {
	s.mu.Lock()
	defer s.mu.Unlock()
	statuses := make([]link.UnitStatus, len(s.units))
	for i, u := range s.units {
		statuses[i], _ = s.describe(u)
	}
	return statuses
}

// Recheck answers [link.Recheck].
func (s *Supervisor) Recheck(ctx context.Context) []link.UnitStatus {
	var checks sync.WaitGroup
	s.mu.Lock()
	for _, u := range s.units {
		if probe := u.probe; probe != nil && u.status.Ready {
			checks.Go(func() { probe.recheck(ctx) })
		}
	}
	s.mu.Unlock()
	checks.Wait()
	return s.Units()
}

// Await answers [link.Await]. When the time is up it returns the status, not an error.
func (s *Supervisor) Await(ctx context.Context, awaiting link.Awaiting) (status link.UnitStatus, err error) {
	if awaiting.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, awaiting.Timeout)
		defer cancel()
	}
	exitsBefore := -1
	s.mu.Until(ctx, func() bool {
		var u *unit
		if u, err = s.find(awaiting.Name); err != nil {
			return true
		}
		if exitsBefore < 0 {
			exitsBefore = u.unreadyExits
		}
		var stuck bool
		status, stuck = s.describe(u)
		return status.Ready || stuck || u.unreadyExits-exitsBefore >= hopelessExits
	})
	return status, err
}

// describe returns u's status, and whether it will stay so until someone acts.
// The caller holds mu.
func (s *Supervisor) describe(u *unit) (status link.UnitStatus, stuck bool) {
	status = u.status
	if status.State != link.Pending {
		return status, status.State != link.Running && status.State != link.Restarting
	}
	for _, step := range s.stepsBefore(u) {
		switch step.status.State {
		case link.Running, link.Restarting:
			status.Reason = "waits for " + step.status.Name
			return status, false
		case link.Failed, link.Stopped:
			status.Reason = fmt.Sprintf("waits for %s, which %s", step.status.Name, step.status.Reason)
			return status, true
		}
	}
	return status, false
}

// stepsBefore lists the steps that u waits for: those declared before it, unless
// it is a service, which needs nothing of theirs. The caller holds mu or control.
func (s *Supervisor) stepsBefore(u *unit) (steps []*unit) {
	for _, other := range s.units {
		if other == u || u.status.Kind == link.Service {
			break
		}
		if other.status.Kind == link.Step {
			steps = append(steps, other)
		}
	}
	return steps
}

// Log returns a unit's log.
func (s *Supervisor) Log(name string) (*logfile.Log, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	u, err := s.find(name)
	if err != nil {
		return nil, err
	}
	return u.log, nil
}
