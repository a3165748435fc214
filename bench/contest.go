package main

import (
	"slices"
	"time"
)

// contest is one job, done by hangar and by its peer.
type contest struct {
	name, peer   string
	goal         float64 // the most of the peer's time that hangar should take
	rounds       int
	ours, theirs side
}

// side is what is timed, and then what is not. The second may be nil.
type side [2]func() error

func (r *rig) contests() []contest {
	sandbox := func(args ...string) side {
		return side{r.hangar(append([]string{"sb", "create", "--wait", "--name", "timed"}, args...)...), r.hangar("sb", "rm", "timed")}
	}
	container := side{r.docker("run", "--rm", imageName, "true")}
	empty, built := sandbox(r.environment), sandbox(r.environment, "--repo", r.repo(largeRepo))
	return []contest{
		{"empty sandbox ready", "docker run --rm", 1, 21, empty, container},
		{"empty sandbox ready, on host", "docker run --rm", 1, 21, sandbox("host"), container},
		{"one command", "docker exec", 0.4, 101, side{r.hangar("sb", "exec", idleName, "--", "true")}, side{r.docker("exec", idleName, "true")}},
		{"ready from a 50,000-file build", "an empty sandbox", 1.3, 21, built, empty},
		{"ready from a 50,000-file build", "that repo with no install", 1.3, 21, built, sandbox(r.environment, "--repo", r.repo(bareRepo))},
	}
}

// race returns the median times. The sides take turns, so that a busy spell hits
// both, and the first round only warms caches.
func (c contest) race() (ours, theirs time.Duration, err error) {
	var times [4][]time.Duration
	for range c.rounds + 1 {
		for i, work := range slices.Concat(c.ours[:], c.theirs[:]) {
			began := time.Now()
			if work != nil {
				if err := work(); err != nil {
					return 0, 0, err
				}
			}
			times[i] = append(times[i], time.Since(began))
		}
	}
	median := func(all []time.Duration) time.Duration { return slices.Sorted(slices.Values(all[1:]))[c.rounds/2] }
	return median(times[0]), median(times[2]), nil
}
