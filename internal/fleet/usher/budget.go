package usher

import (
	"strconv"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/fleet/queue"
	"github.com/hangar/hangar/internal/metrics"
)

// measures says how a budget writes each.
var measures = map[queue.Measure]struct {
	field, flag, noun string
	unit              float64
}{
	queue.Tasks:       {"tasks", "--budget-tasks", "tasks", 1},
	queue.MilliCPUs:   {"cpus", "--budget-cpus", "CPUs", 1000},
	queue.MemoryBytes: {"memory_mb", "--budget-memory-mb", "MB of memory", 1 << 20},
}

// SetBudget takes effect at once, but ends no turn.
func (u *Usher) SetBudget(repo string, b client.RepoBudget) {
	u.mu.Change(func() { u.queue.SetBudget(repo, queue.LoadOf(b.Tasks, b.CPUs, b.MemoryMB<<20)) })
}

// Check refuses a party that would never get its turn.
func (u *Usher) Check(p Party) error {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.check(p)
}

func (u *Usher) check(p Party) error {
	limit := u.queue.Budget(p.Account)
	over := p.Load.Over(limit)
	if over == nil {
		return nil
	}
	m := measures[over[0]]
	amount := func(l queue.Load) string { return strconv.FormatFloat(float64(l[over[0]])/m.unit, 'f', -1, 64) }
	return metrics.Caps.Mark(fault.Blocked.Errorf("%s would take %s %s, counting services, and the repo's whole budget is %s", p.Name, amount(p.Load), m.noun, amount(limit)).
		Hint("Lower the environment's `resources`, or have an admin run `hangar repo set %s %s %s`.", p.Account, m.flag, amount(p.Load)))
}
