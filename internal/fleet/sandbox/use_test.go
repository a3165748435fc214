package sandbox

import (
	"log/slog"
	"testing"
	"time"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/store"
)

func TestTheNextServerLearnsOfALongUse(t *testing.T) {
	s, err := store.Open(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	ann, err := s.EnsurePerson(t.Context(), "ann", "member")
	if err != nil {
		t.Fatal(err)
	}
	const ttl = 100 * time.Hour
	for name, c := range map[string]struct {
		users   int
		then    func(*box)
		renewed bool
	}{
		"one more use": {1, func(b *box) { b.use(t.Context()) }, true},
		"still in use": {1, (*box).renewIfInUse, true},
		"idle":         {0, (*box).renewIfInUse, false},
	} {
		b := &box{store: s, log: slog.Default(), users: c.users}
		// Some other change stores the expiry that was set when the use began.
		b.update(func(r *record) {
			r.ID, r.Name, r.OwnerID, r.State, r.Attempt.Used = name, name, ann.ID, client.Running, true
			r.TTL, r.ExpiresAt = ttl, time.Now()
		})
		c.then(b)
		rows, err := s.SandboxesCalled(t.Context(), name)
		if err != nil || len(rows) != 1 {
			t.Fatal(rows, err)
		}
		if left := time.Until(rows[0].ExpiresAt); (left > ttl/2) != c.renewed {
			t.Errorf("%s: the row has %s left", name, left)
		}
	}
}
