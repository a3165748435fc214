// Package usher keeps the server's one queue. All that runs a repo's code, be it a
// sandbox, a build or work ahead of time, waits here for its names and for room in the repo's budget.
//
// It is all in memory. A sandbox stores its own place, and tells the next server's usher.
package usher

import (
	"context"
	"time"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/access"
	"github.com/hangar/hangar/internal/fleet/intake"
	"github.com/hangar/hangar/internal/fleet/queue"
	"github.com/hangar/hangar/internal/monitor"
)

// maxNamed is how many of those in its way a party is told by name. Every party is told anew at each change.
const maxNamed = 10

// Party is work that asks for a turn.
type Party struct {
	queue.Work
	// Name and Owner are for telling those who wait for it.
	Name  string
	Owner access.Person
}

// Called is how a reader is told of what an owner has. A member does not learn
// the name of another's sandbox, which is often that of a repo.
func Called(name string, owner, reader access.Person) string {
	switch {
	case owner.ID == reader.ID:
		return name
	case reader.IsAdmin():
		return owner.Name + "'s " + name
	default:
		return owner.Name + "'s work"
	}
}

// For returns the party that runs a ticket's plan, under the ticket's id.
func For(t intake.Ticket, name string) Party {
	p := Party{Name: name, Owner: t.Owner, Work: queue.Work{ID: t.ID, Names: t.Plan.Reserves, Load: t.Plan.Load()}}
	// Anyone can claim any path in an upload, so a path's policy is for admins alone.
	if t.Source != nil && (!t.Source.Uploaded || t.Owner.IsAdmin()) {
		p.Account = t.Repo
	}
	return p
}

// Usher is safe for concurrent use. It calls nothing while it holds its lock.
type Usher struct {
	mu        monitor.Mutex
	queue     queue.Queue
	parties   map[string]Party // by id
	lastPlace int64
}

// New returns an usher with no parties and no budgets.
func New() *Usher { return &Usher{parties: map[string]Party{}} }

// Join puts a party at its Place, or with none at the back, unless it is there already.
// It returns its place, and what it waits for. Every party must in the end Leave.
func (u *Usher) Join(p Party) (place int64, waits client.Waits) {
	u.mu.Change(func() {
		if _, known := u.parties[p.ID]; !known {
			u.queue.Join(u.enter(p))
		}
		place, waits = u.parties[p.ID].Place, u.waits(p.ID)
	})
	return place, waits
}

// Hold is Join for a party that is under way already, and so has its turn whatever is in the way.
func (u *Usher) Hold(p Party) {
	u.mu.Change(func() { u.queue.Hold(u.enter(p)) })
}

func (u *Usher) enter(p Party) queue.Work {
	if p.Place == 0 {
		p.Place = max(u.lastPlace+1, time.Now().UnixMicro()) // behind any that an earlier server gave out, too
	}
	u.parties[p.ID], u.lastPlace = p, max(u.lastPlace, p.Place)
	return p.Work
}

// Holds reports whether it is a party's turn.
func (u *Usher) Holds(id string) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.queue.Holds(id)
}

// Waiting returns how many parties wait.
func (u *Usher) Waiting() int {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.queue.Waiting()
}

// Lend lets a party begin on the turn of another, which runs nothing until the first has left.
// Both then count, so that the lender may leave first.
func (u *Usher) Lend(lenderID, id string) {
	u.mu.Change(func() {
		if p, known := u.parties[id]; known && u.queue.Holds(lenderID) {
			u.queue.Hold(p.Work)
		}
	})
}

// Leave ends a party's turn, or its wait. It can be repeated.
func (u *Usher) Leave(id string) {
	u.mu.Change(func() {
		delete(u.parties, id)
		u.queue.Leave(id)
	})
}

// Await returns once it is the turn of a party that has joined, and until then calls waiting
// at each change. It fails as Check does if the budget has become too small.
func (u *Usher) Await(ctx context.Context, id string, waiting func(client.Waits)) error {
	for {
		u.mu.Lock()
		waits, refusal, changed := u.waits(id), u.check(u.parties[id]), u.mu.Changed()
		u.mu.Unlock()
		if waits == nil {
			return nil
		} else if refusal != nil {
			return refusal
		}
		waiting(waits)
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// waits is called with u.mu held.
func (u *Usher) waits(id string) (waits client.Waits) {
	for _, obstacle := range u.queue.Obstacles(id) {
		wait := client.Wait{Resource: obstacle.Name, Ahead: obstacle.Ahead, Holders: []string{}, More: max(0, len(obstacle.By)-maxNamed)}
		for _, measure := range obstacle.Short {
			wait.Budget = append(wait.Budget, measures[measure].field)
		}
		for _, by := range obstacle.By[:len(obstacle.By)-wait.More] {
			holder := u.parties[by]
			wait.Holders = append(wait.Holders, Called(holder.Name, holder.Owner, u.parties[id].Owner))
		}
		waits = append(waits, wait)
	}
	return waits
}
