package warm

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

// trace runs two seconds of work in a lull beside callers, and returns when each try began and ended.
func trace(t *testing.T, callers func(*lull)) (tries []string) {
	synctest.Test(t, func(t *testing.T) {
		l, began := newLull(1), time.Now()
		go callers(l)
		synctest.Wait()
		err := l.run(t.Context(), func(ctx context.Context) error {
			from := time.Since(began)
			select {
			case <-time.After(2 * time.Second):
			case <-ctx.Done():
			}
			tries = append(tries, fmt.Sprint(from, "-", time.Since(began)))
			return ctx.Err()
		})
		if err != nil {
			t.Error(err)
		}
		time.Sleep(time.Hour) // for the callers to end
	})
	return tries
}

func TestWorkGivesWayToCallers(t *testing.T) {
	call := func(l *lull, length time.Duration) {
		defer l.interrupt()()
		time.Sleep(length)
	}
	for name, c := range map[string]struct {
		callers func(*lull)
		want    []string
	}{
		"nobody":      {func(*lull) {}, []string{"0s-2s"}},
		"one waiting": {func(l *lull) { call(l, time.Second) }, []string{"1.5s-3.5s"}},
		"one who comes meanwhile": {func(l *lull) {
			time.Sleep(time.Second)
			call(l, time.Second)
		}, []string{"0s-1s", "2.5s-4.5s"}},
		"a stream of them": {func(l *lull) {
			for range 100 {
				call(l, time.Second)
			}
		}, []string{"15s-17s"}},
	} {
		if got := trace(t, c.callers); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
