package ledger

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/hangar/hangar/internal/store"
)

func TestAnEffectIsOnTheBooksFromBeforeItIsMadeUntilItIsGone(t *testing.T) {
	ctx := t.Context()
	s, err := store.Open(ctx, t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	stuck := errors.New("busy")
	undo := map[Kind]Undo{"thing": func(context.Context, string) error { return stuck }}
	l := New(s, "ours", undo)
	books := func(want string) {
		t.Helper()
		effects, err := l.Effects(ctx)
		var got []string
		for _, e := range effects {
			got = append(got, strings.TrimSpace(e.State+" "+e.Reason))
		}
		if err != nil || strings.Join(got, "; ") != want {
			t.Fatalf("the books say %q, %v; want %q", got, err, want)
		}
	}

	if err := l.Do(ctx, "holder", "thing", "a", func() error { books("intended"); return nil }); err != nil {
		t.Fatal(err)
	}
	books("applied")

	if err := l.Undo(ctx, "holder"); !errors.Is(err, stuck) {
		t.Errorf("a failed removal gave %v", err)
	}
	books("uncertain busy")

	stuck = nil
	if New(s, "theirs", undo).Undo(ctx, "holder") == nil {
		t.Error("another installation removed it")
	}
	books("uncertain it belongs to installation ours")

	if err := errors.Join(l.Undo(ctx, "someone else"), l.Undo(ctx, "holder", "other kind")); err != nil {
		t.Fatal(err)
	}
	books("uncertain it belongs to installation ours")
	if err := errors.Join(l.Undo(ctx, "holder"), l.Undo(ctx, "holder")); err != nil {
		t.Fatal(err)
	}
	books("")
}
