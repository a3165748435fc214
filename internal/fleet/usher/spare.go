package usher

import "context"

// Try is Join for a party that would rather do without than wait. It reports whether that has joined.
// Others must wait for one that has names. Any other is spare: it holds nobody up, and should leave once it is crowded.
func (u *Usher) Try(p Party) (joined bool) {
	if len(p.Names) == 0 {
		u.mu.Change(func() { joined = u.queue.AddSpare(p.Work) })
		return joined
	}
	_, waits := u.Join(p)
	if waits != nil {
		u.Leave(p.ID)
	}
	return waits == nil
}

// HasRoom reports whether a party's share of its budget is left over.
func (u *Usher) HasRoom(p Party) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.queue.HasRoom(p.Work)
}

// Crowded reports whether others have been given a spare party's share.
func (u *Usher) Crowded(id string) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	crowded, _ := u.queue.Crowded(id)
	return crowded
}

// AwaitRoom returns true once HasRoom would, or false when ctx ends.
func (u *Usher) AwaitRoom(ctx context.Context, p Party) bool {
	return u.mu.Until(ctx, func() bool { return u.queue.HasRoom(p.Work) })
}

// AwaitCrowded returns true once Crowded would, or false when the party has left or ctx ends.
func (u *Usher) AwaitCrowded(ctx context.Context, id string) (crowded bool) {
	u.mu.Until(ctx, func() bool {
		var present bool
		crowded, present = u.queue.Crowded(id)
		return crowded || !present
	})
	return crowded
}
