package store

import (
	"errors"
	"testing"
	"time"

	"github.com/hangar/hangar/internal/fault"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func open(t *testing.T) *Store {
	s := must(Open(t.Context(), t.TempDir()))
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func TestANameIsOnePersonsUntilItsSandboxIsRemoved(t *testing.T) {
	s, ctx := open(t), t.Context()
	ann, bob := must(s.EnsurePerson(ctx, "ann", "member")), must(s.EnsurePerson(ctx, "bob", "member"))
	for i, step := range []struct {
		id, owner, state string
		want             error
	}{
		{"1", ann.ID, "running", nil}, {"2", ann.ID, "running", ErrTaken}, {"3", bob.ID, "running", nil},
		{"1", ann.ID, "removed", nil}, {"2", ann.ID, "running", nil},
	} {
		if err := s.PutSandbox(ctx, Sandbox{ID: step.id, Name: "app", OwnerID: step.owner, State: step.state}); !errors.Is(err, step.want) {
			t.Errorf("step %d: %v, want %v", i, err, step.want)
		}
	}
	if live := must(s.Sandboxes(ctx, ann.ID, false)); len(live) != 1 || live[0].ID != "2" || live[0].Owner != "ann" {
		t.Errorf("ann has %+v", live)
	}
}

func TestALeasePassesOnOnlyWhenItHasRunOut(t *testing.T) {
	s, ctx, now := open(t), t.Context(), time.Now()
	first := must(s.TakeLease(ctx, "job", "a", now, time.Minute))
	if _, err := s.TakeLease(ctx, "job", "b", now.Add(time.Second), time.Minute); !errors.Is(err, ErrTaken) {
		t.Errorf("taking a held lease: %v", err)
	}
	if next := must(s.TakeLease(ctx, "job", "b", now.Add(time.Minute), time.Minute)); next <= first {
		t.Errorf("the number went from %d to %d", first, next)
	}
}

func TestADatabaseFromANewerVersionIsRefused(t *testing.T) {
	dir, ctx := t.TempDir(), t.Context()
	s := must(Open(ctx, dir))
	if err := errors.Join(s.exec(ctx, `INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, 1)`), s.Close()); err != nil {
		t.Fatal(err)
	}
	if _, err := Open(ctx, dir); fault.KindOf(err) != fault.Blocked {
		t.Errorf("opening it: %v", err)
	}
}
