package monitor

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
)

func TestEachWaitEndsWithItsOwnConditionOrItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var (
			mu    Mutex
			count int
			ended []int
		)
		ctx, giveUp := context.WithCancel(t.Context())
		for wanted := range 4 {
			go func() {
				if !mu.Until(ctx, func() bool { return count >= wanted }) {
					wanted = -wanted
				}
				mu.Change(func() { ended = append(ended, wanted) })
			}()
		}
		for range 2 {
			synctest.Wait()
			mu.Change(func() { count++ })
		}
		synctest.Wait()
		giveUp()
		synctest.Wait()
		if want := []int{0, 1, 2, -3}; !slices.Equal(ended, want) {
			t.Errorf("the waits ended as %v, not %v", ended, want)
		}
	})
}
