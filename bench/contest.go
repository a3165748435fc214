package main

import (
	"slices"
	"time"
)

// contest is one job, done by hangar and by its peer.
type contest struct {
	name         string
	goal         float64 // how many times faster hangar should be
	rounds       int
	ours, theirs func() error
	tidy         func() error // after each round, and not timed
}

func (r *rig) contests() []contest {
	ready := func(name, environment string) contest {
		return contest{
			name: name, goal: 1, rounds: 21,
			ours:   r.hangar("sb", "create", environment, "--wait", "--name", "timed"),
			theirs: r.docker("run", "--rm", imageName, "true"),
			tidy:   r.hangar("sb", "rm", "timed"),
		}
	}
	return []contest{
		ready("empty sandbox ready, same image", r.environment),
		ready("empty sandbox ready, host", "host"),
		{
			name: "one command", goal: 2.5, rounds: 101,
			ours:   r.hangar("sb", "exec", idleName, "--", "true"),
			theirs: r.docker("exec", idleName, "true"),
			tidy:   func() error { return nil },
		},
	}
}

// race returns the median times. The sides take turns, so that a busy spell hits
// both, and the first round only warms caches.
func (c contest) race() (ours, theirs time.Duration, err error) {
	var times [3][]time.Duration
	for range c.rounds + 1 {
		for i, work := range []func() error{c.theirs, c.ours, c.tidy} {
			began := time.Now()
			if err := work(); err != nil {
				return 0, 0, err
			}
			times[i] = append(times[i], time.Since(began))
		}
	}
	median := func(all []time.Duration) time.Duration { return slices.Sorted(slices.Values(all[1:]))[c.rounds/2] }
	return median(times[1]), median(times[0]), nil
}
