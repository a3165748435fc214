package limit

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

var errTooFast = errors.New("too fast")

func TestALoopIsSlowedAndNeverRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pace, began := Pace{PerSecond: 4, TooFast: errTooFast}, time.Now()
		for range 60 {
			if err := pace.Wait(t.Context(), "ann"); err != nil {
				t.Fatal(err)
			}
		}
		if took := time.Since(began); took != 10*time.Second {
			t.Errorf("20 at once, and 40 at four a second, took %v", took)
		}
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		if err := pace.Wait(ctx, "ann"); !errors.Is(err, context.Canceled) {
			t.Errorf("one that gave up got %v", err)
		}
	})
}

func TestAFloodIsRefusedAtOnceAndHoldsUpNobodyElse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pace, began := Pace{PerSecond: 4, TooFast: errTooFast}, time.Now()
		var flood sync.WaitGroup
		var refused atomic.Int32
		for range 100 {
			flood.Go(func() {
				if errors.Is(pace.Wait(t.Context(), "ann"), errTooFast) {
					refused.Add(1)
				}
			})
		}
		synctest.Wait()
		if err := pace.Wait(t.Context(), "bob"); err != nil || refused.Load() != 76 || time.Since(began) > 0 {
			t.Errorf("after %v, %d were refused, and another holder got %v", time.Since(began), refused.Load(), err)
		}
		flood.Wait()
		if err := pace.Wait(t.Context(), "ann"); err != nil {
			t.Errorf("the refused ones were counted: %v", err)
		}

		time.Sleep(time.Minute)
		if err := pace.Wait(t.Context(), "cy"); err != nil || len(pace.holders) != 1 {
			t.Errorf("%d holders are kept, of which one is not quiet: %v", len(pace.holders), err)
		}
	})
}
